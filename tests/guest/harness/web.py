"""A web site for the gateway's tests: nginx with TLS, and git's HTTP back end behind it."""

import os
import subprocess
import time
from contextlib import contextmanager

NGINX = """
daemon off;
master_process off;
pid {folder}/nginx.pid;
events {{ }}
http {{
    log_format seen '$host $request_method $request_uri $http_authorization';
    access_log {folder}/access.log seen;
    client_max_body_size 0;
    client_body_temp_path {folder}/tmp;
    fastcgi_temp_path {folder}/tmp;
    proxy_temp_path {folder}/tmp;
    scgi_temp_path {folder}/tmp;
    uwsgi_temp_path {folder}/tmp;
    gzip on;
    gzip_min_length 1;
    gzip_types *;
    server {{
        listen {address}:{http};
        listen {address}:{https} ssl http2;
        ssl_protocols TLSv1.2 TLSv1.3;
        ssl_ecdh_curve {curves};
        ssl_certificate {folder}/site.pem;
        ssl_certificate_key {folder}/site.key;
        location / {{ return 200 "$host $request_method $request_uri\\n"; }}
        location /echo {{ return 200 "you sent $http_authorization\\n"; }}
        location /files/ {{ root {folder}; dav_methods PUT; }}
        {more}
        location ~ \\.git/ {{
            gzip off;
            fastcgi_pass unix:{folder}/cgi.sock;
            include /etc/nginx/fastcgi_params;
            fastcgi_param SCRIPT_FILENAME /usr/lib/git-core/git-http-backend;
            fastcgi_param GIT_PROJECT_ROOT {folder}/git;
            fastcgi_param GIT_HTTP_EXPORT_ALL "";
            fastcgi_param PATH_INFO $uri;
        }}
    }}
}}
"""


def make_certificate(folder, names):
    """Writes site.pem, which is its own authority, and site.key."""
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:P-256", "-nodes", "-days", "2", "-subj", "/CN=site",
                    "-addext", "subjectAltName=" + ",".join(f"DNS:{name}" for name in names),
                    "-keyout", folder / "site.key", "-out", folder / "site.pem"],
                   check=True, capture_output=True)
    return folder / "site.pem"


@contextmanager
def running(command, ready, **options):
    """Runs a server, which has started once the file `ready` exists."""
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, **options) as process:
        try:
            deadline = time.monotonic() + 60
            while not ready.exists():
                assert process.poll() is None and time.monotonic() < deadline, command
                time.sleep(0.02)
            yield process
        finally:
            process.kill()


class Site:
    """`prefix` is a command that puts nginx in a network namespace."""

    def __init__(self, cleanup, folder, names, address, http=80, https=443, prefix=(),
                 curves="auto", more=""):
        self.folder, self.http, self.https = folder, http, https
        for name in "files", "git", "tmp":
            (folder / name).mkdir(parents=True)
        self.certificate = make_certificate(folder, names)
        (folder / "nginx.conf").write_text(NGINX.format(
            folder=folder, address=address, http=http, https=https, curves=curves, more=more))
        env = {"PATH": f"{os.environ['PATH']}:/usr/sbin"}
        cleanup.enter_context(running(["fcgiwrap", "-s", f"unix:{folder}/cgi.sock"],
                                      folder / "cgi.sock", env=env))
        cleanup.enter_context(running(
            [*prefix, "nginx", "-e", folder / "error.log", "-c", folder / "nginx.conf"],
            folder / "nginx.pid", env=env))

    def git(self, repository, *arguments):
        return subprocess.run(["git", "--git-dir", self.folder / "git" / repository, *arguments],
                              check=True, text=True, stdout=subprocess.PIPE).stdout

    def make_repository(self, repository):
        (self.folder / "git" / repository).mkdir(parents=True)
        self.git(repository, "init", "-q", "--bare", "--template=", "-b", "main")
        self.git(repository, "config", "http.receivepack", "true")

    def refs(self, repository):
        return self.git(repository, "for-each-ref", "--format=%(refname)").split()

    def log(self):
        """Each request as HOST METHOD TARGET AUTHORIZATION."""
        return (self.folder / "access.log").read_text()
