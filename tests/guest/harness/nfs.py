"""The kernel's NFS server, on loopback."""

from contextlib import ExitStack, contextmanager
from pathlib import Path

from .system import as_root, make_file, make_folder, spawn, wait_until

STATE, CONTROL, TCP = Path("/var/lib/nfs"), Path("/proc/fs/nfsd"), Path("/proc/net/tcp")


@contextmanager
def exported(folder):
    """Serves FOLDER/export as /export with version 4, and by its whole path with version 3."""
    as_root("modprobe", "-a", "nfsd", "nfsv3", "nfsv4")
    if not (CONTROL / "threads").exists():
        as_root("mount", "-t", "nfsd", "nfsd", CONTROL)
    for path in folder / "export", STATE / "v4recovery", Path("/run/rpcbind"):
        make_folder(path, "root")
    make_file(STATE / "etab", "", "root")
    as_root("exportfs", "-i", "-o", "rw,fsid=0,no_root_squash,no_subtree_check,async",
            f"127.0.0.1:{folder}")
    with ExitStack() as stack:
        for command, port in [(["/usr/sbin/rpcbind", "-f"], 111),
                              (["/usr/sbin/rpc.mountd", "--foreground", "--port", 20048], 20048)]:
            stack.callback(stack.enter_context(spawn(*command, user="root")).terminate)
            wait_until(lambda: f":{port:04X} 00000000:0000 0A" in TCP.read_text(), command[0])
        as_root("rpc.nfsd", "--grace-time", 10, "--lease-time", 10, 2)
        stack.callback(as_root, "rpc.nfsd", 0)
        yield folder / "export"
