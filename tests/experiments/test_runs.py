"""Runs resume, survive dead workers and are counted once, on local processes and on Dask."""

import json
import os
import signal
import socket
import time

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from windward.experiments import workers
from windward.experiments.runs import Experiment, Job, RunOptions
from windward.sim.errors import InputError, WindwardError


def make_jobs(count, diary, kill=None):
    """Jobs that note each start in `diary`. Job `kill` kills its worker, once, after job 0 ends."""

    def draw(folder, progress, seed):  # nested, so that it travels to the workers by value
        with diary.open("a") as starts:
            starts.write(f"{seed}\n")
        if seed == kill and diary.read_text().split().count(str(seed)) == 1:
            while not (diary.parent / "out/runs/seed0").is_dir():
                time.sleep(0.02)
            os.kill(os.getpid(), signal.SIGKILL)
        progress(1)
        matrix = np.random.default_rng(seed).normal(size=(40, 40))
        (folder / "nested").mkdir()
        (folder / "nested/value.txt").write_text(repr(float((matrix @ matrix).sum())))
        (folder / "threads.txt").write_text(str(max(p["num_threads"] for p in threadpool_info())))

    return [Job(f"seed{seed}", draw, (seed,), steps=1) for seed in range(count)]


def run(jobs, /, settings=None, warm_up=None, **options):
    if "scheduler" not in options:
        options.setdefault("jobs", 1)
    with Experiment("trial", settings or {}, RunOptions(**options)) as experiment:
        return experiment.run(jobs, warm_up)


def values(folders):
    return [(folder / "nested/value.txt").read_text() for folder in folders]


def starts(diary):
    return sorted(map(int, diary.read_text().split()))


@pytest.fixture
def diary(tmp_path):
    return tmp_path / "diary.txt"


@pytest.fixture
def expected(tmp_path):
    return values(run(make_jobs(6, tmp_path / "reference.txt"), out=tmp_path / "reference"))


def test_a_finished_folder_runs_nothing_again(tmp_path, diary):
    warm_ups = []
    for _ in range(2):
        folders = run(make_jobs(3, diary), warm_up=lambda: warm_ups.append(1), out=tmp_path / "out")
    assert starts(diary) == [0, 1, 2]
    assert len(warm_ups) == 1
    assert len(set(values(folders))) == 3


def test_ctrl_c_keeps_finished_runs_and_leaves_no_half_run(tmp_path, diary, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def interrupted(folder, progress):
        (folder / "half.txt").write_text("half")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run([*make_jobs(2, diary), Job("seed2", interrupted)])
    assert sorted(p.name for p in (tmp_path / "runs/trial/runs").iterdir()) == ["seed0", "seed1"]
    folders = run(make_jobs(3, diary))
    assert starts(diary) == [0, 1, 2]
    assert not (folders[2] / "half.txt").exists()


def test_a_folder_with_other_settings_is_refused_untouched(tmp_path, diary):
    run(make_jobs(1, diary), {"task": {"wind": 3}}, out=tmp_path / "out")
    manifest = (tmp_path / "out/experiment.json").read_text()
    with pytest.raises(InputError, match=r"task\.wind is 3 there and 5 here"):
        run(make_jobs(2, diary), {"task": {"wind": 5}}, out=tmp_path / "out")
    with pytest.raises(InputError, match="quick is False there"):
        run(make_jobs(2, diary), {"task": {"wind": 3}}, out=tmp_path / "out", quick=True)
    assert (tmp_path / "out/experiment.json").read_text() == manifest
    assert starts(diary) == [0]
    assert json.loads(manifest)["versions"]["numpy"] == np.__version__


def test_other_settings_get_their_own_default_folder(tmp_path, diary, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, second, again = (run(make_jobs(1, diary), {"wind": w})[0] for w in (3, 5, 3))
    assert first == again != second


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("results.csv", "mine", "already holds other files"),
        ("experiment.json", "{", "damaged"),
        ("experiment.json", '{"format_version": 99}', "format_version is 99"),
    ],
)
def test_a_foreign_folder_is_refused(tmp_path, diary, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        run(make_jobs(1, diary), out=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_two_commands_cannot_share_a_folder(tmp_path, diary):
    options = RunOptions(out=tmp_path / "out")
    with Experiment("trial", {}, options), pytest.raises(InputError, match="still writing"):
        run(make_jobs(1, diary), out=tmp_path / "out")


@pytest.mark.parametrize("names", [["../escape"], [".hidden"], ["a", "A"]])
def test_names_that_cannot_be_separate_folders_are_refused(tmp_path, names):
    with pytest.raises(InputError, match="run"):
        run([Job(name, print) for name in names], out=tmp_path)


def test_a_failing_job_stops_no_other(tmp_path, diary):
    jobs = [Job("broken", lambda folder, progress: 1 / 0), *make_jobs(2, diary)]
    with pytest.raises(WindwardError, match=r"(?s)broken failed.*ZeroDivisionError"):
        run(jobs, out=tmp_path / "out")
    assert sorted(p.name for p in (tmp_path / "out/runs").iterdir()) == ["seed0", "seed1"]


def test_a_killed_local_worker_loses_no_run(tmp_path, diary, expected):
    folders = run(make_jobs(6, diary, kill=3), out=tmp_path / "out", jobs=2)
    assert values(folders) == expected
    assert sorted((tmp_path / "out/runs").iterdir()) == folders
    assert (starts(diary).count(0), starts(diary).count(3)) == (1, 2)
    assert {(folder / "threads.txt").read_text() for folder in folders} == {"1"}


def test_a_dask_cluster_with_a_killed_worker_gives_the_local_results(tmp_path, diary, expected):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        local_directory=str(tmp_path / "dask"),
    ) as cluster:
        jobs = make_jobs(6, diary, kill=3)
        folders = run(jobs, out=tmp_path / "out", scheduler=cluster.scheduler_address)
    assert values(folders) == expected
    assert sorted((tmp_path / "out/runs").iterdir()) == folders
    assert starts(diary).count(3) == 2


def test_an_absent_scheduler_is_named(tmp_path, diary, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "CONNECT_TIMEOUT_S", 0.3)
    with socket.socket() as silent:  # holds a port on which nothing listens
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(InputError, match="no Dask scheduler answers"):
            run(make_jobs(1, diary), out=tmp_path / "out", scheduler=address)
