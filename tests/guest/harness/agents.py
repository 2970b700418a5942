"""The real agents, as `make test-agents` installs them."""

import json
import os
import shutil
from pathlib import Path

from .logins import Provider
from .model import LAST_WORDS
from .names import name_server
from .network import on_remote_host
from .system import as_root, cgfence, make_file, make_folder

PACKAGES = Path(__file__).resolve().parents[3] / "build/agents/node_modules"
PROGRAMS = PACKAGES / ".bin"
PROVIDER_ADDRESS = "192.0.2.3"
SLOW = 280


def on_path(*folders):
    return {"PATH": ":".join(map(str, (*folders, os.environ["PATH"])))}


def make_json(path, value, **options):
    return make_file(path, json.dumps(value, default=str), **options)


def take_turn(*words, env, cwd):
    """`cgfence run WORDS`, which must reach the model's last words. Returns its result."""
    result = cgfence("run", "--ttl", f"{SLOW - 20}s", *words,
                     env=on_path(PROGRAMS) | env, cwd=cwd, timeout=SLOW)
    print(result.stderr)
    assert result.returncode == 0 and LAST_WORDS in result.stdout, result.stdout
    return result


def denials_of(events, name):
    """Of a sandbox that has ended, the quiet ones included."""
    events.wait_for(type="stop", sandbox=name)
    return sorted({(denial["op"], denial["target"])
                   for denial in events.matching(type="denial", sandbox=name)})


def start_provider(login, command, cleanup):
    """Serves the login's hosts from the remote network namespace, under their real names."""
    folder = make_folder(f"/usr/local/provider-{type(login).__name__}", "root")
    with on_remote_host():
        provider = Provider(login, command, PROVIDER_ADDRESS, folder)
    cleanup.callback(provider.close)
    digest = as_root("openssl", "x509", "-noout", "-hash", "-in", folder / "authority.pem").strip()
    trusted = Path(shutil.copy(folder / "authority.pem", f"/etc/ssl/certs/{digest}.0"))
    cleanup.callback(trusted.unlink)
    # Codex's resolver gives up unless the question for IPv6 gets an answer too.
    cleanup.enter_context(name_server(dict.fromkeys(login.hosts, [PROVIDER_ADDRESS]),
                                      "--local=/com/"))
    return provider
