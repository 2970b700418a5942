"""`cgfence run` behaves as the command itself would."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness.system import PATIENCE, cgfence, cgfence_json, make_file, run, spawn, wait_until

PIPE = subprocess.PIPE


def state_of(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return "Z"


@pytest.fixture
def confined(workspace):
    return lambda *words, **options: cgfence("run", *words, **{"cwd": workspace} | options)


@pytest.fixture
def start(workspace, cleanup):
    """Starts a script, which finds its own pid printed; returns `run` and that pid."""
    def begin(script, *flags, **options):
        process = spawn("cgfence", "run", *flags, "--", "sh", "-c", f"echo $$; {script}",
                        **{"cwd": workspace, "stdin": PIPE, "stdout": PIPE, "text": True} | options)
        cleanup.enter_context(process)
        cleanup.callback(process.kill)
        return process, int(process.stdout.readline())
    return begin


def test_streams_arguments_and_status_pass_through(confined):
    result = confined("-q", "sh", "-c", 'cat; echo "$1" >&2; exit 7', "-", "--help \udcff",
                      input="in")
    assert (result.returncode, result.stdout, result.stderr) == (7, "in", "--help \udcff\n")


def test_exit_statuses(confined, workspace):
    make_file(workspace / "closed/file", user="root").parent.chmod(0)
    assert confined("sh", "-c", "kill -TERM $$").returncode == 128 + signal.SIGTERM
    assert confined("./README").returncode == 126
    missing = confined("no-such\033program", env={"PATH": f"{workspace}/closed:/usr/local/bin"})
    assert missing.returncode == 127
    assert missing.stderr.endswith("\ncgfence: no-such\\x1bprogram: command not found\n")


def test_nothing_runs_unconfined(confined, workspace, daemon):
    leftovers = set(Path("/tmp").glob("cgfence-*"))
    assert confined("-p", "no-such-policy", "touch", "ran").returncode == 125
    assert confined("--name", "x" * 64, "touch", "ran").returncode == 125
    daemon.stop()
    result = confined("touch", "ran")
    assert result.returncode == 125 and "sudo cgfenced" in result.stderr
    assert not (workspace / "ran").exists()
    assert set(Path("/tmp").glob("cgfence-*")) == leftovers
    assert [cgfence(name).returncode for name in ("status", "doctor", "ps")] == [1, 1, 2]


def test_home_is_a_workspace_only_when_named(confined, home):
    for folder in (home, home.parent, "/"):
        result = confined("true", cwd=folder)
        assert result.returncode == 125 and f"--workspace {folder}" in result.stderr
    assert confined("--workspace", ".", "touch", "made", cwd=home).returncode == 0


def test_workspace_policy_counts_only_when_named(confined, workspace):
    make_file(workspace / ".cgfence.yaml", "version: 1\nfiles: {read: [~/elsewhere]}\n")
    unnamed = confined("cat", "../elsewhere/notes")
    assert unnamed.returncode == 1 and "cgfence trust" in unnamed.stderr
    named = confined("-p", "./.cgfence.yaml", "cat", "../elsewhere/notes")
    assert named.stdout == "another project\n" and "note" not in named.stderr


def test_descriptors(workspace):
    listing = "sh -c 'for n in 0 1 2 3 4 5 6 7; do test -e /proc/$$/fd/$n && echo $n >&5; done'"
    result = run("sh", "-c", f"cgfence run --keep-fd 5 {listing} 5>&1 4<README 7<README <&- 2>&-",
                 cwd=workspace)
    assert [fd for fd in result.stdout.split() if fd != "1"] == ["5"]


def test_signal_state_is_inherited_exactly(workspace):
    launcher = ("env", "--ignore-signal=CHLD,HUP,PIPE", "--block-signal=USR1,TERM")
    look = ("grep", "-E", "^(SigBlk|SigIgn|NoNewPrivs)", "/proc/self/status")
    direct = run(*launcher, *look, check=True).stdout
    inside = run(*launcher, "cgfence", "run", *look, check=True, cwd=workspace).stdout
    assert inside == direct.replace("NoNewPrivs:\t0", "NoNewPrivs:\t1") != direct


def test_signals_are_forwarded(start):
    process, _ = start('for s in HUP INT USR1; do trap "echo $s" $s; done; echo ready; '
                       "while :; do read -r line; done")
    assert process.stdout.readline() == "ready\n"
    for name in ("HUP", "INT", "USR1"):
        process.send_signal(signal.Signals["SIG" + name])
        assert process.stdout.readline() == name + "\n"
    process.terminate()
    assert process.wait(PATIENCE) == 128 + signal.SIGTERM


def test_supervisor_mirrors_stops(start):
    process, pid = start("read -r line; exit 3")
    for continued in (process.pid, pid):
        os.kill(pid, signal.SIGSTOP)
        wait_until(lambda: state_of(process.pid) == "T", "run to stop")
        os.kill(continued, signal.SIGCONT)
        wait_until(lambda: state_of(process.pid) == state_of(pid) == "S", "both to go on")
    process.stdin.close()
    assert process.wait(PATIENCE) == 3


def test_killing_run_ends_the_sandbox(start):
    process, pid = start("sleep 600 & echo $! $TMPDIR; wait")
    straggler, scratch = process.stdout.readline().split()
    process.kill()
    wait_until(lambda: state_of(pid) == state_of(straggler) == "Z", "the processes to end")
    wait_until(lambda: not os.path.lexists(scratch), "its temporary folder to go")


def test_leftovers_end_even_without_the_daemon(start, daemon):
    process, _ = start("setsid sleep 600 & echo $!; read -r line; exit 4")
    straggler = process.stdout.readline().strip()
    daemon.kill()
    process.stdin.close()
    assert process.wait(PATIENCE) == 4
    wait_until(lambda: state_of(straggler) == "Z", "the leftover to end")


def test_pipes_close_with_the_command(start):
    process, pid = start("exec sleep 600 <&- >&-")
    assert process.stdout.read() == ""
    with pytest.raises(BrokenPipeError):  # the two ends need not close at the same moment
        wait_until(lambda: not os.write(process.stdin.fileno(), b"x"), "the pipe to break", 10)
    assert state_of(pid) != "Z"


def test_scratch_is_removed_and_the_name_is_free_at_once(confined, workspace):
    script = 'cd "$TMPDIR" && mkdir -p a/b && ln -s "$OLDPWD" a/link && chmod 0 a/b a && pwd'
    result = confined("--name", "again", "sh", "-c", script, check=True)
    assert result.stdout.startswith("/tmp/cgfence-")
    assert result.stderr == "cgfence: again can edit ~/project (live) and can reach no network.\n"
    assert not os.path.lexists(result.stdout.strip())
    assert (workspace / "README").exists()
    assert "again" not in [sandbox["name"] for sandbox in cgfence_json("ps")]


def test_denials_are_told_once_and_escaped(confined, home):
    secret = make_file(home / "elsewhere/a\n\033[2Jb")
    script = 'exec 2>/dev/null; cat "$0" "$0" README; cat "$0"'
    result = confined("sh", "-c", script, secret)
    assert result.stdout == "readme\n"
    blocked = [line for line in result.stderr.splitlines() if "Blocked" in line]
    assert len(blocked) == 1 and "elsewhere/a\\x0a\\x1b[2Jb" in blocked[0]
    assert "--read" in result.stderr and "\033" not in result.stderr
    assert confined("--quiet", "sh", "-c", script, secret).stderr == ""


def test_denials_are_told_across_a_restart(box, daemon, home):
    daemon.kill()
    assert box.read(home / "elsewhere/notes") == "EACCES"
    daemon.start()
    wait_until(lambda: "elsewhere/notes" in box.stderr(), "the notice")


@pytest.mark.parametrize("trouble", ["closed", "stalled"])
def test_broken_stderr_does_not_matter(workspace, trouble):
    make_file(workspace / ".cgfence.yaml", "version: 1\n")
    reader, writer = os.pipe()
    if trouble == "closed":
        os.close(reader)
    else:
        os.write(writer, bytes(65536))
    result = cgfence("run", "sh", "-c", "cat .env 2>&-; exit 9", stderr=writer, cwd=workspace)
    os.close(writer)
    if trouble == "stalled":
        os.close(reader)
    assert result.returncode == 9


def test_audit_reports_and_lets_through(confined):
    result = confined("--audit", "cat", "../elsewhere/notes")
    assert result.stdout == "another project\n"
    assert "audit mode" in result.stderr and "elsewhere/notes" in result.stderr
