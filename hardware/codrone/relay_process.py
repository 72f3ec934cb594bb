"""The process that holds a maker's library, so that its side effects stay out of the program.

The libraries call `exit`, print, wrap stdout, load Matplotlib and patch asyncio. Neither lands a
drone when its program dies; this process does. Orders and events are lines of JSON.
"""

import contextlib
import json
import os
import queue
import signal
import sys
import threading
import time
from typing import Any, TextIO

from ...sim.errors import WindwardError
from .relay import TICK_S, Relay
from .sdk import SDKS

ORPHAN_LANDING_S = 8.0


def main(model: str, port: str, drone_id: str = "") -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    # The pipes get descriptors of their own: the libraries print, and their `exit` closes stdin.
    orders_in = os.fdopen(os.dup(0), encoding="utf-8")
    events_out = os.dup(1)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)

    events: queue.SimpleQueue[list[Any] | None] = queue.SimpleQueue()
    writer = threading.Thread(target=_write_events, args=(events, events_out), daemon=True)
    writer.start()
    threading.excepthook = lambda crash: events.put(
        [time.monotonic(), "problem", f"the maker's library stopped reading: {crash.exc_value}"]
    )
    try:
        relay = Relay(SDKS[model], events.put, time.monotonic)
        relay.sdk.pair(port, drone_id or None)
    except (WindwardError, OSError) as error:
        events.put([time.monotonic(), "problem", str(error)])
    else:
        relay.report("paired")
        _serve(relay, orders_in)
        with contextlib.suppress(OSError):
            relay.close()
    events.put(None)
    writer.join(1.0)
    os._exit(0)  # the libraries' destructors write to the port again


def _serve(relay: Relay, orders_in: TextIO) -> None:
    orders: queue.SimpleQueue[list[Any] | None] = queue.SimpleQueue()
    threading.Thread(target=_read_orders, args=(orders_in, orders), daemon=True).start()
    due_s = time.monotonic()
    while True:
        if time.monotonic() >= due_s:
            relay.tick()
            due_s = max(due_s + TICK_S, time.monotonic() + TICK_S / 2)
        try:
            order = orders.get(timeout=max(0.0, due_s - time.monotonic()))
        except queue.Empty:
            continue
        if order is None:
            break
        relay.obey(*order)
    relay.obey("land")
    give_up_s = time.monotonic() + ORPHAN_LANDING_S
    while relay.may_be_airborne and time.monotonic() < give_up_s:
        relay.tick()
        time.sleep(TICK_S)


def _read_orders(lines: TextIO, orders: "queue.SimpleQueue[list[Any] | None]") -> None:
    try:
        for line in lines:
            orders.put(json.loads(line))
    finally:
        orders.put(None)


def _write_events(events: "queue.SimpleQueue[list[Any] | None]", descriptor: int) -> None:
    """On a thread of its own, since a frozen supervisor lets the pipe fill."""
    with contextlib.suppress(OSError):
        for event in iter(events.get, None):
            os.write(descriptor, f"{json.dumps(event)}\n".encode())


if __name__ == "__main__":
    main(*sys.argv[1:])
