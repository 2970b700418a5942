"""Both ends of HTTP/2, frame by frame."""

import select
import time
from collections import defaultdict
from dataclasses import dataclass, field

import h2.config
import h2.connection
import h2.events
from peers import HOST, PATIENCE


@dataclass
class Stream:
    heads: list = field(default_factory=list)
    body: bytes = b""
    ended: bool = False
    ended_with_head: bool = False
    reset: int | None = None

    @property
    def status(self):
        return int(self.heads[0][":status"])


class Session:
    """It checks nothing that it sends, and gives no window to the streams in `stuck`."""

    def __init__(self, peer, is_client, settings=None):
        self.peer, self.streams, self.stuck, self.goaway = peer, defaultdict(Stream), set(), None
        self.h2 = h2.connection.H2Connection(h2.config.H2Configuration(
            is_client, "latin-1", validate_outbound_headers=False,
            normalize_outbound_headers=False))
        for key, value in (settings or {}).items():
            self.h2.local_settings[key] = value
        self.h2.local_settings.acknowledge()
        self.h2.initiate_connection()
        self.h2.increment_flow_control_window(1 << 30)
        self.flush()

    def flush(self):
        self.peer.send(self.h2.data_to_send())

    def request(self, path="/", *headers, method="GET", host=HOST, end=True):
        number = self.h2.get_next_available_stream_id()
        self.head(number, (":method", method), (":scheme", "https"), (":authority", host),
                  (":path", path), *headers, end=end)
        return number

    def head(self, number, *headers, end=False):
        self.h2.send_headers(number, headers, end_stream=end)
        self.flush()

    def data(self, number, data, end=False):
        self.h2.send_data(number, data, end_stream=end)
        self.flush()

    def answer(self, number, body=b"ok", *headers):
        self.head(number, (":status", "200"), *headers)
        self.data(number, body, end=True)

    def reset(self, number, code):
        self.h2.reset_stream(number, code)
        self.flush()

    def take(self, event):
        stream = self.streams[event.stream_id] if getattr(event, "stream_id", 0) else None
        if hasattr(event, "headers"):
            stream.heads.append(dict(event.headers))
            stream.ended_with_head = bool(getattr(event, "stream_ended", None))
        elif isinstance(event, h2.events.DataReceived):
            stream.body += event.data
            if event.stream_id not in self.stuck:
                self.h2.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
        elif isinstance(event, h2.events.StreamEnded):
            stream.ended = True
        elif isinstance(event, h2.events.StreamReset):
            stream.reset = event.error_code
        elif isinstance(event, h2.events.ConnectionTerminated):
            self.goaway = event

    def listen(self, seconds):
        """Returns whether anything came."""
        secure = self.peer.socket
        if not secure.pending() and not select.select([secure], [], [], seconds)[0]:
            return False
        data = secure.recv(1 << 20)
        assert data, "the connection closed"
        for event in self.h2.receive_data(data):
            self.take(event)
        self.flush()
        return True

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, self.streams
            self.listen(0.05)

    def headed(self, number):
        self.until(lambda: self.streams[number].heads)
        return self.streams[number]

    def whole(self, number):
        """The stream, once it has ended in either way."""
        stream = self.streams[number]
        self.until(lambda: stream.ended or stream.reset is not None)
        return stream

    def flood(self, number):
        """Sends until the window stays shut, and returns how much that was."""
        sent = 0
        while sent < 32 << 20:
            if size := min(self.h2.local_flow_control_window(number), 16384):
                self.data(number, bytes(size))
                sent += size
            elif not self.listen(0.5):
                break
        return sent


def dial(box):
    peer = box.connect_tls(protocols=["h2", "http/1.1"])
    assert peer.socket.selected_alpn_protocol() == "h2"
    return Session(peer, True)


def accept(origin, settings=None):
    origin.context.set_alpn_protocols(["h2"])
    return Session(origin.accept_tls(), False, settings)
