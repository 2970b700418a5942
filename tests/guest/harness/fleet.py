"""What an administrator sets up: the ceiling, settings, and bundles signed by minisign."""

import json
import os
import subprocess
from pathlib import Path

from .web import make_certificate, running

CEILING = Path("/etc/cgfence/ceiling.yaml")
NGINX = """
daemon off;
master_process off;
pid {folder}/nginx.pid;
events {{ }}
http {{
    log_format seen '$status $request_uri';
    access_log {folder}/access.log seen;
    client_body_temp_path {folder}/tmp;
    fastcgi_temp_path {folder}/tmp;
    proxy_temp_path {folder}/tmp;
    scgi_temp_path {folder}/tmp;
    uwsgi_temp_path {folder}/tmp;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_protocols TLSv1.2 TLSv1.3;
        ssl_certificate {folder}/site.pem;
        ssl_certificate_key {folder}/site.key;
        root {folder}/www;
        location /moved/ {{ rewrite ^/moved(.*)$ $1 redirect; }}
        location /plain/ {{ return 302 http://localhost:{port}/bundle.yaml; }}
        location /loop/ {{ return 302 $uri; }}
    }}
}}
"""


def document(content):
    """YAML, from text or from a dictionary without `version`."""
    return content if isinstance(content, str) else json.dumps({"version": 1, **content},
                                                               default=str, indent=1)


def bundle(serial, ceiling=None, trial=None, **more):
    if ceiling is not None:
        more["ceiling"] = {"version": 1, **ceiling}
    if trial is not None:
        more["trial"] = trial | ({"ceiling": {"version": 1, **trial["ceiling"]}}
                                 if "ceiling" in trial else {})
    return document({"serial": serial, **more})


class Key:
    def __init__(self, folder, name):
        self.secret, public = folder / f"{name}.key", folder / f"{name}.pub"
        subprocess.run(["minisign", "-GW", "-s", self.secret, "-p", public], check=True,
                       capture_output=True)
        self.public = public.read_text().split("\n")[1]

    def sign(self, path, *options):
        subprocess.run(["minisign", "-S", "-s", self.secret, "-m", path, *options], check=True,
                       capture_output=True)
        return Path(f"{path}.minisig")


class Publisher:
    """A folder with a signed bundle, which nginx serves on loopback while serving() lasts."""

    def __init__(self, folder, port):
        self.folder, self.port, self.editions = folder, port, 0
        for name in "www", "tmp":
            (folder / name).mkdir(parents=True)
        self.path, self.signature = folder / "www/bundle.yaml", folder / "www/bundle.yaml.minisig"
        self.url = f"https://localhost:{port}/bundle.yaml"
        self.certificate = make_certificate(folder, ["localhost"])
        self.key, self.next_key, self.stranger = (Key(folder, name) for name in "abc")
        (folder / "nginx.conf").write_text(NGINX.format(folder=folder, port=port))

    def serving(self):
        (self.folder / "nginx.pid").unlink(missing_ok=True)
        return running(["/usr/sbin/nginx", "-e", self.folder / "error.log", "-c",
                        self.folder / "nginx.conf"], self.folder / "nginx.pid")

    def publish(self, text, key=None, spoil=lambda text: text, also=None):
        """`spoil` changes the text after it was signed. `also` is a second key that signs."""
        draft = self.folder / "draft"
        draft.write_text(text)
        second = also.sign(draft).read_text() if also else ""
        signature = (key or self.key).sign(draft)
        signature.write_text(signature.read_text() + second)
        draft.write_text(spoil(text))
        # nginx makes an ETag of the size and the second of the last change.
        self.editions += 1
        os.utime(draft, (self.editions, self.editions))
        signature.rename(self.signature)
        draft.rename(self.path)

    def answers(self):
        """Each as STATUS PATH."""
        return (self.folder / "access.log").read_text().splitlines()
