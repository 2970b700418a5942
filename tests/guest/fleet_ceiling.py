"""The ceiling, over everything that could get past it. `make test-ceiling` runs these."""

import json
import os
import signal
from contextlib import suppress
from pathlib import Path

import pytest

from harness.daemon import GATEWAY, request
from harness.fleet import CEILING
from harness.names import NXDOMAIN, ask, fetch, name_server
from harness.network import LISTED, THIS_HOST, UNLISTED, connect, on_remote_host, serve
from harness.probe import OK
from harness.sandbox import make_policy
from harness.system import (as_root, cgfence, cgfence_json, home_of, make_file, make_folder,
                            make_link, wait_until)
from harness.web import Site

NO_NOTES = {"files": {"deny": ["~/elsewhere/notes"]}}
SYSTEM = ["/usr", "/etc", "/proc", "/sys", "/bin", "/lib", "/lib64"]
MODES = pytest.mark.parametrize("audit", [False, True], ids=["enforce", "audit"])


@MODES
def test_allow_lists_bound_files(admin, sandbox, home, audit):
    shown, kept = make_file(home / "shown/file"), home / "elsewhere/notes"
    admin.ceiling({"files": {"read": [*SYSTEM, "~/shown"],
                             "write": ["${workspace}", "${tmp}", "/dev"]}})
    box = sandbox(*(["--audit"] if audit else ["--write", shown.parent, "--write", kept.parent]))
    assert box.read(shown) == box.write("README") == box.create("new") == OK
    assert box.write(shown) == box.read(kept) == box.create(kept.parent / "new") == "EACCES"
    assert box.attempt("rename", "README", shown.parent / "README") == "EACCES"
    assert box.denial(op="write", target=shown)["rule"] == "ceiling: files.write"
    denial = box.denial(op="read", target=kept)
    assert (denial["rule"], denial["verdict"]) == ("ceiling: files.read", "denied")
    assert audit or f"the ceiling forbids writing {kept.parent}" in box.stderr()


@MODES
def test_restrictions_hold_whatever_the_flags(admin, sandbox, home, workspace, audit):
    key, other = make_file(home / "elsewhere/deep/a.key"), home / "elsewhere/notes"
    make_file(home / "elsewhere/Makefile")
    admin.ceiling({"files": {"deny": ["**/*.key"], "hide": ["~/.ssh"], "protect": ["Makefile"]},
                   "exec": {"deny": ["/usr/bin/false"]}})
    box = sandbox("--without", "~/.ssh", "--read", home / ".ssh", "--write", home / "elsewhere",
                  *["--audit"] * audit)
    assert box.read(home / ".ssh/id_ed25519") == "ENOENT"
    assert box.read(key) == box.create("b.key") == box.create("Makefile") == "EACCES"
    assert box.write(home / "elsewhere/Makefile") == box.execute("/usr/bin/false") == "EACCES"
    assert box.attempt("rename", key, key.with_name("plain")) == "EACCES"
    assert box.attempt("link", key, workspace / "plain") == "EACCES"
    assert box.write(other) == box.create("b.txt") == box.execute("/usr/bin/true") == OK


def test_home_is_the_owner_s_whatever_the_environment_says(admin, sandbox, home):
    theirs = make_file(home_of("other") / "elsewhere/notes", user="other")
    notes = home / "elsewhere/notes"
    admin.ceiling(NO_NOTES)
    box = sandbox("--read", notes, "--read", theirs, env={"HOME": str(make_folder(home / "fake"))})
    assert [box.read(notes), box.read(theirs)] == ["EACCES", OK]


def test_a_user_s_symlink_narrows_and_never_widens(admin, sandbox, home):
    notes, token = home / "elsewhere/notes", make_file(home / "dotfiles/token")
    plain = make_file(home / "dotfiles/plain")
    make_link(home / "shown", home / "elsewhere")
    make_link(home / ".token", token)
    admin.ceiling({"files": {"read": [*SYSTEM, "/dev", "${workspace}", "~/shown", "~/dotfiles"],
                             "deny": ["~/.token"]}})
    box = sandbox("--read", notes, "--read", token.parent)
    assert [box.read(path) for path in (notes, token, plain)] == ["EACCES", "EACCES", OK]


def test_a_grant_stays_under_it(admin, box, home):
    folder = home / "elsewhere"
    makefile, plain = make_file(folder / "Makefile"), make_file(folder / "plain")
    admin.ceiling({"files": {"deny": ["~/elsewhere/notes"], "protect": ["Makefile"]},
                   "network": {"deny": ["paste.test"]}})
    cgfence("allow", box.name, "--write", folder, check=True)
    assert [box.write(path) for path in (plain, folder / "notes", makefile)] == [
        OK, "EACCES", "EACCES"]
    assert "the ceiling forbids reaching" in cgfence("allow", box.name, "--host",
                                                     "paste.test").stderr
    cgfence("allow", box.name, "--host", "other.test", check=True)


def test_relative_restrictions_hold_in_folders_that_a_policy_grants(admin, sandbox, home):
    folders = [home / name for name in ("elsewhere", "each/one", "all")]
    files = [make_file(folder / name) for folder in folders for name in ("plain", "Makefile")]
    admin.ceiling({"files": {"protect": ["Makefile"]}})
    box = sandbox(policy={"files": {"write": ["~/elsewhere", "~/each/*", "~/all/*"]}})
    assert [box.write(path) for path in files] == [OK, "EACCES"] * len(folders)


def test_relative_restrictions_spare_devices_and_the_temporary_folder(admin, shell):
    admin.ceiling({"files": {"protect": ["."]}})
    assert shell("! touch README; touch $TMPDIR/a; echo >/dev/null; echo fine") == "fine\n"


def test_a_failed_update_leaves_it_as_it_was(admin, sandbox, home):
    notes = home / "elsewhere/notes"
    admin.ceiling({"files": {"deny": ["notes", *(f"*.{number}" for number in range(50))]}})
    box = sandbox("--read", notes.parent)
    record = next(Path("/run/cgfence/sandboxes").glob(f"{cgfence_json('ps')[0]['id']}*"))
    before = json.loads(record.read_text())
    rule = next(rule for rule in before["policy"]["paths"] if rule["kind"] == "write")
    wider = [rule | {"pattern": pattern, "origin": "--write"}
             for pattern in (str(notes.parent), *(f"/srv/{number}" for number in range(50)))]
    policy = before["policy"] | {"paths": before["policy"]["paths"] + wider}
    assert "so many folders" in request("update", name=box.name, policy=policy)["error"]
    assert json.loads(record.read_text())["ceilings"] == before["ceilings"]
    cgfence("allow", box.name, "--read", "/srv", check=True)
    assert box.read(notes) == OK


def test_nested_and_attached_sandboxes_are_under_it(admin, shell, cgroup, outsider, home):
    notes = home / "elsewhere/notes"
    probe = cgroup.add(outsider)
    cgroup.attach("--read", notes.parent)
    assert probe.read(notes) == OK
    admin.ceiling(NO_NOTES)
    assert probe.read(notes) == "EACCES"
    plain = make_file(notes.with_name("plain"), "plain\n")
    assert shell(f"cgfence run --audit -- cat {notes} {plain} || true", "--audit") == "plain\n"


@MODES
def test_names_and_their_ports(admin, sandbox, servers, cleanup, audit):
    dns = cleanup.enter_context(name_server({"db.test": [LISTED], "other.test": [UNLISTED]}))
    for place in (LISTED, 5432), (LISTED, 22), (UNLISTED, 5432):
        servers.remote(place)
    box = sandbox(*(["--audit"] if audit else ["--host", "*.test:*"]))
    for network in ({"allow": ["db.test:5432"]}, {"deny": ["other.test", "db.test:22"]}):
        admin.ceiling({"network": network})
        assert ask(box, "other.test").code == NXDOMAIN and not dns.was_asked("other.test")
        assert ask(box, "db.test").records == [LISTED]
        assert [connect(box, (LISTED, port)) for port in (5432, 22)] == [OK, "EACCES"]
    assert {"ceiling: network.allow", "ceiling: deny other.test", "ceiling: deny db.test:22"} == {
        denial["rule"] for denial in box.finish() if denial["verdict"] == "denied"}


@MODES
def test_requests_are_limited_too(admin, sandbox, shell, cleanup, events, audit):
    folder = Path(f"/run/ceiling-site-{audit}")
    cleanup.enter_context(name_server({"code.test": [LISTED]}))
    site = Site(cleanup, folder, ["code.test"], LISTED, prefix=("ip", "netns", "exec", "remote"))
    admin.ceiling({"network": {"allow": [{"host": "code.test", "paths": ["/acme/**"]}]}})
    flags = ["--audit"] if audit else ["--host", "code.test"]
    output = shell("curl -sS http://code.test/acme/a http://code.test/b https://code.test/c",
                   *flags, env=dict.fromkeys(("SSL_CERT_FILE", "CURL_CA_BUNDLE"),
                                             site.certificate)).splitlines()
    assert output[0] == "code.test GET /acme/a" and len(site.log().splitlines()) == 1
    assert "the ceiling allows only these paths" in output[1] and "Blocked" in output[2]
    denial = events.wait_for(op="http", verdict="denied")
    assert denial["rule"] == "ceiling: allow code.test" and "administrator" in denial["hint"]
    box = sandbox(*flags)
    ask(box, "code.test")
    assert fetch(box, (LISTED, 80), "code.test") == [403]


@MODES
def test_sockets_and_listening(admin, sandbox, servers, home, audit):
    open_one, shut_one = (str(home / name) for name in ("open.sock", "shut.sock"))
    for path in open_one, shut_one:
        servers.local(path)
        os.chmod(path, 0o777)
    admin.ceiling({"network": {"sockets": [open_one], "listen": [8080]}})
    box = sandbox("--audit") if audit else sandbox(
        policy={"network": {"sockets": [open_one, shut_one], "listen": [8080, 8081]}})
    assert [connect(box, path) for path in (open_one, shut_one)] == [OK, "EACCES"]

    def is_reached(port):
        serve(box, ("0.0.0.0", port))
        client = servers.socket(2, 1, remote=True)
        client.settimeout(2)
        with on_remote_host():
            return client.connect_ex((THIS_HOST, port)) == 0

    assert is_reached(8080) and not is_reached(8081)
    assert box.denial(op="listen", verdict="denied")["rule"] == "ceiling: network.listen"


def test_limits_are_the_tighter_of_both(admin, sandbox):
    admin.ceiling({"limits": {"pids": 50, "memory": "1G"}})
    box = sandbox(policy={"limits": {"pids": 100, "memory": "512M"}})
    assert [(box.cgroup / name).read_text() for name in ("pids.max", "memory.max")] == [
        "50\n", f"{512 << 20}\n"]
    admin.ceiling(None)
    assert (box.cgroup / "pids.max").read_text() == "100\n"


def test_sighup_applies_it_and_a_restart_keeps_it(admin, sandbox, daemon, home, events):
    notes = home / "elsewhere/notes"
    box = sandbox("--read", notes)
    admin.write(CEILING, NO_NOTES)
    assert box.read(notes) == OK
    daemon.process.send_signal(signal.SIGHUP)
    assert events.wait_for(type="reload", sandbox=box.name)["ceilings"] == [str(CEILING)]
    assert box.read(notes) == "EACCES"
    daemon.kill()
    admin.write(CEILING, "version: 1\nfiles: {dney: []}\n")
    daemon.start()
    cgfence("reload", check=True)
    assert box.read(notes) == sandbox("--read", notes).read(notes) == "EACCES"
    daemon.kill()
    admin.write(CEILING, None)
    daemon.start()
    wait_until(lambda: box.read(notes) == OK, "the ceiling to be lifted")


def test_a_bad_ceiling_is_never_ignored(admin, sandbox, workspace, home, events):
    refusal = admin.ceiling("version: 1\nfiles: {dney: []}\n", check=False)
    assert refusal.returncode == 1 and f"{CEILING}:2:9" in refusal.stderr
    assert f"{CEILING}:2:9" in events.wait_for(type="health", healthy=False)["message"]
    start = cgfence("run", "--", "true", cwd=workspace)
    assert start.returncode == 125 and "mends the ceiling" in start.stderr
    assert cgfence("status").returncode == 1
    assert f"{CEILING}:2:9" in cgfence("doctor").stdout

    admin.write(CEILING, NO_NOTES)
    notes = home / "elsewhere/notes"
    box = sandbox("--read", notes)
    assert admin.ceiling("", check=False).returncode == 1
    assert box.read(notes) == "EACCES" and box.read("README") == OK
    status = cgfence("status", check=True).stdout
    assert f"Ceiling: {CEILING}" in status and "Warning: the ceiling is refused" in status


def test_a_link_to_nowhere_is_a_lost_ceiling(admin, sandbox, home):
    notes = home / "elsewhere/notes"
    admin.ceiling(NO_NOTES)
    CEILING.unlink()
    CEILING.symlink_to("gone")
    assert "cannot read" in admin.reload(check=False).stderr
    box = sandbox("--read", notes)
    assert box.read(notes) == "EACCES"
    admin.ceiling(None)
    assert box.read(notes) == OK


def test_one_that_cannot_follow_is_allowed_nothing(admin, cgroup, outsider, workspace, events):
    probe = cgroup.add(outsider)
    as_root("cgfence", "attach", cgroup.path, "--name", cgroup.name, "--user", "other",
            "--workspace", workspace)
    passwd = Path("/etc/passwd")
    before = passwd.read_text()
    try:
        passwd.write_text(before.replace(":/home/other:", "::"))
        admin.ceiling(NO_NOTES, check=False)
    finally:
        passwd.write_text(before)
    assert "no home" in events.wait_for(type="health", sandbox=cgroup.name)["message"]
    assert probe.read("README") == "EACCES"
    admin.reload()
    assert probe.read("README") == OK


def test_explain_and_show_know_it(admin, sandbox, workspace, home):
    notes = home / "elsewhere/notes"
    admin.ceiling(NO_NOTES | {"network": {"deny": ["paste.test"]}})
    policy = make_policy({"files": {"read": ["~/elsewhere"]}, "network": {"allow": ["*.test"]}})
    box = sandbox("-p", policy, "--audit")
    for source in ("-p", policy, "--audit"), ("--sandbox", box.name):
        answers = [json.loads(cgfence("explain", "--json", *source, *question,
                                      cwd=workspace).stdout)
                   for question in (("read", notes), ("resolve", "paste.test"),
                                    ("read", notes.parent))]
        assert [(answer["verdict"], answer["rule"]) for answer in answers] == [
            ("denied", "ceiling: deny ~/elsewhere/notes"), ("denied", "ceiling: deny paste.test"),
            ("allowed", "read ~/elsewhere")]
    assert cgfence_json("show", box.name)[0]["ceilings"] == [str(CEILING)]
    assert str(CEILING) in cgfence("show", box.name, check=True).stdout


def test_a_copy_has_the_ceiling_of_its_original(admin, shell, workspace):
    admin.ceiling({"files": {"write": ["~/project", "${tmp}", "/dev"],
                             "deny": ["~/project/src/main.c"]}})
    assert shell("echo more >>README; cat README; ! cat src/main.c", "--copy") == "readme\nmore\n"
    assert (workspace / "README").read_text() == "readme\n"


def test_status_is_unhealthy_while_a_user_s_gateway_is_down(daemon, sandbox):
    sandbox("--host", "db.test")
    assert request("status")["problems"] == []

    def is_reported():
        for pid in daemon.helpers(GATEWAY):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        answer = cgfence("status", "--json")
        status = json.loads(answer.stdout)
        assert answer.returncode == (1 if status["problems"] else 0)
        return not status["gateway"] and any("gateway" in each for each in status["problems"])

    wait_until(is_reported, "status to notice")
    wait_until(lambda: cgfence("status").returncode == 0, "the gateway to be back")
    assert request("status")["gateway"]
