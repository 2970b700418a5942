"""What the gateway carries, under its seccomp filter. tests/gateway/ has the corners."""

import json
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness.names import RESOLV_CONF, name_server, replaced, settings
from harness.network import LISTED, UNLISTED
from harness.sandbox import make_policy
from harness.system import cgfence
from harness.web import Site

FOLDER = Path("/run/traffic-site")
NOT_THE_POLICY = "The cause is the network or the server, not the sandbox's policy."


@pytest.fixture(scope="module", autouse=True)
def site():
    with ExitStack() as stack:
        stack.enter_context(name_server({"site.test": [LISTED], "down.test": [UNLISTED]}))
        stack.callback(shutil.rmtree, FOLDER)
        yield Site(stack, FOLDER, ["site.test"], LISTED, prefix=("ip", "netns", "exec", "remote"))


def test_http_2_with_rules_and_a_secret(daemon, site, workspace, cleanup):
    cleanup.enter_context(settings(daemon, f"ca_file: {site.certificate}"))
    policy = make_policy({"network": {"allow": [{"host": "site.test", "paths": ["/echo"]}]},
                          "secrets": [{"env": "API_TOKEN", "hosts": ["site.test"]}]})
    script = """echo "$API_TOKEN"; head -c4 "${JAVA_TOOL_OPTIONS#*trustStore=}" | od -An -tx1
        curl -sS --cacert "$CGFENCE_CA_FILE" -w '%{http_version} %{num_connects}\\n' \\
            -H "Authorization: $API_TOKEN" https://site.test/echo https://site.test/other"""
    result = cgfence("run", "-p", policy, "--", "sh", "-c", script, cwd=workspace,
                     env={"API_TOKEN": "the-real-value-0123456789abcdef"})
    stand_in, java_store, echo, first, refusal, second = result.stdout.splitlines()
    assert (echo, first, second) == (f"you sent {stand_in}", "2 1", "2 0")
    assert "allows only these paths" in refusal and java_store == " fe ed fe ed"
    assert "/echo the-real-value" in site.log() and "/other" not in site.log()


def test_a_shell_s_proxy_is_left_outside(workspace):
    result = cgfence("run", "--host", "site.test", "--", "curl", "-sS", "-X", "QUERY",
                     "http://site.test/", cwd=workspace, env={"http_proxy": f"{LISTED}:3128"})
    assert result.stdout == "site.test QUERY /\n", result.stderr
    assert "does not get http_proxy" in result.stderr and ":3128" not in result.stderr


def test_the_developer_and_the_model_learn_of_an_unreachable_server(workspace, events):
    script = """curl -s -o /dev/null http://site.test/; cgfence hook claude </dev/null
        curl -s -k https://down.test/; cgfence hook claude </dev/null; cgfence why"""
    result = cgfence("run", "--host", "site.test", "--host", "down.test", "--", "sh", "-c", script,
                     cwd=workspace)
    event = events.wait_for(type="unreachable", target="down.test:443", op="connect", comm="curl")
    assert event["message"].endswith(f"Connection refused. {NOT_THE_POLICY}")
    hook, why = result.stdout.split("\n", 1)
    told = json.loads(hook)["hookSpecificOutput"]["additionalContext"]
    assert event["message"] in told and "do not retry" not in told
    assert event["message"] in why and event["message"] in result.stderr
    assert events.wait_for(type="stop", sandbox_id=event["sandbox_id"])["denials"] == 0


def test_name_servers_that_are_down(workspace, events):
    with replaced(RESOLV_CONF, f"nameserver {UNLISTED}\n"):
        cgfence("run", "--host", "site.test", "--", "getent", "ahostsv4", "site.test",
                cwd=workspace)
    assert NOT_THE_POLICY in events.wait_for(type="unreachable", op="resolve")["message"]
