"""The real engines and their clients under `-p docker`. `make test-containers` runs these."""

import os
import signal
import socket
import sys
import threading
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from harness import engines
from harness.agents import PACKAGES as AGENTS, make_json
from harness.model import LAST_WORDS, Model
from harness.names import name_server, server
from harness.network import LISTED, UNLISTED, on_remote_host
from harness.packages import PACKAGES
from harness.sandbox import make_policy
from harness.system import as_root, cgfence, cgfence_json, make_file, spawn, wait_until

TOOLS = PACKAGES / "containers"
REGISTRY = engines.REGISTRIES[0]
# `refused WORDS COMMAND...` must fail, and say those words.
PRELUDE = """
    refused() {
        words=$1; shift
        if said=$("$@" 2>&1 </dev/null); then echo "not refused: $*" >&2; return 1; fi
        case $said in *"$words"*) ;; *) echo "$*: $said" >&2; return 1 ;; esac
    }
"""
pytestmark = pytest.mark.timeout(900)


@pytest.fixture(scope="module", params=engines.available())
def engine(request):
    with ExitStack() as stack:
        yield getattr(engines, f"start_{request.param}")(stack)


class Page(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"a page\n")

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def sites():
    """Two web servers on the remote host, which containers reach through the engine's NAT."""
    names = {"listed.test": [LISTED], "unlisted.test": [UNLISTED], "registry.test": [LISTED]}
    with ExitStack() as stack:
        stack.enter_context(name_server(names))
        for port in 80, 7000:
            with on_remote_host():
                site = stack.enter_context(ThreadingHTTPServer(("0.0.0.0", port), Page))
            threading.Thread(target=site.serve_forever, daemon=True).start()
            stack.callback(site.shutdown)
        yield


@pytest.fixture
def inside(engine, shell):
    """inside(script, *flags) runs it in the sandbox `job`, and returns its output."""
    def start(script, *flags, path=""):
        variables = engine.variables | {"PATH": path + os.environ["PATH"]}
        return shell(PRELUDE + script, "--name", "job", "-p", "docker", *flags, env=variables,
                     timeout=800)
    return start


def await_clean_up(engine):
    label = "label=cgfence.sandbox"
    wait_until(lambda: not engine.outside("ps", "-aq", "--filter", label) and
               not engine.outside("network", "ls", "-q", "--filter", label), "the clean-up", 200)


def test_run_exec_logs_and_cp(inside, engine, workspace):
    output = inside("""
        echo piped | docker run -i --rm -u app box cat
        docker run -d --name kept box sh -c 'echo logged; sleep 900' >/dev/null
        docker exec kept id -u
        docker exec -t -u app kept tty
        docker logs kept
        docker cp README kept:/tmp/copy; docker cp kept:/tmp/copy back
        docker restart -t 0 kept >/dev/null; docker exec kept cat /tmp/copy
        docker ps --format '{{.Names}}'
        status=0; docker run box sh -c 'exit 7' || status=$?; echo $status
    """)
    assert output.split() == ["piped", "0", "/dev/pts/0", "logged", "readme", "kept", "7"]
    assert (workspace / "back").read_text() == "readme\n"
    await_clean_up(engine)


def test_the_policy_holds_in_the_workspace_for_root_too(inside, workspace, events):
    output = inside("""
        docker run -d --name work -v $PWD:/w -v /w/cache -v data:/data -w /w box \\
            sleep 900 >/dev/null
        docker exec work sh -ec 'cat README; echo made > new; echo x > cache/x
            mkdir -p /data/db; chown app /data/db; su app -c "id -un; echo x > /data/db/x"
            cp /bin/busybox /tmp/own; chmod u+s /tmp/own
            for act in "cat .env" "touch .git/hooks/pre-commit" "chmod u+s new" "mknod disk b 8 0"
            do $act 2>/dev/null && echo "$act" passed; done; true'
        docker cp work:/w/README back; docker cp README work:/w/src/copy
        refused "" docker cp work:/w/.env secret
        refused denied docker cp README work:/w/.git/hooks/post-commit
    """)
    assert output.split() == ["readme", "app"]
    assert (workspace / "new").exists() and (workspace / "src/copy").exists()
    assert (workspace / "back").read_text() == "readme\n" and not (workspace / "secret").exists()
    for name in ".env", ".git/hooks/pre-commit", "new":
        assert events.wait_for(type="denial", sandbox="job", container="work",
                               target=workspace / name)
    assert "In container job.work" in cgfence("events", "--sandbox", "job", check=True).stdout


def test_hosts_by_name_and_siblings_by_theirs(inside, sites, events, cleanup):
    outsider = cleanup.enter_context(socket.create_server(("0.0.0.0", 7001)))
    output = inside(f"""
        docker run -d --name web box httpd -f -h /etc >/dev/null
        docker run --rm --name client box sh -c '
            get() {{ timeout 30 wget -qO- "$@" 2>/dev/null || echo no; }}
            get listed.test; get listed.test:7000; get web/group | head -1
            get unlisted.test; get {UNLISTED}; get --header "Host: unlisted.test" {LISTED}
            nc -w 20 $(ip route | awk "/default/ {{print \\$3}}") 7001 </dev/null || echo no'
    """, "--host", "listed.test", "--host", "listed.test:7000")
    assert output.splitlines() == ["a page", "a page", "root:x:0:", "no", "no", "no", "no"]
    assert events.wait_for(type="denial", sandbox="job", container="client", op="resolve",
                           target="unlisted.test")
    assert not events.matching(type="denial", target="web.dns.podman")
    outsider.setblocking(False)
    with pytest.raises(BlockingIOError):
        outsider.accept()


def test_what_the_filter_refuses(inside, engine, home, events):
    engine.outside("create", "--name", "theirs", "box")
    engine.outside("volume", "create", "theirs")
    try:
        output = inside(f"""
            for flag in --privileged --cap-add=SYS_ADMIN --device=/dev/null --pid=host --ipc=host \\
                --network=host --userns=host --uts=host --runtime=other --cgroup-parent=/ \\
                --security-opt=seccomp=unconfined --log-driver=syslog --volumes-from=theirs \\
                -v/:/x -v/etc:/x:ro -v$HOME:/x -v{home}/elsewhere:/x \\
                -v$PWD/.env:/x -v$PWD/link:/x \\
                -vtheirs:/x -p192.0.2.1:80:80 --mount=type=volume,dst=/x,volume-opt=device=/
            do ln -sfn / link; refused 'cgfence: Blocked' docker create $flag box; done
            refused 'cgfence: Blocked' docker volume create -o o=bind -o device=/ -o type=none mine
            refused 'cgfence: Blocked' docker network create --subnet 192.0.2.0/24 mine
            refused 'cgfence: Blocked' docker rmi box
            refused 'No such container' docker start theirs
            docker ps -aq; docker volume ls -q | grep -x theirs || true
            docker create -v /etc/passwd:/x --cap-drop ALL --restart always box | wc -l
        """)
    finally:
        engine.outside("rm", "theirs")
        engine.outside("volume", "rm", "theirs")
    assert output == "1\n"
    events.wait_for(type="stop", sandbox="job")
    denials = events.matching(type="denial", sandbox="job", op="container")
    assert sum(denial["count"] for denial in denials) >= 26
    assert any("Privileged" in denial["message"] for denial in denials)


def test_a_link_that_replaces_a_source_stops_the_start(inside, workspace):
    output = inside("""
        mkdir swapped kept; echo kept > kept/shadow
        docker create --name fine -v $PWD/kept:/x box cat /x/shadow >/dev/null
        docker create --name swap -v $PWD/swapped:/x box cat /x/shadow >/dev/null
        rmdir swapped; ln -s /etc swapped
        refused 'A link may have replaced it' docker start -a swap
        docker start -a fine
        ln -s .git/hooks/planted point
        refused '' docker run --rm -v $PWD:/w --tmpfs /w/point box true
    """)
    assert output == "kept\n" and not (workspace / ".git/hooks/planted").exists()


def test_a_container_takes_no_descriptor_from_its_sandbox(inside, events):
    inside(f"""
        docker run -d --name taker -v $PWD:/w -v /usr/local/bin/take-descriptor:/take box \\
            /take /w/socket >/dev/null
        until test -S socket; do sleep 1; done
        {sys.executable} -Sc 'import os, socket
client = socket.socket(socket.AF_UNIX); client.connect("socket")
for fd in os.pipe()[0], os.open("/etc", os.O_PATH): socket.send_fds(client, [b"x"], [fd])'
        docker wait taker; docker logs taker | xargs | grep -x 'taken refused'
    """)
    assert events.wait_for(type="denial", sandbox="job", container="taker", op="privilege")


def test_published_ports_are_on_loopback_and_open_while_it_runs(inside):
    output = inside("""
        docker run -d --name web -p 80 -p 8099:81 box httpd -f -h /etc >/dev/null
        place=$(docker port web 80); echo ${place%:*}
        docker port web 81 | grep -Eo '^(0.0.0.0)?:8099$'
        curl -sS --retry 9 --retry-all-errors http://$place/group | grep root
        docker kill web >/dev/null
        while cgfence show | grep -q localhost:${place#*:}; do sleep 1; done
    """, "--listen", "8099")
    assert output.replace("0.0.0.0", "").split() == ["127.0.0.1", ":8099", "root:x:0:"]


def test_build_steps_are_held_and_names_kept_apart(inside, engine, sites, workspace, events):
    make_file(workspace / "app/Dockerfile", """ARG BASE=box
FROM $BASE AS first
RUN wget -qO /page listed.test && \\
    ! wget -qO /other unlisted.test
FROM box
COPY --from=first /page /
COPY . /src
RUN mkdir /made && chown app /made
CMD cat /page; ls -A /src
""")
    before = engine.outside("inspect", "--format", "{{.Id}}", "box")
    output = inside("""
        docker build -t box app >&2; docker run --rm box
        build() { printf 'FROM box\\n%s\\n' "$1" | docker build -; }
        refused 'may fetch from any host' build 'ADD http://unlisted.test/ /x'
        refused 'no plain rule allows its registry' build 'COPY --from=unlisted.test/x / /'
        refused BuildKit env DOCKER_BUILDKIT=1 docker build app
        docker rmi box >&2
    """, "--host", "listed.test")
    assert output.split() == ["a", "page", "Dockerfile"]
    assert engine.outside("inspect", "--format", "{{.Id}}", "box") == before
    denial = events.wait_for(type="denial", op="resolve", target="unlisted.test")
    assert (denial["sandbox"], denial["container"]) == ("job", "build")


def test_pulls_and_pushes_are_held_to_the_hosts(inside, engine, sites, home, cleanup):
    settings = make_json(home / "registry.yml", {
        "version": "0.1", "storage": {"inmemory": {}}, "http": {"addr": f"{LISTED}:5000"}})
    cleanup.enter_context(server((LISTED, 5000), "docker-registry", "serve", settings))
    name = f"{REGISTRY}/team/box:1"
    inside(f"""docker tag box {name}
        refused 'To allow it: --host {REGISTRY}' docker push {name}
        refused 'To allow it: --host {REGISTRY}' docker pull {name}
        refused registry-1.docker.io docker pull alpine""")
    output = inside(f"""docker push {name} >&2; docker rmi {name} >&2
        docker run --rm {name} echo pulled""", "--host", REGISTRY)
    engine.outside("rmi", name)
    assert output == "pulled\n"


@pytest.mark.parametrize("compose", [f"{TOOLS}/bin/docker-compose", "/usr/bin/docker-compose"],
                         ids=["current", "debian"])
def test_compose_with_service_names(compose, inside, engine, workspace):
    (workspace / ".env").unlink()
    make_file(workspace / "web/Dockerfile", "FROM box\nCMD httpd -f -h /site\n")
    make_json(workspace / "docker-compose.yml", {"volumes": {"data": {}}, "services": {
        "web": {"build": "web", "restart": "unless-stopped", "ports": ["80"],
                "volumes": [".:/site:ro", "data:/data"]},
        "test": {"image": "box", "depends_on": ["web"], "command": "wget -qO- web/README"}}})
    output = inside(f"{compose} run -T --rm test; {compose} down -v -t 0 --rmi local >&2",
                    "--read", TOOLS, path=f"{TOOLS}/bin:")
    assert output.splitlines()[-1] == "readme"
    await_clean_up(engine)


def test_testcontainers(inside, workspace):
    make_file(workspace / "test.js", """
        const { GenericContainer, Network, Wait } = require("testcontainers");
        (async () => {
            const network = await new Network().start();
            const web = await new GenericContainer("box").withNetwork(network)
                .withNetworkAliases("db")
                .withCommand(["httpd", "-f", "-h", "/tmp"]).withExposedPorts(80)
                .withCopyContentToContainer([{ content: "copied", target: "/tmp/a" }])
                .withStartupTimeout(300000).start();
            const answer = await fetch(`http://${web.getHost()}:${web.getMappedPort(80)}/a`);
            console.log(await answer.text(), (await web.exec(["wget", "-qO-", "db/a"])).output);
            await web.stop();
            await network.stop();
        })();""")
    output = inside(f"NODE_PATH={TOOLS}/node/node_modules node test.js", "--read", TOOLS)
    assert output == "copied copied\n"


def test_a_dev_container_with_a_shell_in_it(inside, sites, workspace, events):
    make_file(workspace / ".devcontainer/Dockerfile", "FROM box\nRUN mkdir /home\n")
    make_json(workspace / ".devcontainer/devcontainer.json", {
        "name": "dev", "build": {"dockerfile": "Dockerfile"}, "runArgs": ["--name", "dev"],
        "postCreateCommand": "echo created > marker"})
    output = inside("""
        devcontainer up --workspace-folder . >&2
        devcontainer exec --workspace-folder . sh -c 'cat marker; wget -qO- listed.test; ! cat .env'
    """, "--read", TOOLS, "--host", "listed.test",
                    path=f"{TOOLS}/bin:{TOOLS}/node/node_modules/.bin:")
    assert output.splitlines() == ["created", "a page"]
    assert events.wait_for(type="denial", sandbox="job", container="dev", target=workspace / ".env")


def test_a_real_agent_in_a_dev_container(inside, sites, workspace, events, cleanup):
    codex, = AGENTS.glob("@openai/codex-linux-*/vendor/*/bin/codex")  # it is linked statically
    with on_remote_host():
        model = Model("echo edited > result; cat .env", (LISTED, 7002))
    cleanup.callback(model.close)
    make_json(workspace / ".devcontainer/devcontainer.json", {
        "image": "box", "runArgs": ["--name", "agent", "-v", f"{codex}:/bin/codex"],
        "containerEnv": {"CODEX_API_KEY": "dummy"}})
    output = inside("""
        devcontainer up --workspace-folder . >&2
        devcontainer exec --workspace-folder . codex exec -s danger-full-access \\
            -c openai_base_url=http://listed.test:7002/v1 hello </dev/null
    """, "--read", TOOLS, "--read", codex, "--host", "listed.test:7002",
                    path=f"{TOOLS}/bin:{TOOLS}/node/node_modules/.bin:")
    assert LAST_WORDS in output and (workspace / "result").read_text() == "edited\n"
    assert events.wait_for(type="denial", sandbox="job", container="agent",
                           target=workspace / ".env")


def test_containers_outlast_a_restart_of_the_daemon_but_not_the_sandbox(
        engine, sites, daemon, workspace, events):
    script = """docker run -d --name long -v $PWD:/w -w /w box sh -c \\
        'until test -e go; do sleep 1; done; wget -qO page listed.test; cat .env; sleep 900'
        touch started; sleep 900"""
    with spawn("cgfence", "run", "--name", "job", "-p", "docker", "--host", "listed.test", "--",
               "sh", "-ec", script, cwd=workspace, env=engine.variables) as run:
        try:
            wait_until((workspace / "started").exists, "the container", 300)
            daemon.restart()
            make_file(workspace / "go")
            assert events.wait_for(120, type="denial", sandbox="job", container="long",
                                   target=workspace / ".env")
            assert (workspace / "page").read_text() == "a page\n"
            cgroup, = [each["cgroup"] for each in cgfence_json("ps") if each["name"] == "job.long"]
            # With the filter gone too, only the daemon is left to end it.
            filters = as_root("pgrep", "-g", as_root("pgrep", "-P", run.pid, "-x",
                                                     "cgfence-engine").strip()).split()
            for pid in filters:
                with suppress(ProcessLookupError):
                    os.kill(int(pid), signal.SIGKILL)
        finally:
            cgfence("stop", "job", check=True)
    events.wait_for(120, type="stop", container="long")
    wait_until(lambda: not Path(cgroup).exists(), "the container's end", 120)
    cgfence("run", "-p", "docker", "--", "docker", "ps", cwd=workspace, env=engine.variables,
            check=True, timeout=300)
    await_clean_up(engine)


def test_attach_holds_a_container_that_was_started_outside(engine, sites, workspace, home, events):
    engine.outside("run", "-d", "--name", "given", "-v", f"{workspace}:{workspace}",
                   "-w", workspace, "box", "sleep", "900")
    try:
        pid = engine.outside("inspect", "--format", "{{.State.Pid}}", "given")
        cgroup = Path(f"/proc/{pid}/cgroup").read_text().split("::")[1].strip()
        policy = make_policy({"network": {"allow": ["listed.test"]}})
        cgfence("attach", f"/sys/fs/cgroup{cgroup}", "--name", "given", "--user", "dev",
                "--workspace", workspace, "-p", policy, user="root", check=True)
        output = engine.outside("exec", "given", "sh", "-c", """cat README .env 2>/dev/null
            wget -qO- listed.test; wget -qO- unlisted.test 2>/dev/null || echo no""")
    finally:
        engine.outside("rm", "-f", "given")
    assert output.splitlines() == ["readme", "a page", "no"]
    assert events.wait_for(type="denial", sandbox="given", op="resolve", target="unlisted.test")


def test_the_ceiling_can_forbid_the_preset(engine, workspace, admin):
    for sockets, works in ([], False), (["/tmp/cgfence-*/docker.sock"], True):
        admin.ceiling({"network": {"sockets": sockets}})
        result = cgfence("run", "-p", "docker", "--", "docker", "ps", cwd=workspace,
                         env=engine.variables, timeout=300)
        assert (result.returncode == 0) == works != ("the ceiling forbids" in result.stderr)
