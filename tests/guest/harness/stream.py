"""An HTTPS response that never ends, as a model's does, and a confined client that reads it."""

import re
import select
import socket
import ssl
import subprocess
import threading
import time
from contextlib import suppress

from .network import LISTED
from .system import as_root, make_folder, spawn, wait_until
from .web import make_certificate

HOST = "api.test"
TICK_SECONDS = 0.1


class StreamServer:
    """On the remote host. Each line that it sends is the port from which it was called."""

    def __init__(self, cleanup, servers, folder):
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(make_certificate(make_folder(folder), [HOST]), folder / "site.key")
        self.listener = servers.remote((LISTED, 443))
        self.ended = threading.Event()
        thread = threading.Thread(target=self.accept_all, daemon=True)
        thread.start()
        cleanup.callback(thread.join)
        cleanup.callback(self.ended.set)

    def accept_all(self):
        while not self.ended.is_set():
            if select.select([self.listener], [], [], TICK_SECONDS)[0]:
                threading.Thread(target=self.serve, args=self.listener.accept(),
                                 daemon=True).start()

    def serve(self, plain, caller):
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(OSError), self.tls.wrap_socket(plain, server_side=True) as client:
            client.recv(4096)
            client.sendall(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n")
            while not self.ended.wait(TICK_SECONDS):
                client.sendall(b"%d\n" % caller[1])


class Stream:
    def __init__(self, cleanup, workspace, user):
        self.process = spawn("cgfence", "run", "--quiet", "--host", HOST, "--", "curl", "-sSkN",
                             f"https://{HOST}/", user=user, cwd=workspace, stdout=subprocess.PIPE)
        cleanup.callback(self.close)
        self.times, self.port = [], None
        threading.Thread(target=self.read_all, daemon=True).start()
        self.wait_for_line()

    def read_all(self):
        with self.process.stdout as lines:
            for line in lines:
                self.port = int(line)
                self.times.append(time.monotonic())

    def wait_for_line(self):
        seen = len(self.times)
        wait_until(lambda: len(self.times) > seen or self.process.poll() is not None, "the stream")
        assert self.process.poll() is None, "the stream was cut"

    def longest_gap(self, since):
        self.wait_for_line()
        times = [since] + [each for each in self.times if each > since]
        return max(later - earlier for earlier, later in zip(times, times[1:]))

    def carrier(self):
        """The pid of the process that is connected to the server."""
        line = as_root("ss", "-Htnp", "dst", f"{LISTED}:443", "sport", "=", f":{self.port}")
        return int(re.search(r"pid=(\d+)", line)[1])

    def close(self):
        self.process.terminate()
        self.process.wait(60)
