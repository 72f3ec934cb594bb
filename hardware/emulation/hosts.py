"""Two ways to run an emulator: in real time in a process of its own, or in lockstep."""

import multiprocessing
import signal
import threading
import time
from abc import ABC, abstractmethod
from multiprocessing.connection import Connection
from typing import Any, Self

from ...sim.errors import WindwardError
from ..clock import Clock
from ..supervisor import LANDING_SIGNALS
from .world import Scene, Verdict, World


class Host(ABC):
    """A running emulator. Leaving the `with` block stops it and sets `verdict`."""

    address: str
    clock: Clock
    verdict: Verdict | None = None

    @abstractmethod
    def inject(self, fault: str) -> None:
        """Switch on one of the target's `emulator_faults`."""

    @abstractmethod
    def mark(self, phase: str) -> None:
        """Label the truth from now on with the supervisor's phase."""

    @abstractmethod
    def _stop(self) -> Verdict | None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.verdict = self._stop()


class RealTimeHost(Host):
    """The drone flies on whatever the supervisor does, as a real one would."""

    def __init__(self, scene: Scene) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_run, args=(scene, theirs), daemon=True)
        self._process.start()
        theirs.close()
        self.clock = Clock()
        try:
            self.address = self._await_address()
        except BaseException:  # it ignores Ctrl-C, and Python would wait for it at exit
            self._kill()
            raise

    def _await_address(self) -> str:
        try:
            answer: str | WindwardError = self._pipe.recv()
        except EOFError:
            raise WindwardError("the emulator stopped while starting") from None
        if isinstance(answer, WindwardError):
            raise answer
        return answer

    def inject(self, fault: str) -> None:
        self._tell("fault", fault)

    def mark(self, phase: str) -> None:
        self._tell("phase", phase)

    def _tell(self, *message: str) -> None:
        if self._process.is_alive():
            self._pipe.send(message)

    def _stop(self) -> Verdict | None:
        try:
            self._tell("stop", "")
            verdict: Verdict | None = self._pipe.recv() if self._pipe.poll(60) else None
        except (EOFError, OSError):
            verdict = None
        finally:
            self._kill()
        return verdict

    def _kill(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()


def _run(scene: Scene, pipe: "Connection[Any, Any]") -> None:
    # Ctrl-C and a service manager signal the whole group, but the drone must outlive the landing.
    for number in LANDING_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    try:
        world = World(scene)
    except WindwardError as error:
        pipe.send(error)
        return
    pipe.send(world.emulator.address)
    start_s = time.monotonic()
    while True:
        world.run_until(time.monotonic() - start_s)
        time.sleep(max(0.0, start_s + world.now_s + world.emulator.tick_s - time.monotonic()))
        while pipe.poll():
            try:
                kind, name = pipe.recv()
            except (EOFError, OSError):  # the supervisor was killed
                world.close()
                return
            if kind == "fault":
                world.emulator.faults.add(name)
            elif kind == "phase":
                world.phase = name
            else:
                pipe.send(world.close())
                return


class _LockstepClock(Clock):
    def __init__(self, world: World) -> None:
        self._world = world
        self._now_s = 0.0

    def now(self) -> float:
        return self._now_s

    def sleep(self, seconds: float) -> None:
        self._now_s += max(seconds, 0.0)
        self._world.run_until(self._now_s)

    def wait(self, event: threading.Event, seconds: float) -> bool:
        return event.wait(30)  # computing takes no simulated time, but a hang must still end


class LockstepHost(Host):
    """The drone moves only while the supervisor sleeps: repeatable, and faster than real time.

    Bytes still cross a real socket. It suits adapters that do all their waiting on the `Clock`.
    """

    def __init__(self, scene: Scene) -> None:
        self.world = World(scene)
        self.address = self.world.emulator.address
        self.clock = _LockstepClock(self.world)

    def inject(self, fault: str) -> None:
        self.world.emulator.faults.add(fault)

    def mark(self, phase: str) -> None:
        self.world.phase = phase

    def _stop(self) -> Verdict:
        return self.world.close()
