"""Running jobs on local processes or a Dask cluster. Files come back as return values."""

import json
import sys
import tempfile
import time
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any

import joblib
from threadpoolctl import threadpool_limits

from .. import __version__
from ..sim.errors import InputError, WindwardError

Progress = Callable[[int], None]

COST_FILE = "job.json"
CONNECT_TIMEOUT_S = 10
WORKER_WAIT_S = 3600  # a batch queue can take this long to start the first worker
_PROGRESS_PERIOD_S = 0.25
_PACKAGES = "numpy numba scipy torch stable-baselines3 gymnasium pybullet joblib pandas matplotlib"


@dataclass(frozen=True)
class Job:
    """One run: `function(folder, progress, *args)` writes its results into an empty folder."""

    name: str
    """Unique in its experiment, and the name of the run's folder."""
    function: Callable[..., object]
    args: tuple[Any, ...] = ()
    """Values, not paths: the worker may be on another machine."""
    steps: int | None = None
    """The count that `progress(done)` runs up to, if the job reports any."""


@dataclass(frozen=True)
class Outcome:
    """What a worker sends back: the files of a finished job, or why it failed."""

    name: str
    files: dict[str, bytes] = field(default_factory=dict)
    error: str | None = None


class WorkerLostError(WindwardError):
    """A worker process died, taking the jobs in progress with it."""


def versions() -> dict[str, str]:
    """The versions of Python and of the packages that results depend on."""
    found = {"python": sys.version.split()[0], "windward": __version__}
    return found | {name: metadata.version(name) for name in _PACKAGES.split()}


@contextmanager
def worker_pool(jobs: int, scheduler: str | None) -> Iterator[None]:
    """Point joblib at `jobs` local processes, or at the Dask scheduler at an address."""
    with ExitStack() as stack:
        if scheduler is None:
            # loky replaces a worker that has grown, as on importing torch. No run is lost by it.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
            config = joblib.parallel_config("loky", n_jobs=jobs, inner_max_num_threads=1)
        else:
            client = stack.enter_context(_connect(scheduler))
            config = joblib.parallel_config(
                "dask", n_jobs=-1, client=client, wait_for_workers_timeout=WORKER_WAIT_S
            )
        stack.enter_context(config)
        yield


def outcomes(jobs: Sequence[Job], progress_folder: Path | None) -> Iterator[Outcome]:
    """Run jobs in the current pool, and yield each outcome as soon as it exists.

    `progress_folder` is None on a cluster. That gets every job at once, since it may grow.
    """
    ahead = "all" if progress_folder is None else "n_jobs"  # loky trips on a queue at Ctrl-C
    parallel = joblib.Parallel(return_as="generator_unordered", batch_size=1, pre_dispatch=ahead)
    try:
        yield from parallel(joblib.delayed(_execute)(job, progress_folder) for job in jobs)
    except _worker_losses() as error:
        raise WorkerLostError("a worker process died (out of memory, or killed)") from error


def _worker_losses() -> tuple[type[BaseException], ...]:
    local = (BrokenExecutor, CancelledError)
    distributed = sys.modules.get("distributed")
    return (*local, distributed.KilledWorker) if distributed else local


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise WindwardError("--scheduler needs Dask: pip install 'windward[cluster]'") from None
    try:
        return Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address!r}: {error}") from None


def _execute(job: Job, progress_folder: Path | None) -> Outcome:
    """Run one job. A failure is returned, not raised, so that it stops no other job."""
    wall_s, cpu_s = time.perf_counter(), time.process_time()
    with tempfile.TemporaryDirectory(prefix="windward-job-") as scratch:
        folder = Path(scratch)
        try:
            with threadpool_limits(1):  # cores go to separate runs, and sums keep their order
                job.function(folder, _reporter(job.name, progress_folder), *job.args)
        except WindwardError as error:
            return Outcome(job.name, error=str(error))
        except Exception:
            return Outcome(job.name, error=traceback.format_exc())
        paths = (path for path in folder.rglob("*") if path.is_file())
        files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
    cost = {
        "wall_s": time.perf_counter() - wall_s,
        "cpu_s": time.process_time() - cpu_s,
        "worker_peak_memory_mb": _peak_memory_mb(),
        "versions": versions(),
    }
    return Outcome(job.name, files | {COST_FILE: json.dumps(cost, indent=1).encode()})


def _reporter(name: str, progress_folder: Path | None) -> Progress:
    """Progress goes through a small file, which the parent polls. Remote workers have none."""
    due_s = 0.0

    def report(done: int) -> None:
        nonlocal due_s
        if progress_folder is not None and time.monotonic() >= due_s:
            (progress_folder / name).write_text(str(int(done)))
            due_s = time.monotonic() + _PROGRESS_PERIOD_S

    report(0)
    return report


def _peak_memory_mb() -> float | None:
    if sys.platform == "win32":
        return None
    import resource

    unit_bytes = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit_bytes / 1e6
