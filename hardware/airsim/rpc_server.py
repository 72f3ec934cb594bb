"""A MessagePack-RPC server on loopback, whose replies may come late and out of order."""

import contextlib
import socket
import threading
from collections.abc import Callable
from typing import Any

from ..link import import_extra

Reply = Callable[[str | None, Any], None]
"""Takes the error, or None, and the result."""


class RpcServer:
    """Calls `handle(method, arguments, reply)` on the thread of the connection that asked."""

    def __init__(self, handle: Callable[[str, list[Any], Reply], None]) -> None:
        self._msgpack = import_extra("msgpack", "airsim")
        self._handle = handle
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = [self._listener]
        self.address = "{}:{}".format(*self._listener.getsockname())
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        for open_socket in self._sockets:
            with contextlib.suppress(OSError):
                open_socket.shutdown(socket.SHUT_RDWR)  # wakes the thread that waits on it
            open_socket.close()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                connection, _ = self._listener.accept()
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._sockets.append(connection)
                threading.Thread(target=self._converse, args=(connection,), daemon=True).start()

    def _converse(self, connection: socket.socket) -> None:
        requests = self._msgpack.Unpacker(max_buffer_size=1 << 20)
        with connection, contextlib.suppress(OSError, ValueError, TypeError):
            while data := connection.recv(65536):
                requests.feed(data)
                for _, number, method, arguments in requests:
                    self._handle(method, arguments, self._replier(connection, number))

    def _replier(self, connection: socket.socket, number: int) -> Reply:
        def reply(error: str | None, result: Any) -> None:
            with contextlib.suppress(OSError):
                connection.sendall(self._msgpack.packb([1, number, error, result]))

        return reply
