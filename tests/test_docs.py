"""The commands, code and links in the README and docs/ work as they are written.

Each page's commands run in order, in this process and in an empty folder, shortened by `QUICK`.
Those that need a drone, a server or a file of the reader's own are only parsed.
"""

import importlib.util
import re
import runpy
import shlex
import shutil
from contextlib import chdir
from itertools import pairwise, takewhile
from pathlib import Path
from unittest import mock

import click
import pytest
from click.testing import CliRunner

from windward.agents import recipes
from windward.agents.classical import tuning
from windward.cli import main
from windward.sim.tasks.settings import AttitudeTask

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/**/*.md")])
CODE_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"(?:\$ )?(?:\w+=\S+ )*(?:\S*bin/)?(windward|python)[\d.]*( .*)")
NEEDS_A_SERVER_OR_A_SCREEN = re.compile(r"AirSimEnv|Cluster|replay\(")
TOOLS = {"pip", "venv", "pytest", "build"}
ALIASES = {
    "-m windward": [],
    "experiments/altitude_hybrid.py": ["altitude"],
    "experiments/attitude_wind_sweep.py": ["sweep"],
}
OUTPUTS = {"--out", "--video"}
NEED_THEIR_TIME = {"--fault", "--calibrate", "excitation"}
QUICK = {  # added to any command that has the option; of two values, the later one counts
    "--quick": [],
    "--lockstep": [],
    "--seeds": ["1"],
    "--jobs": ["1"],
    "--steps": ["512"],
    "--seconds": ["0.1"],
    "--port": ["0"],
}


def commands_in(text):
    """Return the words of each command in a page's shell blocks."""
    commands = []
    for language, block in CODE_BLOCK.findall(text):
        lines = re.split(r"\n|&&", block.replace("\\\n", " "))
        for line in lines if language in ("", "sh", "bash", "shell", "console") else ():
            if match := COMMAND.fullmatch(line.strip()):
                program, rest = match.groups()
                words = shlex.split(rest, comments=True)
                words = list(takewhile(lambda word: word not in ("|", ">", "&"), words))
                for alias, meaning in ALIASES.items():
                    if program == "python" and words[: len(alias.split())] == alias.split():
                        program, words = "windward", meaning + words[len(alias.split()) :]
                if program == "windward" or words[0] != "-m" or words[1] not in TOOLS:
                    commands.append([program, *words])
    return commands


def subcommand_of(words):
    """Return the click command that `windward WORDS` reaches, its options, and the words left."""
    command = main
    while isinstance(command, click.Group) and words and re.fullmatch(r"[a-z][a-z-]*", words[0]):
        name, *words = words
        command = command.get_command(click.Context(command), name)
        assert command, f"there is no command {name!r}"
    params = command.get_params(click.Context(command, help_option_names=["--help"]))
    return command, {name for param in params for name in param.opts + param.secondary_opts}, words


def inputs_of(words):
    """Return the words that name a file or folder to read."""
    looks_like_path = re.compile(r"[^-\d].*(/.*|\.[a-z]\w*)")
    return [
        word.partition(".py:")[0] + ".py" * (".py:" in word)
        for before, word in pairwise(words)
        if before not in (*OUTPUTS, "-m") and looks_like_path.fullmatch(word)
    ]


def needs_the_outside_world(words, options):
    real_flight = "--connect" in options and not {"--emulate", "--list-faults"} & set(words)
    return real_flight or bool({"--connect", "--scheduler"} & set(words))


def quick_form(words, options):
    words = [word for word in words if word != "--gui"]
    extra = {name: value for name, value in QUICK.items() if name in options}
    if "codrone-edu" in words:  # its library keeps its own time
        extra.pop("--lockstep", None)
    if "--video" in options and "--video" not in words:
        extra["--video"] = [f"{len(list(Path().iterdir()))}.mp4"]
    if "--duration" in options and not NEED_THEIR_TIME & set(words):
        extra["--duration"] = ["1"]
    if "--trials" in words:
        extra["--trials"] = ["1"]
    return words + [word for name, value in extra.items() for word in (name, *value)]


def run_windward(words):
    result = CliRunner().invoke(main, words, catch_exceptions=False)
    assert result.exit_code == 0, f"windward {shlex.join(words)}\n{result.output}"


def run_python(words):
    is_module = words[0] == "-m"
    name, *arguments = words[is_module:]
    script = Path(importlib.util.find_spec(name).origin if is_module else ROOT / name)
    source = script.read_text(encoding="utf-8")
    arguments = quick_form(arguments, set(re.findall(r'"(--[a-z]+)"', source)))
    with mock.patch("sys.argv", [name, *arguments]):
        try:
            (runpy.run_module if is_module else runpy.run_path)(name, run_name="__main__")
        except SystemExit as ending:
            assert not ending.code, f"python {shlex.join(words)}: {ending.code}"
        except ModuleNotFoundError as error:
            if error.name != "gym_pybullet_drones":  # not on PyPI
                raise


class Reader:
    """Follows pages. A command that reads no earlier result runs once, however many show it."""

    def __init__(self, folders):
        self._folders, self._done = folders, {}
        everywhere = [c for page in PAGES for c in commands_in(page.read_text(encoding="utf-8"))]
        self._writers = {
            word: command
            for command in everywhere
            for before, word in pairwise(command)
            if before == "--out"
        }

    def new_folder(self):
        folder = self._folders.mktemp("docs")
        for name in ("examples", "experiments"):
            (folder / name).symlink_to(ROOT / name)
        return folder

    def follow(self, command):
        """Run a command in the current folder if it can be run, and return whether it was."""
        program, *words = command
        missing = [path for path in inputs_of(command) if not self.provide(path)]
        assert not any(path.startswith(("examples/", "experiments/")) for path in missing), missing
        if program == "python":
            if not missing:
                run_python(words)
            return not missing
        subcommand, options, rest = subcommand_of(words)
        if missing or needs_the_outside_world(words, options):
            with mock.patch.object(click.Path, "convert", lambda _, value, *__: value):
                subcommand.make_context(shlex.join(command), rest)
            return False
        if "--out" in options and not any(path.startswith("runs/") for path in inputs_of(command)):
            self._run_once(quick_form(words, options))
        else:
            run_windward(quick_form(words, options))
        return True

    def provide(self, path):
        """Make a missing result with the command that writes it, on whichever page that is."""
        for folder, command in self._writers.items():
            if Path(path).is_relative_to(folder) and not Path(folder).exists():
                self.follow(command)
        return Path(path).exists()

    def _run_once(self, words):
        out = words[words.index("--out") + 1] if "--out" in words else None
        key = tuple(dict.fromkeys("OUT" if word == out else word for word in words))
        if key not in self._done:
            with chdir(folder := self.new_folder()):
                run_windward(["out" if word == out else word for word in words])
            self._done[key] = folder
        source = self._done[key] / ("out" if out else "runs")
        if source.is_dir():
            shutil.copytree(source, out or "runs", dirs_exist_ok=True)


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    return Reader(tmp_path_factory)


@pytest.fixture(autouse=True)
def in_a_hurry(reader, monkeypatch):
    """Work in an empty folder, and cut the work that `--quick` still leaves seconds long."""

    def barely_trained(*args, method=recipes.method, **options):
        task, recipe = method(*args, **options)
        return task, recipe.replace(steps=min(recipe.steps, 512), validations=1)

    def barely_flown(task, *args, for_evaluation=AttitudeTask.for_evaluation, **options):
        return for_evaluation(task, *args, **options).replace(episode_s=5.5)  # scored from 5 s

    monkeypatch.setattr(AttitudeTask, "for_evaluation", barely_flown)
    monkeypatch.setattr(recipes, "method", barely_trained)
    monkeypatch.setattr(tuning, "_QUICK_GENERATIONS", 1)
    monkeypatch.setattr(tuning, "_GENERATIONS", 1)
    monkeypatch.chdir(reader.new_folder())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_commands_work(page, reader):
    text = page.read_text(encoding="utf-8")
    for command in commands_in(text):
        reader.follow(command)
    for mention in re.findall(r"`windward ([^`]+)`", CODE_BLOCK.sub("", text)):
        command, options, rest = subcommand_of(mention.split())
        if not isinstance(command, click.Group):
            assert set(re.findall(r"--[a-z-]+", " ".join(rest))) <= options, mention


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_python_and_links_work(page, reader):
    text = page.read_text(encoding="utf-8")
    for target in re.findall(r"\]\((?!http)([^)]+)\)", text):
        name, _, anchor = target.partition("#")
        linked = page.parent / name if name else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-").lower() for h in headings]
    for code in (code for language, code in CODE_BLOCK.findall(text) if language == "python"):
        if NEEDS_A_SERVER_OR_A_SCREEN.search(code):
            code = "\n".join(re.findall(r"^from windward.*", code, re.MULTILINE))
        for path in re.findall(r'"(runs/[^"]+)"', code):
            assert reader.provide(path), path
        exec(code, {})


@pytest.mark.parametrize(
    "line",
    [
        "windward hover",
        "windward view --video a.avi",
        "windward vehicle examples/no_such_quad.toml",
        "windward fly ardupilot --no-such-option",
        "python -m windward eval mine.py --action sideways",
    ],
)
def test_a_wrong_command_would_be_noticed(line, reader):
    (command,) = commands_in(f"```sh\n{line}  # a comment\n```")
    with pytest.raises((AssertionError, click.UsageError)):
        reader.follow(command)
