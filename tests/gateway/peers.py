"""Both ends of HTTP and TLS, byte by byte."""

import os
import select
import socket
import ssl
import time

HOST = "code.example"
PATIENCE = 30
OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
ACCESS_DENIED = bytes([21, 3, 3, 0, 2, 2, 49])


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def request(target="/", *headers, method="GET", host=HOST, body=None):
    if body is not None:
        headers += (f"Content-Length: {len(body)}",)
    lines = [f"{method} {target} HTTP/1.1", f"Host: {host}", *headers, "", ""]
    return "\r\n".join(lines).encode("latin-1") + (body or b"")


def chunk(data):
    return b"%x\r\n%s\r\n" % (len(data), data)


def with_length(data, size=2):
    return len(data).to_bytes(size, "big") + data


def server_name(*names):
    return 0, with_length(b"".join(b"\0" + with_length(name) for name in names))


def hello(*extensions, record_bytes=16384):
    """A ClientHello with these (type, content) extensions."""
    packed = b"".join(kind.to_bytes(2, "big") + with_length(data) for kind, data in extensions)
    body = b"\3\3" + os.urandom(32) + b"\0\0\2\x13\1\1\0" + with_length(packed)
    message = b"\1" + with_length(body, 3)
    return b"".join(b"\x16\3\1" + with_length(message[at:at + record_bytes])
                    for at in range(0, len(message), record_bytes))


def server_hello(random=bytes(32)):
    return b"\x16\3\3" + with_length(b"\2" + with_length(b"\3\3" + random + b"\0\x13\1\0", 3))


class Peer:
    def __init__(self, connection):
        self.socket, self.waiting = connection, b""

    def send(self, data):
        self.socket.sendall(data)
        return self

    def trickle(self, data):
        for at in range(len(data)):
            self.send(data[at:at + 1])
            time.sleep(0.001)
        return self

    def more(self):
        data = self.socket.recv(1 << 20)
        self.waiting += data
        return data

    def read(self, size):
        while len(self.waiting) < size:
            assert self.more(), self.waiting
        data, self.waiting = self.waiting[:size], self.waiting[size:]
        return data

    def until(self, mark):
        while mark not in self.waiting:
            assert self.more(), self.waiting
        return self.read(self.waiting.index(mark) + len(mark))

    def head(self):
        return self.until(b"\r\n\r\n").decode("latin-1")

    def chunk(self):
        return self.read(int(self.until(b"\r\n"), 16) + 2)[:-2]

    def chunks(self):
        return b"".join(iter(self.chunk, b""))

    def rest(self):
        while self.more():
            pass
        return self.read(len(self.waiting))

    def refusal(self):
        """The status and the text of a response that closes the connection."""
        return int(self.head().split()[1]), self.rest().decode()

    def is_silent(self):
        return not self.waiting and not select.select([self.socket], [], [], 0.1)[0]

    def close(self):
        if isinstance(self.socket, ssl.SSLSocket):
            self.socket.setblocking(False)
            try:
                self.socket.unwrap()
            except (ssl.SSLWantReadError, ssl.SSLEOFError):
                pass
        self.socket.close()
