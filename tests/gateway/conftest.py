"""Fixtures for the gateway on loopback. Servers are on 127.0.0.1, sandboxes on 127.0.0.2 up."""

import json
import os
import socket
import ssl
import subprocess
import time
from contextlib import ExitStack

import pytest
from descriptions import description
from harness.web import Site
from peers import HOST, PATIENCE, Peer, free_port

NAMES = [HOST, "other.example", "localhost"]


class Box:
    """One sandbox, whose connections go to one port. It may be inside another."""

    def __init__(self, gateway, number, port, parent=None):
        self.gateway, self.port = gateway, port
        self.address = f"127.0.0.{2 + number}"
        self.handle, self.upper = 2 * number + 1, 2 * number + 2
        self.parent = parent.handle if parent else 0
        self.outermost = parent.outermost if parent else self.upper
        self.held_layers, self.held_secrets = [], []
        self.tell("end")
        self.announce()
        self.authority = gateway.folder / f"authority-{number}.pem"
        self.authority.write_text(self.tell("listen", address=self.address, port=port))

    def tell(self, op, **members):
        return self.gateway.tell(op, handle=self.handle, **members)

    def announce(self):
        """Each has a parent for its second layer, which is in audit mode while there is none."""
        own, *others = self.held_layers or [{"rules": []}]
        upper = next((layer for layer in others if "ceiling" not in layer), {"audit": True})
        ceilings = [layer for layer in others if "ceiling" in layer]
        for handle, parent, layer, distance in ((self.upper, self.parent, upper, 1),
                                                (self.handle, self.upper, own, 0)):
            secrets = [each for each in self.held_secrets if each.get("distance", 0) == distance]
            described = description(layer, secrets, [] if parent else ceilings)
            assert self.gateway.tell("sandbox", handle=handle, parent=parent, seed=f"{handle:064x}",
                                     outermost=self.outermost, **described) == 0

    def layers(self, *layers):
        self.held_layers = layers
        self.announce()

    def secrets(self, *secrets):
        """Returns how many the gateway has taken."""
        self.held_secrets = secrets
        self.announce()
        return self.tell("secrets")

    def allow(self, *rules, **options):
        rules = [{"host": rule} if isinstance(rule, str) else rule for rule in rules]
        self.layers({"rules": rules, **options})

    def connect(self):
        raw = socket.create_connection((self.address, self.port), PATIENCE)
        raw.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return Peer(self.gateway.cleanup.enter_context(raw))

    def connect_tls(self, name=HOST, protocols=()):
        context = ssl.create_default_context(cafile=self.authority)
        context.set_alpn_protocols(protocols)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        context.options &= ~ssl.OP_IGNORE_UNEXPECTED_EOF
        secure = context.wrap_socket(self.connect().socket, server_hostname=name,
                                     suppress_ragged_eofs=False)
        return Peer(self.gateway.cleanup.enter_context(secure))

    def curl(self, url, *options, trust=None):
        scheme, _, name, path = url.split("/", 3)
        return subprocess.run(
            ["curl", "-q", "-sS", "--noproxy", "*", "--path-as-is", "-m", str(PATIENCE),
             "--cacert", trust or self.authority, "--connect-to", f"::{self.address}:",
             *options, f"{scheme}//{name}:{self.port}/{path}"], capture_output=True, text=True)

    def await_connections(self, count, kind="connections"):
        deadline = time.monotonic() + PATIENCE
        while self.tell(kind) != count:
            assert time.monotonic() < deadline
            time.sleep(0.02)


class Gateway:
    def __init__(self, process, folder, cleanup):
        self.process, self.folder, self.cleanup = process, folder, cleanup

    def tell(self, op, **members):
        print(json.dumps({"op": op, **members}), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())[0]

    def configure(self, **settings):
        assert self.tell("settings", **settings) is None

    def box(self, port, *rules, number=0, parent=None, **options):
        box = Box(self, number, port, parent)
        box.allow(*rules, **options)
        return box

    def reports(self):
        return [json.loads(line) for line in (self.folder / "denials").read_text().splitlines()]

    def denials(self):
        return [report for report in self.reports() if "unreachable" not in report]

    def unreachable(self):
        return [report["unreachable"] for report in self.reports() if "unreachable" in report]

    def denial(self):
        denial, = self.denials()
        return denial


class Origin:
    """A server whose part the test plays."""

    def __init__(self, cleanup, site):
        self.cleanup = cleanup
        self.socket = cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.port = self.socket.getsockname()[1]
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(site.certificate, site.folder / "site.key")

    def accept(self, patience=PATIENCE):
        self.socket.settimeout(patience)
        raw = self.cleanup.enter_context(self.socket.accept()[0])
        raw.settimeout(PATIENCE)
        raw.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return Peer(raw)

    def accept_tls(self):
        secure = self.context.wrap_socket(self.accept().socket, server_side=True)
        return Peer(self.cleanup.enter_context(secure))

    def was_reached(self):
        try:
            return bool(self.accept(0.02))
        except TimeoutError:
            return False


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """It takes only a curve that clients do not guess, so each is asked for a second hello."""
    with ExitStack() as stack:
        yield Site(stack, tmp_path_factory.mktemp("site"), NAMES, "127.0.0.1", free_port(),
                   free_port(), curves="prime256v1")


@pytest.fixture
def origin(cleanup, site):
    return Origin(cleanup, site)


@pytest.fixture
def gateway(tmp_path, cleanup, site):
    """It must end well, which under the sanitizers means without a leak."""
    with subprocess.Popen([os.environ["GATEWAY_DRIVER"], tmp_path / "denials"], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        gateway = Gateway(process, tmp_path, cleanup)
        gateway.configure(ca_file=str(site.certificate))
        yield gateway
        process.stdin.close()
        try:
            assert process.wait(PATIENCE) == 0
        finally:
            process.kill()
