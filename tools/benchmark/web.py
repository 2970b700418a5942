"""HTTPS, in bulk and by the connection: direct, through tinyproxy and through the gateway."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .scene import AS_USER, SITE, Command, Scene, call, running, wait_until
from .works import is_listening

MEBIBYTES = 256
CONNECTIONS = 50
SETTINGS = Path("/etc/cgfence/cgfenced.yaml")
PROXY_PORT = 8888
SERVER = """
daemon off; master_process off; pid {home}/nginx.pid; error_log stderr; events {{}}
http {{
    access_log off; root {home}; ssl_protocols TLSv1.3;
    client_body_temp_path {home}/tmp; proxy_temp_path {home}/tmp; fastcgi_temp_path {home}/tmp;
    uwsgi_temp_path {home}/tmp; scgi_temp_path {home}/tmp;
    server {{ listen 443 ssl; ssl_certificate {certificate}; ssl_certificate_key {home}/key; }}
}}
"""


def certificate(scene: Scene) -> Path:
    return scene.workspace / "site.crt"


@contextmanager
def server(scene: Scene) -> Iterator[None]:
    folder = scene.home / "server"
    folder.mkdir()
    call("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
         "-nodes", "-subj", f"/CN={SITE}", "-addext", f"subjectAltName=DNS:{SITE}", "-keyout",
         folder / "key", "-out", certificate(scene))
    SETTINGS.write_text(f"ca_file: {certificate(scene)}\n")
    (folder / "small").write_text("x" * 200)
    with open(folder / "bulk", "wb") as bulk:
        bulk.truncate(MEBIBYTES << 20)
    (folder / "nginx.conf").write_text(SERVER.format(home=folder, certificate=certificate(scene)))
    with running(*scene.in_remote, "nginx", "-e", "stderr", "-c", folder / "nginx.conf") as pid:
        wait_until(lambda: is_listening(pid, 443), "nginx")
        yield


def download(scene: Scene, wrapper: Command, *options: str) -> float:
    return scene.time_everyone(1, *wrapper, "curl", "-fsS", "-o", "/dev/null", "--cacert",
                               certificate(scene), *options, f"https://{SITE}/bulk")


def download_by_proxy(scene: Scene) -> float:
    settings = scene.home / "tinyproxy.conf"
    settings.write_text(f"Port {PROXY_PORT}\nListen 127.0.0.1\nLogLevel Critical\nTimeout 600\n")
    with running(*AS_USER, "tinyproxy", "-d", "-c", settings) as pid:
        wait_until(lambda: is_listening(pid, PROXY_PORT), "tinyproxy")
        return download(scene, [], "--proxy", f"127.0.0.1:{PROXY_PORT}")


def connection(scene: Scene, wrapper: Command) -> float:
    """What each further one costs, so that the sandbox's start and curl's are left out."""
    def cost(count: int) -> float:
        # Either way curl trusts one certificate. Inside, that variable names the gateway's.
        # HTTP/2 would carry every request on one connection, so the connections are counted.
        script = (f'test {"1" * count} = "$(curl -fsS --http1.1 --no-sessionid -o /dev/null '
                  f'-w "%{{num_connects}}" -H "Connection: close" --capath /nonexistent '
                  f'--cacert "${{NODE_EXTRA_CA_CERTS:-{certificate(scene)}}}" '
                  f'"https://{SITE}/small?[1-{count}]")"')
        return scene.time_everyone(1, *wrapper, "sh", "-c", script)

    return (cost(1 + CONNECTIONS) - cost(1)) / CONNECTIONS


def inspecting_policy(scene: Scene) -> Path:
    path = scene.home / "inspecting.yaml"
    path.write_text(f"version: 1\nnetwork: {{allow: [{{host: {SITE}, methods: [GET]}}]}}\n")
    return path
