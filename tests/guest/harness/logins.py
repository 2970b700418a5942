"""The agents' logins, and a provider that refreshes them and serves the model under real names."""

import base64
import json
import ssl
import subprocess
import time
from contextlib import suppress
from urllib.parse import parse_qsl

from .model import Handler, Model

LIFETIME = 8 * 3600
KEY = "sk-ant-api03-real-key-0123456789abcdefghijklmnopqrstuvwxyz"


class Login:
    """
    A login is one of a numbered series of token pairs. Number 0 has expired, and each refresh
    gives the next. A subclass says how one agent stores it and how its provider answers.
    """

    file = ""       # in the home
    hosts = ()
    token_url = ""  # HOST/PATH
    rotates = True  # a refresh token works once
    fixed = {}      # HOST/PATH: the answer to a request that has the present access token

    def __init__(self):
        self.start = int(time.time())

    def expiry(self, number):
        return self.start + (LIFETIME if number else -LIFETIME)

    def access(self, number):
        return f"access-{number}"

    def refresh(self, number):
        return f"refresh-{number if self.rotates else 0}"

    def stored(self, number):
        raise NotImplementedError

    def secrets(self, number):
        """What of that pair no sandbox may see. Of a JWT, that is the signature."""
        return [self.access(number).split(".")[-1], self.refresh(number)]

    def granted(self, number):
        return {"access_token": self.access(number), "token_type": "Bearer",
                "expires_in": LIFETIME} | (
                    {"refresh_token": self.refresh(number)} if self.rotates else {})


class ClaudeLogin(Login):
    file = ".claude/.credentials.json"
    hosts = ("api.anthropic.com", "platform.claude.com", "relay.example.com")
    token_url = "platform.claude.com/v1/oauth/token"
    scopes = ["user:inference", "user:profile"]

    def access(self, number):
        return f"sk-ant-oat01-access-{number}"

    def refresh(self, number):
        return f"sk-ant-ort01-refresh-{number}"

    def stored(self, number):
        return {"claudeAiOauth": {
            "accessToken": self.access(number), "refreshToken": self.refresh(number),
            "expiresAt": self.expiry(number) * 1000, "scopes": self.scopes,
            "subscriptionType": "max"}}

    def granted(self, number):
        return super().granted(number) | {"scope": " ".join(self.scopes)}


class CodexLogin(Login):
    file = ".codex/auth.json"
    hosts = ("auth.openai.com", "chatgpt.com", "api.openai.com")
    token_url = "auth.openai.com/oauth/token"
    fixed = {"chatgpt.com/backend-api/wham/accounts/check": {"accounts": [{
        "id": "account-1", "plan_type": "plus", "workspace_backend_origin": "https://chatgpt.com",
        "account_routing_override": "NO_CONSTRAINT"}]}}

    def jwt(self, use, number):
        claims = {"exp": self.expiry(number), "email": "dev@example.test",
                  "jti": f"{use}-{number}", "https://api.openai.com/auth": {
                      "chatgpt_account_id": "account-1", "chatgpt_plan_type": "plus",
                      "chatgpt_user_id": "user-1"}}
        parts = json.dumps({"alg": "RS256", "typ": "JWT"}), json.dumps(claims), \
            f"signature-of-{use}-{number}"
        return ".".join(base64.urlsafe_b64encode(part.encode()).decode().rstrip("=")
                        for part in parts)

    def access(self, number):
        return self.jwt("access", number)

    def stored(self, number):
        issued = time.gmtime(self.expiry(number) - LIFETIME)
        return {"auth_mode": "chatgpt", "OPENAI_API_KEY": None,
                "last_refresh": time.strftime("%Y-%m-%dT%H:%M:%SZ", issued),
                "tokens": {"id_token": self.jwt("id", number), "access_token": self.access(number),
                           "refresh_token": self.refresh(number), "account_id": "account-1"}}

    def granted(self, number):
        return super().granted(number) | {"id_token": self.jwt("id", number)}


class OpencodeLogin(CodexLogin):
    """Its login to a ChatGPT plan."""

    file = ".local/share/opencode/auth.json"

    def stored(self, number):
        return {"openai": {"type": "oauth", "access": self.access(number),
                           "refresh": self.refresh(number), "accountId": "account-1",
                           "expires": self.expiry(number) * 1000}}


class GeminiLogin(Login):
    file = ".gemini/oauth_creds.json"
    hosts = ("oauth2.googleapis.com", "cloudcode-pa.googleapis.com")
    token_url = "oauth2.googleapis.com/token"
    rotates = False
    scope = "https://www.googleapis.com/auth/cloud-platform"
    fixed = {"oauth2.googleapis.com/tokeninfo": {"expires_in": LIFETIME, "scope": scope},
             "cloudcode-pa.googleapis.com/v1internal:loadCodeAssist": {
                 "currentTier": {"id": "standard-tier"}, "cloudaicompanionProject": "project-1"},
             "cloudcode-pa.googleapis.com/v1internal:listExperiments": {}}

    def access(self, number):
        return f"ya29.access-{number}"

    def stored(self, number):
        return {"access_token": self.access(number), "refresh_token": self.refresh(number),
                "token_type": "Bearer", "scope": self.scope,
                "expiry_date": self.expiry(number) * 1000}


class ProviderHandler(Handler):
    def answer_json(self, status, value):
        self.answer(status, json.dumps(value), "application/json")

    def respond(self, body):
        provider, login = self.server, self.server.login
        url = f"{self.headers['Host']}{self.endpoint}"
        provider.requests.append((self.command, url, self.headers["Authorization"]))
        provider.keys.add(self.headers["X-Api-Key"] or self.headers["Authorization"])
        if url == login.token_url:
            provider.forms.append(body)
            form = json.loads(body) if body.startswith("{") else dict(parse_qsl(body))
            if form.get("refresh_token") != login.refresh(provider.refreshes):
                return self.answer_json(400, {"error": "invalid_grant"})
            provider.refreshes += 1
            return self.answer_json(200, login.granted(provider.refreshes))
        bearer = f"Bearer {login.access(provider.refreshes)}"
        is_valid = provider.refreshes and self.headers["Authorization"] == bearer
        is_valid = is_valid or self.headers["X-Api-Key"] == KEY
        is_valid = is_valid or self.headers["Authorization"] == f"Bearer {KEY}"
        if self.endpoint == "/echo":
            return self.answer_json(200 if is_valid else 401, dict(self.headers))
        if (self.script or url in login.fixed) and not is_valid:
            return self.answer_json(401, {"error": {"type": "authentication_error"}})
        if url in login.fixed:
            return self.answer_json(200, login.fixed[url])
        return super().respond(body)


def make_authority(folder, names):
    """Writes authority.pem, and site.pem and site.key from it. Codex takes no self-signed site."""
    request = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
               "-nodes", "-days", "2"]
    for words in (["-subj", f"/CN=authority {time.time_ns()}", "-keyout", "authority.key",
                   "-out", "authority.pem"],
                  ["-subj", "/CN=site", "-keyout", "site.key", "-out", "site.pem",
                   "-CA", "authority.pem", "-CAkey", "authority.key",
                   "-addext", "basicConstraints=CA:FALSE",
                   "-addext", "subjectAltName=" + ",".join(f"DNS:{name}" for name in names)]):
        subprocess.run(request + words, cwd=folder, check=True, capture_output=True)
    return folder / "authority.pem"


class Provider(Model):
    """
    Serves all of a login's hosts on port 443; the caller points their names at `address`.
    `variables` make an agent trust it. `requests` holds each (method, HOST/PATH, Authorization).
    """

    handler = ProviderHandler

    def __init__(self, login, command, address, folder):
        self.login, self.refreshes, self.requests = login, 0, []
        self.keys, self.forms = set(), []
        authority = str(make_authority(folder, login.hosts))
        self.variables = {"NODE_EXTRA_CA_CERTS": authority, "SSL_CERT_FILE": authority}
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(folder / "site.pem", folder / "site.key")
        super().__init__(command, (address, 443))

    def finish_request(self, request, client_address):
        with suppress(OSError), self.tls.wrap_socket(request, server_side=True) as secured:
            super().finish_request(secured, client_address)
