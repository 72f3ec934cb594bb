"""The last word on what a CoDrone is sent. It keeps working when the supervisor does not."""

import math
from collections.abc import Callable
from typing import Any, Literal

from .limits import CEILING_M, DOWN_MODES, FULL_STICK, is_height
from .sdk import Report, Sdk

Order = Literal["take-off", "stick", "land", "alive"]

TICK_S = 0.05
_STATE_EVERY_S = 0.2
_REPEAT_EVERY_S = 0.2
_ECHO_EVERY_S, _ECHO_LOST_S = 0.25, 1.5
_BLIND_AFTER_S = 0.25
_CENTRE_AFTER_S, _LAND_AFTER_S = 0.5, 3.0  # without a word from the supervisor
_DOWN_FOR_S = 0.6  # a "ready" may be older than a take-off that is still on its way


class Relay:
    """Polls the drone and repeats orders until they take effect.

    Passes each event on as `[time, kind, *values]`, and adds "latency" (a round trip in seconds),
    "down", "problem" (text) and "stick" (as sent, when it changes).
    """

    def __init__(
        self,
        make_sdk: Callable[[Report], Sdk],
        publish: Callable[[list[Any]], None],
        now: Callable[[], float],
    ) -> None:
        self._publish, self._now = publish, now
        self._aim: Literal["rest", "take-off", "fly", "land"] = "rest"
        self._wanted_stick = self._sent_stick = 0
        self._mode, self._range_mm = "", 0
        self._range_s = self._heard_s = -math.inf
        self._down_since_s = math.inf
        self._echo_pending = False
        self._last_s: dict[str, float] = {}
        self._port_failed = False
        self.sdk = make_sdk(self.report)

    @property
    def may_be_airborne(self) -> bool:
        """On our account: a drone that someone else flew up is left alone."""
        return self._aim != "rest" and not self._port_failed

    def report(self, kind: str, *values: Any) -> None:
        now_s = self._now()
        self._publish([now_s, kind, *values])
        if kind == "range" and is_height(values[0]):
            self._range_mm, self._range_s = values[0], now_s
        elif kind == "echo" and self._echo_pending:
            self._echo_pending = False
            self.report("latency", now_s - self._last_s["echo"])
        elif kind == "state":
            self._mode = values[0]
            down = self._mode in DOWN_MODES
            self._down_since_s = min(self._down_since_s, now_s) if down else math.inf
            if self._aim == "land" and now_s - self._down_since_s >= _DOWN_FOR_S:
                self._aim = "rest"
                self.report("down")

    def obey(self, order: Order, stick: int = 0) -> None:
        self._heard_s = self._now()
        if order == "take-off" and self._aim == "rest":
            self._aim, self._wanted_stick = "take-off", 0
        elif order == "land" and self._aim == "rest":
            self.report("down")
        elif order == "land" and self._aim != "land":
            self._aim, self._down_since_s = "land", math.inf
            self._last_s.pop("command", None)
        elif order == "stick" and stick != self._wanted_stick:
            self._wanted_stick = max(-FULL_STICK, min(FULL_STICK, stick))
            self._write(self._send_stick)

    def tick(self) -> None:
        """Call every `TICK_S`."""
        if self._aim in ("take-off", "fly") and self._now() - self._heard_s > _LAND_AFTER_S:
            self.report("problem", f"the control loop was silent for {_LAND_AFTER_S:g} s")
            self.obey("land")
        # A take-off is repeated only until it is heard, so one that failed is not tried again.
        if self._aim == "take-off" and self._mode != "ready":
            self._aim = "fly"
        self._write(self._send_all)

    def close(self) -> None:
        if self._aim == "rest":  # a drone that may still be up needs its lost-link timers
            self._write(self.sdk.restore)
        self.sdk.close()

    def _write(self, send: Callable[[], None]) -> None:
        if self._port_failed:
            return
        try:
            send()
        except OSError as error:
            self._port_failed = True
            self.report("problem", f"the serial port failed: {error}")

    def _send_all(self) -> None:
        self._send_stick()
        if self._aim == "take-off" and self._is_due("command", _REPEAT_EVERY_S):
            self.sdk.take_off()
        if self._aim == "land" and self._is_due("command", _REPEAT_EVERY_S):
            self.sdk.land()  # whatever the last state said, since the replies may have stopped
        self.sdk.request("range")
        if self._is_due("state", _STATE_EVERY_S):
            self.sdk.request("state")
        if self._is_due("echo", _ECHO_LOST_S if self._echo_pending else _ECHO_EVERY_S):
            self._echo_pending = True
            self.sdk.request("echo")

    def _send_stick(self) -> None:
        if self._aim == "rest":
            return
        now_s, stick = self._now(), self._wanted_stick
        if (
            (self._aim, self._mode) != ("fly", "flight")
            or now_s - self._range_s > _BLIND_AFTER_S
            or now_s - self._heard_s > _CENTRE_AFTER_S
        ):
            stick = 0
        if self._range_mm >= CEILING_M * 1000:
            stick = min(stick, 0)
        self.sdk.throttle(stick)
        if stick != self._sent_stick:
            self._sent_stick = stick
            self.report("stick", stick)

    def _is_due(self, what: str, every_s: float) -> bool:
        now_s = self._now()
        if now_s - self._last_s.get(what, -math.inf) < every_s - TICK_S / 2:
            return False
        self._last_s[what] = now_s
        return True
