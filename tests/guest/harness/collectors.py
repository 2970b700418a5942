"""Real collectors on loopback, each with a folder of its own. They can be stopped and started."""

import gzip
import json
import os
import signal
import socket
import subprocess
import urllib.parse
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from .daemon import request
from .names import SETTINGS, replaced
from .system import PATIENCE, wait_until
from .web import make_certificate

# Each would forge a line, a field or a terminal sequence in some output that did not escape it.
AWKWARD_NAMES = [
    "new\nline\r\n<84>1 - forged cgfence - denial - {}",
    'quote" \\ ] \' {"seq":1}',
    "\x1b[2J\x1b]0;title\x07\x9b",
    "x\nPRIORITY=0\nMESSAGE=forged",
    "caf\u00e9 \u202e \U0001f600 %s %n $host",
]

RSYSLOG = """
global(workDirectory="{folder}" defaultNetstreamDriverCAFile="{folder}/site.pem"
       defaultNetstreamDriverCertFile="{folder}/site.pem"
       defaultNetstreamDriverKeyFile="{folder}/site.key" {options})
{module}
input(type="{input}" address="127.0.0.1" port="{port}" ruleset="seen")
template(name="fields" type="list" option.jsonf="on") {{
    property(outname="version" name="protocol-version" format="jsonf")
    property(outname="priority" name="pri-text" format="jsonf")
    property(outname="time" name="timereported" dateFormat="rfc3339" format="jsonf")
    property(outname="host" name="hostname" format="jsonf")
    property(outname="app" name="app-name" format="jsonf")
    property(outname="id" name="msgid" format="jsonf")
    property(outname="text" name="msg" format="jsonf")
}}
ruleset(name="seen") {{ action(type="omfile" file="{folder}/seen" template="fields") }}
"""
RSYSLOG_MODULES = {
    "udp": 'module(load="imudp")',
    "tcp": 'module(load="imtcp")',
    "tls": 'module(load="imtcp" streamDriver.name="ossl" streamDriver.mode="1"'
           ' streamDriver.authMode="x509/certvalid")',
}

NGINX = """
daemon off;
master_process off;
pid {folder}/nginx.pid;
events {{ }}
http {{
    log_format seen escape=json '{{"status":$status,"path":"$request_uri","bytes":$request_length,'
        '"type":"$content_type","encoding":"$http_content_encoding",'
        '"authorization":"$http_authorization","body":"$request_body_file"}}';
    access_log off;
    client_body_temp_path {folder}/bodies;
    fastcgi_temp_path {folder}/tmp;
    proxy_temp_path {folder}/tmp;
    scgi_temp_path {folder}/tmp;
    uwsgi_temp_path {folder}/tmp;
    server {{
        listen 127.0.0.1:{port} ssl http2;
        ssl_certificate {folder}/site.pem;
        ssl_certificate_key {folder}/site.key;
        ssl_client_certificate {folder}/site.pem;
        ssl_verify_client on;
        access_log {folder}/seen seen;
        client_body_in_file_only on;
        {options}
        location / {{ proxy_pass http://127.0.0.1:{inner}; }}
    }}
    server {{
        listen 127.0.0.1:{inner};
        return 200 "{{}}";
    }}
}}
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_bound(port, protocol="tcp"):
    """Asks the kernel, so that the server sees no stray client."""
    return f" 0100007F:{port:04X} 00000000:0000 " in Path(f"/proc/net/{protocol}").read_text()


def fetch(port, path):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://127.0.0.1:{port}{path}", timeout=PATIENCE) as answer:
        return answer.read().decode()


def scrape(port):
    """Each series, as written, with its value."""
    lines = (line.rpartition(" ") for line in fetch(port, "/metrics").splitlines())
    return {series: int(value) for series, _, value in lines if not series.startswith("#")}


def json_lines(path):
    text = path.read_bytes() if path.exists() else b""
    return [json.loads(line) for line in text.split(b"\n")[:-1]]


@contextmanager
def monitoring(daemon, **settings):
    """Gives a running daemon these settings for a while, by SIGHUP."""
    def reload():
        daemon.process.send_signal(signal.SIGHUP)
        # The first answer may overtake the signal.
        assert request("status")["ok"] and request("status")["ok"]
        wait_until(lambda: not daemon.helpers("cgfence-settings"), "the settings to be read")
        assert request("status")["ok"]

    try:
        with replaced(SETTINGS, json.dumps(settings)):
            reload()
            yield
    finally:
        if daemon.running:
            reload()


class Collector:
    protocol = "tcp"

    def __init__(self, cleanup, folder):
        self.folder, self.port, self.process = folder, free_port(), None
        folder.mkdir(parents=True)
        cleanup.callback(self.stop)

    def launch(self, *command):
        with open(self.folder / "output", "ab") as output:
            self.process = subprocess.Popen(
                command, env={"PATH": f"{os.environ['PATH']}:/usr/sbin"}, stdin=subprocess.DEVNULL,
                stdout=output, stderr=output)
        wait_until(lambda: self.process.poll() is not None or self.ready(), command[0])
        assert self.process.poll() is None, (self.folder / "output").read_text()

    def ready(self):
        return is_bound(self.port, self.protocol)

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def identity(self):
        """A sink's settings. The one certificate is the server's, the client's and its own CA."""
        return {"ca_file": f"{self.folder}/site.pem", "cert_file": f"{self.folder}/site.pem",
                "key_file": f"{self.folder}/site.key"}


class Rsyslog(Collector):
    def __init__(self, cleanup, folder, scheme, options=""):
        super().__init__(cleanup, folder)
        self.protocol = "udp" if scheme == "udp" else "tcp"
        self.sink = {"type": "syslog", "url": f"{scheme}://127.0.0.1:{self.port}"}
        if scheme == "tls":
            self.sink |= {"url": f"tls://localhost:{self.port}", **self.identity()}
        make_certificate(folder, ["localhost"])
        (folder / "conf").write_text(RSYSLOG.format(
            folder=folder, port=self.port, module=RSYSLOG_MODULES[scheme],
            input=f"im{self.protocol}", options=options))
        self.start()

    def start(self):
        self.launch("rsyslogd", "-n", "-iNONE", "-f", self.folder / "conf")

    def messages(self):
        return json_lines(self.folder / "seen")

    def records(self):
        return [json.loads(message["text"]) for message in self.messages()]


def otlp_records(body):
    return [record for resource in body["resourceLogs"] for scope in resource["scopeLogs"]
            for record in scope["logRecords"]]


class Nginx(Collector):
    """Takes any POST from a client with the certificate, and keeps its body."""

    def __init__(self, cleanup, folder, kind="webhook", options=""):
        super().__init__(cleanup, folder)
        self.sink = {"type": kind, "url": f"https://localhost:{self.port}", **self.identity()}
        make_certificate(folder, ["localhost"])
        (folder / "conf").write_text(NGINX.format(folder=folder, port=self.port, inner=free_port(),
                                                  options=options))
        self.start()

    def start(self):
        self.launch("nginx", "-e", "stderr", "-c", self.folder / "conf")

    def requests(self):
        return json_lines(self.folder / "seen")

    def bodies(self):
        return [(gzip.decompress if each["encoding"] == "gzip" else bytes)(
            Path(each["body"]).read_bytes()) for each in self.requests() if each["status"] == 200]

    def records(self):
        batches = map(json.loads, self.bodies())
        if self.sink["type"] == "webhook":
            return [record for batch in batches for record in batch]
        return [json.loads(record["body"]["stringValue"])
                for batch in batches for record in otlp_records(batch)]


class Journald(Collector):
    """Takes the machine's own socket, so it is for guests only."""

    sink = {"type": "journald"}
    socket = Path("/run/systemd/journal/socket")

    def start(self):
        self.socket.unlink(missing_ok=True)
        if not Path("/etc/machine-id").exists() or not Path("/etc/machine-id").read_text():
            Path("/etc/machine-id").write_text(f"{os.urandom(16).hex()}\n")
        self.launch("/lib/systemd/systemd-journald")

    def ready(self):
        return self.socket.exists()

    def entries(self, *matches):
        listing = subprocess.run(["journalctl", "--all", "--output=json", "-t", "cgfence",
                                  *matches], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        return [json.loads(line) for line in listing.stdout.splitlines()]


class Prometheus(Collector):
    def __init__(self, cleanup, folder, ports, rules):
        super().__init__(cleanup, folder)
        targets = [{"targets": [f"127.0.0.1:{port}" for port in ports]}]
        (folder / "conf").write_text(json.dumps({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [str(rules)],
            "scrape_configs": [{"job_name": "cgfence", "static_configs": targets}]}))
        self.launch("prometheus", f"--config.file={folder}/conf",
                    f"--storage.tsdb.path={folder}/db",
                    f"--web.listen-address=127.0.0.1:{self.port}")

    def ready(self):
        try:
            return super().ready() and fetch(self.port, "/-/ready")
        except OSError:
            return False

    def query(self, expression):
        """Pairs of labels and a value."""
        answer = fetch(self.port, "/api/v1/query?" + urllib.parse.urlencode({"query": expression}))
        return [(series["metric"], float(series["value"][1]))
                for series in json.loads(answer)["data"]["result"]]
