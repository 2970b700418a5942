"""The sandboxes that are compared. Each gives the words that put a command in it."""

import re
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from .scene import AS_USER, CGROUP, CHECKOUT, REMOTE, Command, Failure, Scene, call, running
from .scene import SITE, wait_until

SYSTEM = ("/usr", "/bin", "/lib", "/lib64", "/etc", "/proc", "/sys")
PROFILE = "cgfence-bench"
CONNECT_PORT = 2222


def proven(scene: Scene, wrapper: Command) -> Command:
    """A peer that refuses nothing would be cheap for the wrong reason."""
    verdicts = scene.as_user(*wrapper, "sh", "-c",
                             'for f in /etc/passwd ~/secret; do cat $f >/dev/null; echo $?; done')
    if verdicts.split() != ["0", "1"]:
        raise Failure(f"{wrapper[0]} does not confine")
    return wrapper


def landlock(scene: Scene) -> Command:
    return proven(scene, ["landlocked", *SYSTEM, scene.programs, "--write", scene.workspace,
                          scene.home / "tmp", "/dev", "--"])


def bubblewrap(scene: Scene, network: str = "--share-net") -> Command:
    mounts = [("--ro-bind-try", folder) for folder in SYSTEM[:-2]]
    mounts += [("--ro-bind", str(scene.programs)), ("--bind", str(scene.workspace)),
               ("--bind", str(scene.home / "tmp"))]
    return proven(scene, ["bwrap", "--unshare-all", *network.split(), "--proc", "/proc", "--dev",
                          "/dev", *(word for how, path in mounts for word in (how, path, path))])


@contextmanager
def apparmor(scene: Scene) -> Iterator[Command]:
    rules = [f"{folder}/{{,**}} rmix," for folder in (*SYSTEM, scene.programs)]
    rules += [f"{folder}/{{,**}} rwlkmix," for folder in (scene.workspace, scene.home / "tmp")]
    rules += ["/dev/** rw,", "network,", "signal,"]
    profile = "\n".join([f"profile {PROFILE} {{", *rules, "}"])
    call("apparmor_parser", "--replace", "--skip-cache", text=profile)
    try:
        yield proven(scene, ["aa-exec", "--profile", PROFILE, "--"])
    finally:
        call("apparmor_parser", "--remove", text=profile)


@contextmanager
def empty_programs() -> Iterator[Command]:
    """One on each hook that cgfence uses."""
    sources = "".join(path.read_text() for path in CHECKOUT.glob("bpf/*/*.bpf.c"))
    hooks = sorted(set(re.findall(r'^SEC\("lsm/(\w+)"\)', sources, re.M)))
    with subprocess.Popen(["empty-hooks", *hooks], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as holder:
        if not holder.stdout or not int(holder.stdout.readline() or 0):
            raise Failure("the kernel took no empty program")
        yield []


@contextmanager
def daemon() -> Iterator[int]:
    with running("cgfenced") as pid:
        wait_until(lambda: any(Path("/run/cgfence", name).exists()
                               for name in ("control.sock", "failure")), "cgfenced to start")
        call("cgfence", "status")
        yield pid


@contextmanager
def ceiling() -> Iterator[None]:
    path = Path("/etc/cgfence/ceiling.yaml")
    path.write_text("version: 1\nfiles: {hide: [~/.ssh, ~/.aws], deny: ['**/*.kdbx']}\n"
                    f"network: {{allow: [{SITE}]}}\n")
    call("cgfence", "reload")
    yield
    path.unlink()
    call("cgfence", "reload")


def cgfence(scene: Scene, *options: str | Path) -> Command:
    return proven(scene, ["cgfence", "run", "--quiet", "--read", scene.programs, "--host",
                          f"{REMOTE}:{CONNECT_PORT}", *options, "--"])


def write_large_policy(path: Path, rules: int) -> Path:
    """Rules of every kind in the workspace, one in a hundred of them a pattern."""
    kinds: dict[str, list[str]] = {"read": [], "write": [], "protect": [], "deny": [], "hide": []}
    for number in range(rules):
        folder = f"lib/part{number % 97}/module{number // 97}"
        kinds[list(kinds)[number % 5]].append(
            f"{folder}/*.key{number}" if number % 100 == 3 else f"{folder}/item{number}.txt")
    path.write_text("version: 1\nfiles:\n" + "".join(
        f"  {kind}:\n" + "".join(f'    - "{rule}"\n' for rule in listed)
        for kind, listed in kinds.items()))
    return path


def count_sandboxes() -> int:
    return len(list(Path("/run/cgfence/sandboxes").glob("*.json")))


def start_idlers(scene: Scene, stack: ExitStack, count: int) -> None:
    """Sandboxes under `base`, with a sleeping process each."""
    wait_until(lambda: not count_sandboxes(), "earlier sandboxes to end")
    for wanted in range(1, count + 1):
        stack.enter_context(running(*AS_USER, "cgfence", "run", "--quiet", "--", "sleep",
                                    "infinity", folder=scene.workspace))
        wait_until(lambda: count_sandboxes() >= wanted, f"sandbox {wanted} to start")


def attach_empty_cgroups(scene: Scene, count: int) -> None:
    """Sandboxes that only fill the maps. A policy with no rules makes them quick to start."""
    policy = scene.home / "nothing.yaml"
    policy.write_text("version: 1\nextends: []\n")
    for number in range(count_sandboxes(), count):
        (CGROUP / f"filler{number}").mkdir()
        call("cgfence", "attach", CGROUP / f"filler{number}", "-p", policy, "--name",
             f"filler{number}", "--workspace", scene.workspace)
