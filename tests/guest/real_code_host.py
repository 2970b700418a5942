"""The real gh and git under `code-host`, against a mock. `make test-presets` runs these."""

import base64
import json
import os
import shutil
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from harness.names import name_server
from harness.network import LISTED, on_remote_host
from harness.packages import COMMIT, PACKAGES, outside
from harness.system import as_root, cgfence, make_file
from harness.web import Site

TOKEN = "real-token-0123456789abcdefghij"
NAMES = ("github.com", "api.github.com", "code.test")
REPOSITORY = {"id": "R1", "name": "app", "owner": {"login": "acme"}, "viewerPermission": "WRITE",
              "defaultBranchRef": {"name": "trunk"}, "pullRequests": {"nodes": []}}
DATA = {"repository": REPOSITORY, "repo_000": REPOSITORY, "viewer": {"login": "dev"},
        "createPullRequest": {"pullRequest": {"url": "https://github.com/acme/app/pull/1"}}}
LOGINS = "|".join(base64.b64encode(f"{user}:{TOKEN}".encode()).decode().replace("+", r"\+")
                  for user in ("x-access-token", "dev"))
LOCATIONS = f"""
    if ($http_authorization !~ "^(token {TOKEN}|Basic ({LOGINS}))$") {{ return 401; }}
    add_header WWW-Authenticate Basic always;
    location = /graphql {{ gzip off; proxy_pass http://127.0.0.1:8000; }}"""


class Graphql(BaseHTTPRequestHandler):
    queries = []

    def do_POST(self):
        query = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["query"]
        self.queries.append(query)
        body = json.dumps({"data": {key: DATA[key] for key in DATA
                                    if any(key + mark in query for mark in "(:{ ")}}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def site():
    folder = Path("/run/code-host")
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, folder)
        stack.enter_context(name_server(dict.fromkeys(NAMES, [LISTED])))
        with on_remote_host():
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 8000), Graphql))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        stack.callback(server.shutdown)
        site = Site(stack, folder, NAMES, LISTED, prefix=("ip", "netns", "exec", "remote"),
                    more=LOCATIONS)
        digest = as_root("openssl", "x509", "-noout", "-hash", "-in", site.certificate).strip()
        trusted = Path(shutil.copy(site.certificate, f"/etc/ssl/certs/{digest}.0"))
        stack.callback(trusted.unlink)
        site.settings = {"SSL_CERT_FILE": trusted, "GIT_SSL_CAINFO": trusted,
                         "PATH": f"{PACKAGES}/gh/bin:{os.environ['PATH']}"}
        yield site


def publish(site, workspace, host, name):
    """Its default branch is trunk, whatever the checkout believes."""
    site.make_repository(name)
    site.git(name, "symbolic-ref", "HEAD", "refs/heads/trunk")
    outside(f"""git add README; {COMMIT}; git push -q https://dev:{TOKEN}@{host}/{name} HEAD:trunk
                git remote add origin https://{host}/{name}""", workspace, site.settings)


def test_gh_pushes_a_branch_and_opens_a_pull_request_and_no_more(site, shell, workspace, home):
    make_file(home / ".config/gh/hosts.yml", f"github.com:\n  user: dev\n  oauth_token: {TOKEN}\n"
              f"  users:\n    dev:\n      oauth_token: {TOKEN}\n")
    make_file(home / ".config/gh/config.yml", 'version: "1"\n')
    publish(site, workspace, "github.com", "acme/app.git")
    output = shell(f"""
        git fetch -q; git switch -qc fix; {COMMIT} --allow-empty; git push -qu origin fix
        gh pr create --title Fix --body Text
        gh api repos/acme/app/issues
        refused() {{ ! "$@" 2>&1; }}
        refused git push origin fix:trunk
        refused git ls-remote https://github.com/acme/other.git
        refused gh api repos/acme/other
        refused gh api -X PUT repos/acme/app/pulls/1/merge
        refused gh api graphql -f 'query=mutation {{ mergePullRequest(input: {{}}) {{ a }} }}'
        gh auth token; env""", "-p", "code-host", env=site.settings)
    assert "https://github.com/acme/app/pull/1\napi.github.com GET /repos/acme/app/issues" in output
    assert "but not to refs/heads/trunk" in output and TOKEN not in output
    assert site.refs("acme/app.git") == ["refs/heads/fix", "refs/heads/trunk"]
    assert "other" not in site.log() and "merge" not in site.log()
    assert not any("mergePullRequest" in query for query in Graphql.queries)


def test_another_host_gets_its_own_login_from_gits_helper(site, workspace, home):
    make_file(home / ".gitconfig", "[credential]\nhelper = store\n")
    publish(site, workspace, "code.test", "group/team/app.git")
    stored = make_file(home / ".git-credentials", f"https://dev:{TOKEN}@code.test\n")
    settings = site.settings | {"GH_ENTERPRISE_TOKEN": "for-another-host-0123456789"}

    def push(*flags):
        return cgfence("run", "-p", "code-host", *flags, "--", "git", "push", "origin", "HEAD:fix",
                       cwd=workspace, env=settings, timeout=180)

    assert "allows no push there" in push("--without", "push").stderr
    assert push().returncode == 0 and "refs/heads/fix" in site.refs("group/team/app.git")
    assert "for-another-host" not in site.log() and TOKEN in stored.read_text()
