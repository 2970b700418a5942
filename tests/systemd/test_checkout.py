"""The main job, from the installed package: a user works on a clone of this project."""

import re
from pathlib import Path

from harness.network import LISTED, UNLISTED, Servers, arrived
from harness.system import as_root, make_file, run

from machine import PREPARED, SLOW, logged_in

CLONE = Path("/home/dev/clone")
OBJECT = "build/release/userspace/lib/base/strlist.o"
WORK = f"""
set -e
git switch -qc work
echo '/* Changed in a sandbox. */' >>userspace/lib/base/strlist.c
make -s {OBJECT} >&2
git commit -qam 'Add a comment'
echo hello >/dev/tcp/{LISTED}/2222
"""
# Each forbidden act, and the target that its denial names.
FORBIDDEN = {
    "cat ~/.ssh/id_ed25519": "/home/dev/.ssh/id_ed25519",
    "cat ~/elsewhere/notes": "/home/dev/elsewhere/notes",
    "cat .env": f"{CLONE}/.env",
    "echo later >>~/.bashrc": "/home/dev/.bashrc",
    "echo later >.git/hooks/pre-commit": f"{CLONE}/.git/hooks/pre-commit",
    f"echo hello >/dev/tcp/{UNLISTED}/2222": f"{UNLISTED}:2222",
}


def git(*arguments):
    return run("git", "-C", CLONE, *arguments, check=True, timeout=SLOW).stdout


def test_the_package_is_the_only_cgfence_and_fits_this_release(standing_login):
    assert logged_in("sh", "-c", "command -v cgfence").stdout == "/usr/bin/cgfence\n"
    assert as_root("dpkg-query", "--search", "/usr/bin/cgfence") == "cgfence: /usr/bin/cgfence\n"
    release = re.search(r'VERSION_ID="(\d+)"', Path("/etc/os-release").read_text())[1]
    assert (PREPARED / "built-on").read_text() == f"{release}\n"


def test_work_goes_through_and_the_rest_is_denied(workspace, cleanup, events):
    run("git", "clone", "--quiet", PREPARED / "project.bundle", CLONE, check=True, timeout=SLOW)
    for secret in ("/home/dev/.ssh/id_ed25519", "/home/dev/.bashrc", CLONE / ".env"):
        make_file(secret, "# secret\n")
    listed, unlisted = (Servers(cleanup).remote((host, 2222)) for host in (LISTED, UNLISTED))
    script = WORK + "".join(f"if {act}; then exit 3; fi\n" for act in FORBIDDEN)

    result = logged_in("env", "-C", CLONE, "cgfence", "run", "--name", "main-job",
                       "--host", f"{LISTED}:2222", "--", "bash", "-c", script)
    assert result.returncode == 0 and result.stdout == "", result.stderr
    assert git("log", "-1", "--format=%s", "--name-only", "work").split("\n") == [
        "Add a comment", "", "userspace/lib/base/strlist.c", ""]
    assert (CLONE / OBJECT).read_bytes().startswith(b"\x7fELF")
    assert arrived(listed) and not arrived(unlisted)
    assert Path("/home/dev/.bashrc").read_text() == "# secret\n"
    assert not (CLONE / ".git/hooks/pre-commit").exists()
    for target in FORBIDDEN.values():
        events.wait_for(type="denial", sandbox="main-job", target=target, verdict="denied")
    assert ".ssh/id_ed25519" in logged_in("cgfence", "events", "--sandbox", "main-job").stdout
