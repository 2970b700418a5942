"""Running things inside a sandbox of dev's that is already there."""

import subprocess

from .sandbox import Sandbox
from .system import spawn


def entering(parent):
    """What root puts before a command, to run it in the parent as dev."""
    return ("sh", "-c", f'echo $$ > {parent.cgroup}/cgroup.procs && exec "$@"', "sh",
            "setpriv", "--reuid=dev", "--regid=dev", "--clear-groups",
            "env", "HOME=/home/dev", "USER=dev", "LOGNAME=dev")


def start_child(cleanup, parent, workspace, *flags, **options):
    """A probe in a nested sandbox."""
    child = Sandbox("--quiet", *flags, through=(*entering(parent), f"TMPDIR={workspace}"),
                    user="root", cwd=workspace, **options)
    cleanup.callback(child.close)
    return child


def spawn_inside(cleanup, parent, workspace, *command):
    """With a low priority, so that it delays others by the work that it causes, not its own."""
    process = spawn(*entering(parent), f"TMPDIR={workspace}", "nice", "-n", "19", *command,
                    user="root", cwd=workspace, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                    text=True)
    cleanup.enter_context(process)
    cleanup.callback(process.kill)
    return process
