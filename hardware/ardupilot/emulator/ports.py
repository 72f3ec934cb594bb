"""The emulated autopilot's port: a loopback socket or a pseudo-terminal, as slow as a UART."""

import os
import socket
from abc import ABC, abstractmethod
from collections import deque
from contextlib import suppress

_LOOPBACK = "127.0.0.1"
_BITS_PER_BYTE = 10
_TRANSMIT_BUFFER_BYTES = 1024


class Port(ABC):
    address: str

    def __init__(self, baud: int) -> None:
        self._byte_s = _BITS_PER_BYTE / baud
        self.lag_s = 0.0
        """Extra time that what is sent spends on the way."""
        self._outgoing: deque[tuple[float, bytes]] = deque()
        self._incoming: deque[tuple[float, bytes]] = deque()
        self._line_free_s = 0.0

    def send(self, packet: bytes, now_s: float) -> None:
        """A packet that does not fit in the transmit buffer is lost."""
        start_s = max(now_s, self._line_free_s)
        if start_s - now_s < _TRANSMIT_BUFFER_BYTES * self._byte_s:
            self._line_free_s = start_s + len(packet) * self._byte_s
            self._outgoing.append((self._line_free_s + self.lag_s, packet))

    def exchange(self, now_s: float) -> bytes:
        """Deliver what has crossed the wire outwards, and return what has crossed it inwards."""
        with suppress(OSError):  # nothing more to read, or nobody there
            while chunk := self._read():
                self._incoming.append((now_s + len(chunk) * self._byte_s, chunk))
        for packet in _due(self._outgoing, now_s):
            with suppress(OSError):
                self._write(packet)
        return b"".join(_due(self._incoming, now_s))

    @abstractmethod
    def _read(self) -> bytes: ...

    @abstractmethod
    def _write(self, packet: bytes) -> None: ...

    @abstractmethod
    def close(self) -> None: ...


def _due(queue: deque[tuple[float, bytes]], now_s: float) -> list[bytes]:
    packets = []
    while queue and queue[0][0] <= now_s:
        packets.append(queue.popleft()[1])
    return packets


class _Udp(Port):
    def __init__(self, baud: int) -> None:
        super().__init__(baud)
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.bind((_LOOPBACK, 0))
        self._socket.setblocking(False)
        self._peer: tuple[str, int] | None = None
        self.address = f"udpout:{_LOOPBACK}:{self._socket.getsockname()[1]}"

    def _read(self) -> bytes:
        chunk, self._peer = self._socket.recvfrom(4096)
        return chunk

    def _write(self, packet: bytes) -> None:
        if self._peer:
            self._socket.sendto(packet, self._peer)

    def close(self) -> None:
        self._socket.close()


class _Tcp(Port):
    def __init__(self, baud: int) -> None:
        super().__init__(baud)
        self._server = socket.create_server((_LOOPBACK, 0))
        self._server.setblocking(False)
        self._client: socket.socket | None = None
        self.address = f"tcp:{_LOOPBACK}:{self._server.getsockname()[1]}"

    def _read(self) -> bytes:
        if self._client is None:
            self._client, _ = self._server.accept()
            self._client.setblocking(False)
            self._client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return self._client.recv(4096)

    def _write(self, packet: bytes) -> None:
        if self._client:
            self._client.send(packet)

    def close(self) -> None:
        self._server.close()
        if self._client:
            self._client.close()


class _Terminal(Port):
    def __init__(self, baud: int) -> None:
        import tty  # POSIX only

        super().__init__(baud)
        master, slave = os.openpty()
        tty.setraw(slave)
        os.set_blocking(master, False)
        self.address = os.ttyname(slave)
        self._master, self._slave = os.fdopen(master, "r+b", 0), os.fdopen(slave, "r+b", 0)

    def _read(self) -> bytes:
        return b"" if self._master.closed else self._master.read(4096)

    def _write(self, packet: bytes) -> None:
        if not self._master.closed:
            self._master.write(packet)

    def close(self) -> None:
        self._master.close()
        self._slave.close()


def open_port(transport: str, baud: int) -> Port:
    if transport == "serial":
        return _Terminal(baud)
    return _Tcp(baud) if transport == "tcp" else _Udp(baud)
