"""The `exec` and `limits` sections."""

import shutil
from pathlib import Path

from harness.probe import OK
from harness.system import as_root, cgfence, make_file, make_folder, make_link, run
from harness.sandbox import make_policy


def test_exec_deny(sandbox, workspace):
    box = sandbox(policy={"exec": {"deny": ["/bin/false", "./tools"]}})
    shutil.copy("/bin/true", make_folder(workspace / "tools") / "mine")
    make_link(workspace / "alias", "/usr/bin/false")
    assert box.execute("/usr/bin/true") == box.read("/usr/bin/false") == OK
    assert [box.execute(path) for path in ("/usr/bin/false", "alias", "tools/mine")] == [
        "EACCES"] * 3
    assert box.attempt("rename", "tools/mine", "mine") == "EXDEV"
    assert box.attempt("rename", "tools/mine", "tools/ours") == OK
    assert box.denial(op="exec", target="/usr/bin/false")["rule"] == "exec.deny /bin/false"


def test_exec_allow(sandbox, workspace):
    allowed = ["/usr/bin/true", "/bin/sh", "./build", shutil.which("probe")]
    box = sandbox(policy={"exec": {"allow": allowed}})
    make_file(workspace / "build/script", "#!/bin/sh\n", mode=0o755)
    make_file(workspace / "build/other", "#!/bin/bash\n", mode=0o755)
    make_file(workspace / "script", "#!/bin/sh\n", mode=0o755)
    assert box.execute("/usr/bin/true") == box.execute("build/script") == OK
    assert [box.execute(path) for path in ("/usr/bin/false", "script", "build/other")] == [
        "EACCES"] * 3
    for program, status in (("/usr/bin/true", 0), ("/usr/bin/false", 1)):
        answer = cgfence("explain", "-p", box.policy_file, "exec", program, cwd=workspace)
        assert answer.returncode == status


def test_limits(sandbox):
    box = sandbox(policy={"limits": {"memory": "64M", "pids": 3, "cpus": 0.5}})
    assert (box.cgroup / "memory.max").read_text() == f"{64 << 20}\n"
    assert (box.cgroup / "cpu.max").read_text() == "50000 100000\n"
    assert [box.spawn() > 0 for _ in range(3)] == [True, True, False]
    make_policy({"limits": {"pids": 4}}, box.policy_file)
    cgfence("reload", check=True)
    assert (box.cgroup / "memory.max").read_text() == "max\n"
    assert [box.spawn() > 0 for _ in range(2)] == [True, False]


def test_a_memory_limit_ends_what_exceeds_it(workspace):
    def fill(size):
        return cgfence("run", "-p", make_policy({"limits": {"memory": "32M"}}), "--", "dd",
                       "if=/dev/zero", "of=/dev/null", f"bs={size}", "count=1", cwd=workspace)

    assert fill("8M").returncode == 0
    assert fill("64M").returncode == 128 + 9


def test_limits_never_loosen_those_of_the_caller(workspace, cleanup):
    leaf = Path("/sys/fs/cgroup/tight")
    as_root("sh", "-c", "echo +pids > /sys/fs/cgroup/cgroup.subtree_control")
    leaf.mkdir()
    cleanup.callback(leaf.rmdir)
    (leaf / "pids.max").write_text("40")
    policy = make_policy({"limits": {"memory": "1G", "pids": 100}})
    show = "cat /sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)/pids.max"
    answer = run("sh", "-c", f'echo $$ > {leaf}/cgroup.procs && exec "$@"', "sh", "setpriv",
                 "--reuid=dev", "--regid=dev", "--clear-groups", "env", "HOME=/home/dev",
                 "cgfence", "run", "-p", policy, "--", "sh", "-c", show,
                 user="root", cwd=workspace, check=True)
    assert answer.stdout == "40\n"
