"""A loopback TCP relay, to stand for a network that fails."""

import re
import select
import socket
import struct
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress

from .ports import LOOPBACK, reserve_port


class Relay:
    """`with Relay(sshd.port) as relay` forwards `relay.port` to that port.

    These may be set at any time: `target_port`, for new connections; `latency`, in seconds each
    way; `stalling`, which stops each connection for good half-way through its next reply; and
    `resetting`, which ends connections with a TCP reset instead of in good order.
    `new_socket` makes the socket that connects to the target, which may be in another namespace.
    With an `alias` such as 127.0.0.2, it listens there instead, on the target's own port.
    """

    def __init__(self, target_port: int,
                 new_socket: Callable[[], socket.socket] = socket.socket,
                 alias: str | None = None) -> None:
        self._new_socket = new_socket
        self.port, self._reservation = reserve_port()
        self._address = (alias, target_port) if alias else (LOOPBACK, self.port)
        self.accepted = 0
        self.target_port = target_port
        self.latency = 0.0
        self.stalling = self.resetting = False
        self.stalled = threading.Event()
        self._flowing = threading.Event()
        self._flowing.set()
        self._lock = threading.Lock()
        self._open: set[socket.socket] = set()
        self._budget: int | None = None
        self._tripwire: tuple[bytes, int] | None = None
        self._trip: Callable[[socket.socket], object] = lambda _: None
        self.tripped = threading.Event()
        self.matches = 0
        self._deaf: set[socket.socket] = set()
        self.open()

    def __enter__(self) -> "Relay":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
        self._reservation.close()

    @property
    def connected(self) -> bool:
        return bool(self._open)

    def open(self) -> None:
        """Listen again after `close`."""
        self._listener = socket.create_server(self._address)
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def freeze(self) -> None:
        """Keep connections open and accept new ones, but pass nothing on."""
        self._flowing.clear()

    def thaw(self) -> None:
        self._flowing.set()

    def cut(self) -> None:
        """Drop the open connections. New ones work."""
        with self._lock:
            for connection in self._open:
                self._drop(connection)

    def cut_after(self, reply_bytes: int | None) -> None:
        """Drop each new connection once the server has sent this much; None ends that."""
        self._budget = reply_bytes

    def lose_reply_to(self, request: bytes, nth: int = 1) -> None:
        """Pass on the nth request that matches this pattern, and hang up in place of its reply."""
        self._watch(request, nth, self._deaf.add)

    def freeze_at(self, request: bytes, nth: int = 1) -> None:
        """Freeze before passing on the nth request that matches; then `tripped` is set."""
        self._watch(request, nth, lambda _: self.freeze())

    def close(self) -> None:
        """Drop the open connections and refuse new ones."""
        _shut(self._listener)
        self._acceptor.join()
        self._listener.close()
        self.cut()
        self.thaw()

    def _drop(self, connection: socket.socket) -> None:
        if not self.resetting:
            _shut(connection)
            return
        with suppress(OSError):  # the reset goes out as it is closed
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        _shut(connection, socket.SHUT_RD)

    def _watch(self, request: bytes, nth: int, trip: Callable[[socket.socket], object]) -> None:
        self.matches = 0
        self.tripped.clear()
        self._tripwire, self._trip = (request, nth), trip

    def _inspect(self, client: socket.socket, data: bytes) -> None:
        if self._tripwire and re.search(self._tripwire[0], data, re.DOTALL):
            self.matches += 1
            if self.matches == self._tripwire[1]:
                self._trip(client)
                self.tripped.set()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self.accepted += 1
                with self._lock:
                    self._open.add(client)
                threading.Thread(target=self._serve, args=[client, self._budget],
                                 daemon=True).start()

    def _serve(self, client: socket.socket, budget: int | None) -> None:
        with client, suppress(OSError), self._new_socket() as server:
            with self._lock:
                self._open.add(server)
            with suppress(OSError):
                server.connect((LOOPBACK, self.target_port))
                requests = threading.Thread(target=self._pump, args=[client, server],
                                            kwargs={"requests": True}, daemon=True)
                requests.start()
                self._pump(server, client, budget)
                self._drop(client)
                _shut(server)
                requests.join()
            with self._lock:
                self._open -= {client, server}

    def _pump(self, source: socket.socket, sink: socket.socket, budget: int | None = None,
              requests: bool = False) -> None:
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            for data in self._arrivals(source, budget):
                if sink in self._deaf:
                    break
                if requests:
                    self._inspect(source, data)
                self._flowing.wait()
                if self.stalling and not requests:
                    sink.sendall(data[:len(data) // 2])
                    self.stalled.set()
                    _await_hang_up(sink)
                    break
                sink.sendall(data)
        self._flowing.wait()
        if requests or not self.resetting:
            _shut(sink, socket.SHUT_WR)

    def _arrivals(self, source: socket.socket, budget: int | None) -> Iterator[bytes]:
        """What `source` sends, up to `budget` bytes, each piece `latency` late."""
        under_way: deque[tuple[float, bytes]] = deque()
        while budget != 0 or under_way:
            wait = max(under_way[0][0] - time.monotonic(), 0) if under_way else None
            if wait == 0 or not select.select([source] if budget != 0 else [], [], [], wait)[0]:
                yield under_way.popleft()[1]
            elif data := source.recv(min(budget or 65536, 65536)):
                under_way.append((time.monotonic() + self.latency, data))
                budget = budget and budget - len(data)
            else:
                budget = 0


def _await_hang_up(connection: socket.socket) -> None:
    watch = select.poll()
    watch.register(connection, select.POLLRDHUP)
    watch.poll()


def _shut(connection: socket.socket, how: int = socket.SHUT_RDWR) -> None:
    with suppress(OSError):
        connection.shutdown(how)
