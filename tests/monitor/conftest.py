"""Fixtures for the log, the sinks and the metrics, without the kernel."""

import gzip
import itertools
import json
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from machine import Machine


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def make(cleanup, tmp_path):
    """make(Kind, ...) starts a Machine or a collector, in a new folder."""
    serial = itertools.count()
    return lambda kind, *arguments, **options: kind(cleanup, tmp_path / str(next(serial)),
                                                    *arguments, **options)


@pytest.fixture
def machine(make):
    """machine(*sinks, **settings). The sinks are named s0, s1, ..."""
    return lambda *sinks, **settings: make(Machine, *sinks, **settings)


@pytest.fixture
def scripted(cleanup):
    """scripted(answer) gives a URL. answer(body) returns a status, headers and an object or bytes.

    It may return None to hang up. With `lines`, the body is a list of what each line holds.
    """
    def start(answer, lines=False):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                body = gzip.decompress(body) if self.headers["Content-Encoding"] else body
                start.paths.add(self.path)
                outcome = answer([*map(json.loads, body.splitlines())] if lines
                                 else json.loads(body))
                if not outcome:
                    return
                status, headers, reply = outcome
                self.send_response(status)
                for header in headers.items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(reply if isinstance(reply, bytes) else json.dumps(reply).encode())

            def log_message(self, *_):
                pass

        server = cleanup.enter_context(HTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        cleanup.callback(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}"
    start.paths = set()
    return start
