"""An experiment's folder: its settings, and the finished runs that let it resume.

    with Experiment("sweep", settings, options) as experiment:
        folders = experiment.run([Job("PPO-seed0", train_and_fly, (task, 0))])

A run's folder appears by one rename, so it is either whole or absent.
"""

import itertools
import json
import re
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import filelock
import joblib
import pydantic
from pydantic_core import to_jsonable_python

from ..sim.errors import InputError, WindwardError
from ..sim.files import write_atomically
from ..sim.settings import Settings
from .progress import JobBars
from .workers import (
    COST_FILE,
    Job,
    Outcome,
    Progress,
    WorkerLostError,
    outcomes,
    versions,
    worker_pool,
)

__all__ = ["Experiment", "Job", "Progress", "RunOptions"]

FORMAT_VERSION = 1
MANIFEST = "experiment.json"
ATTEMPTS = 3
"""Worker deaths in a row, with no run finished between them, before giving up."""
_JOB_NAME = re.compile(r"\w[\w.=+,-]{0,199}")


class RunOptions(Settings):
    """The command-line options that all experiments share."""

    out: Path | None = None
    seeds: int | None = pydantic.Field(None, ge=1)
    jobs: int | None = pydantic.Field(None, ge=1)
    quick: bool = False
    scheduler: str | None = None

    @pydantic.model_validator(mode="after")
    def _one_kind_of_worker(self) -> Self:
        if self.scheduler is not None and self.jobs is not None:
            raise ValueError("--jobs sets local workers, so it cannot go with --scheduler")
        return self

    def seed_list(self, full: int, quick: int = 2) -> list[int]:
        """The seeds to run, given the experiment's default counts."""
        return list(range(self.seeds or (quick if self.quick else full)))


class Experiment:
    """A context that owns a results folder. `settings` is all that the results depend on."""

    def __init__(self, name: str, settings: Mapping[str, Any], options: RunOptions) -> None:
        self.options = options
        self.identity: dict[str, Any] = to_jsonable_python(
            {"format_version": FORMAT_VERSION, "experiment": name, "quick": options.quick}
            | {"windward": versions()["windward"], "settings": dict(settings)},
            inf_nan_mode="strings",
        )
        stem = f"{name}-quick" if options.quick else name
        defaults = (Path("runs", f"{stem}-{n}" if n > 1 else stem) for n in itertools.count(1))
        self.folder = options.out or next(f for f in defaults if self._objection(f) is None)
        self._lock = filelock.FileLock(self.folder / ".lock", blocking=False)

    def __enter__(self) -> Self:
        if objection := self._objection(self.folder):
            raise InputError(f"{self.folder} {objection}: choose another --out")
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire()
        except filelock.Timeout:
            raise InputError(f"another command is still writing to {self.folder}") from None
        if not (self.folder / MANIFEST).exists():
            manifest = self.identity | {"versions": versions()}
            write_atomically(self.folder / MANIFEST, json.dumps(manifest, indent=1))
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def run(
        self, jobs: Sequence[Job], warm_up: Callable[[], object] | None = None, title: str = "Runs"
    ) -> list[Path]:
        """Finish the jobs that are not finished yet, and return every job's folder, in order.

        Jobs start in the order given, so put the longest first. If there is work to do,
        `warm_up` is called here first, so that kernels are compiled once and not by each worker.
        """
        _check_names(jobs)
        pending = [job for job in jobs if not self._folder_of(job.name).is_dir()]
        if pending:
            workers = min(self.options.jobs or joblib.cpu_count(), len(pending))
            with worker_pool(workers, self.options.scheduler):
                if warm_up is not None:
                    warm_up()
                with JobBars(title, pending, len(jobs) - len(pending)) as bars:
                    self._finish(pending, bars)
        return [self._folder_of(job.name) for job in jobs]

    def costs(self) -> list[dict[str, Any]]:
        """The time, memory and versions that each finished run recorded."""
        paths = sorted(self.folder.glob(f"runs/[!.]*/{COST_FILE}"))
        return [json.loads(path.read_bytes()) for path in paths]

    def _finish(self, jobs: Sequence[Job], bars: JobBars) -> None:
        pending = {job.name: job for job in jobs}
        failures: list[Outcome] = []
        resume = f"Finished runs are kept in {self.folder}, and the same command resumes."
        progress_folder = bars.folder if self.options.scheduler is None else None
        deaths = 0
        while pending:
            try:
                for outcome in outcomes(list(pending.values()), progress_folder):
                    if outcome.error is None:
                        self._store(outcome)
                    else:
                        failures.append(outcome)
                    del pending[outcome.name]
                    bars.finish(outcome.name, "done" if outcome.error is None else "FAILED")
                    deaths = 0
            except WorkerLostError as error:
                deaths += 1
                if deaths == ATTEMPTS:
                    raise WindwardError(f"{error}, {ATTEMPTS} times in a row. {resume}") from None
                bars.say(f"Starting the unfinished runs again: {error}.")
            except KeyboardInterrupt:
                bars.say(resume)
                raise
        if failures:
            names = ", ".join(failure.name for failure in failures)
            raise WindwardError(f"{names} failed: {failures[0].error}\n{resume}")

    def _folder_of(self, name: str) -> Path:
        return self.folder / "runs" / name

    def _store(self, outcome: Outcome) -> None:
        partial = self._folder_of(f".{outcome.name}.partial")
        shutil.rmtree(partial, ignore_errors=True)
        for relative, content in outcome.files.items():
            write_atomically(partial / relative, content)
        partial.rename(self._folder_of(outcome.name))

    def _objection(self, folder: Path) -> str | None:
        """Why these runs cannot go into `folder`, if they cannot."""
        if not (folder / MANIFEST).exists():
            if folder.is_file() or any(not p.name.startswith(".") for p in folder.glob("*")):
                return "already holds other files"
            return None
        try:
            saved = dict(json.loads((folder / MANIFEST).read_bytes()))
        except (ValueError, TypeError):
            return f"has a damaged {MANIFEST}"
        saved.pop("versions", None)
        difference = next(_differences(saved, self.identity, ""), None)
        return difference and f"was made with other settings ({difference})"


def _differences(saved: Any, wanted: Any, key: str) -> Iterator[str]:
    if isinstance(saved, dict) and isinstance(wanted, dict):
        for name in wanted | saved:
            yield from _differences(saved.get(name), wanted.get(name), f"{key}.{name}")
    elif saved != wanted:
        label = key.removeprefix(".").removeprefix("settings.")
        yield f"{label} is {saved!r:.60} there and {wanted!r:.60} here"


def _check_names(jobs: Sequence[Job]) -> None:
    seen = set()
    for job in jobs:
        if not _JOB_NAME.fullmatch(job.name):
            raise InputError(f"{job.name!r} cannot name a run: use letters, digits and . = + , -")
        if job.name.casefold() in seen:  # some file systems ignore case
            raise InputError(f"two runs are named {job.name!r}")
        seen.add(job.name.casefold())
