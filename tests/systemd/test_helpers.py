"""The programs that the daemon starts do their work under the hardened unit."""

import shutil
from pathlib import Path
from subprocess import DEVNULL, PIPE

from harness.admin import Admin
from harness.collectors import Nginx, Rsyslog, scrape
from harness.fleet import CEILING
from harness.names import SETTINGS, name_server
from harness.network import LISTED
from harness.probe import OK
from harness.system import make_file, spawn, wait_until
from harness.web import Site

from machine import UNIT, journal, logged_in, processes_of, systemctl


def test_the_gateway(workspace, cleanup):
    cleanup.enter_context(name_server({"site.test": [LISTED], "rival.test": [LISTED]}))
    site = Site(cleanup, Path("/run/site"), ["site.test"], LISTED,
                prefix=("ip", "netns", "exec", "remote"))
    make_file(workspace / "site.pem", site.certificate.read_text())
    result = logged_in("cgfence", "run", "--host", "site.test", "--", "curl", "-sS", "--cacert",
                       "site.pem", "https://site.test/a", "https://rival.test/b")
    assert result.stdout == "site.test GET /a\n" and "Could not resolve" in result.stderr


def test_the_ceiling_the_sinks_and_the_metrics(sandbox, workspace, cleanup):
    admin = Admin(None)
    cleanup.callback(admin.reload)
    cleanup.callback(SETTINGS.unlink)
    cleanup.callback(CEILING.unlink)
    collectors = Rsyslog(cleanup, Path("/run/syslog"), "tls"), Nginx(cleanup, Path("/run/webhook"))
    admin.write(SETTINGS, {"metrics": True,
                           "sinks": [{"type": "journald"}, *(each.sink for each in collectors)]})
    admin.write(CEILING, {"files": {"deny": ["~/project/src"]}, "limits": {"pids": 50}})
    systemctl("reload", UNIT)
    box = sandbox("--audit")
    assert (box.read("src/main.c"), box.read(".env")) == ("EACCES", OK)
    assert (box.cgroup / "pids.max").read_text() == "50\n"
    denial = box.denial(target=workspace / "src/main.c")
    assert denial["rule"].startswith("ceiling: ")
    wait_until(lambda: denial in journal(), "journald")
    for collector in collectors:
        wait_until(lambda: denial in collector.records(), collector.sink["type"])
    assert scrape(9464)["cgfence_enforcing"] == 1
    assert ("cgfence-metrics", "_cgfence-monitor") in processes_of(UNIT)


def test_the_notice_reaches_a_terminal(workspace, cleanup):
    admin = Admin(None)
    cleanup.callback(admin.reload)
    cleanup.callback(SETTINGS.unlink)
    admin.settings({"require": ["agent"]})
    shutil.copy("/bin/true", workspace / "agent")
    screen = make_file(workspace / "screen")
    with spawn("script", "--flush", "--command", "./agent; read _", screen, cwd=workspace,
               stdin=PIPE, stdout=DEVNULL):
        wait_until(lambda: "Start it with: cgfence run -- " in screen.read_text(), "the notice")
