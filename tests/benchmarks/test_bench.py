import subprocess
import sys
import time

import pytest
from click.testing import CliRunner

from windward.cli import main
from windward.experiments.benchmarks import peers, stopwatch
from windward.experiments.benchmarks.rows import Row, markdown

# Stands in for gym-pybullet-drones, so that the peer's own process is really run.
STAND_IN = """
import gymnasium

class HoverAviary:
    CTRL_FREQ, PYB_FREQ = 30, 123
    action_space = gymnasium.spaces.Box(-1, 1, (1, 4))

    def reset(self):
        print("peers are talkative", end="")

    def step(self, action):
        {step}
"""


def bench(*arguments):
    return CliRunner().invoke(main, ["bench", "--quick", *map(str, arguments)])


def table(text):
    headings, _, *rows = (
        [cell.strip() for cell in line.split("|")[1:-1]]
        for line in text.splitlines()
        if line.startswith("|")
    )
    return [dict(zip(headings, row, strict=True)) for row in rows]


def number(cell):
    return float(cell.replace(",", "").removesuffix("x"))


@pytest.fixture(autouse=True)
def no_peers(monkeypatch):
    monkeypatch.setattr(peers, "find_spec", lambda package: None)
    monkeypatch.delenv("WINDWARD_CRAZYFLOW", raising=False)
    monkeypatch.delenv("WINDWARD_AVIARY", raising=False)


@pytest.fixture
def install_stand_in(tmp_path, monkeypatch):
    def install(step):
        folder = tmp_path / "gym_pybullet_drones" / "envs"
        folder.mkdir(parents=True)
        (folder / "HoverAviary.py").write_text(STAND_IN.format(step=step))
        monkeypatch.setenv("PYTHONPATH", str(tmp_path))
        monkeypatch.setenv("WINDWARD_AVIARY", sys.executable)

    return install


def test_a_quick_run_measures_our_side_and_claims_nothing_about_absent_peers(tmp_path):
    result = bench("--out", tmp_path / "out")

    assert result.exit_code == 0, result.output
    rows = table(result.stdout)
    assert all(number(row["Windward"]) > 0 for row in rows)
    for row in rows:
        absent = any(name in row["Against"] for name in ("crazyflow", "Aviary", "gym-pybullet"))
        assert (row["That"] == "not measured") == (row["Ratio"] == row["Met"] == "") == absent
    assert (tmp_path / "out" / "benchmarks.md").read_text() == result.stdout


def test_a_peer_is_timed_in_its_own_python_and_states_its_physics_rate(install_stand_in):
    install_stand_in("sum(range(1000))")

    steps, _ = table(bench("--only", "single").stdout)

    assert "(123 Hz)" in steps["Against"] and "(200 Hz)" in steps["Interface"]
    expected = number(steps["Windward"]) / number(steps["That"])
    assert number(steps["Ratio"]) == pytest.approx(expected, rel=0.02)


def test_a_peer_that_fails_is_an_error_and_earlier_rows_are_kept(install_stand_in):
    install_stand_in("raise RuntimeError('no propellers')")

    result = bench("--only", "vector", "--only", "single")

    assert result.exit_code == 1 and "no propellers" in result.stderr
    assert "make_vec" in table(result.stdout)[0]["Interface"]


def test_a_python_without_the_peer_is_refused_before_any_timing(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)

    result = bench("--crazyflow", tmp_path / "bin" / "python")

    assert result.exit_code == 1
    assert "cannot import crazyflow" in result.stderr and "Timing" not in result.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="peak memory is read from /proc")
def test_memory_is_flat_over_resets():
    [row] = table(bench("--only", "memory").stdout)

    assert row["Met"] == "yes"


def test_the_stopwatch_counts_calls_per_cpu_second_and_ignores_the_warm_up(monkeypatch):
    costs_s = [30.0, 5.0]
    monkeypatch.setattr(time, "process_time", lambda: sum(spent_s))
    spent_s = []

    rate = stopwatch.calls_per_cpu_s(lambda: spent_s.append(costs_s.pop() if costs_s else 0.004), 1)

    assert rate == pytest.approx(250)


def test_a_missed_target_is_shown_as_missed_in_either_direction():
    rows = [
        Row("a", "per s", 1234.0, "b", 1000.0, at_least=2),
        Row("a", "per s", 2500.0, "b", 1000.0, at_least=2),
        Row("a", "s", 13.0, "b", 1.0, at_most=12),
        Row("a", "s", 9.0, "b", 1.0, at_most=12),
    ]

    shown = table(markdown(rows))

    assert [row["Met"] for row in shown] == ["**no**", "yes", "**no**", "yes"]
    assert (shown[0]["Windward"], shown[0]["Ratio"]) == ("1,230", "1.23x")
