"""A real OpenID Connect provider on loopback: Debian's Glewlwyd."""

import base64
import hashlib
import json
import secrets
import shutil
import sqlite3
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

import requests
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from served import free_port, is_listening, wait_until

SHARED = Path("/usr/share/glewlwyd")
SCHEMA = Path("/usr/share/dbconfig-common/data/glewlwyd/install/sqlite3")
SCOPES = ["openid", "profile", "email"]
CLAIMS = ["groups", "repository", "ref"]
CONFIGURATION = """
port = {port}
bind_address = "127.0.0.1"
external_url = "http://127.0.0.1:{port}"
api_prefix = "api"
login_url = "login.html"
static_files_path = "webapp/"
static_files_mime_types = (
  {{ extension = ".html", mime_type = "text/html" }},
  {{ extension = ".css", mime_type = "text/css" }},
  {{ extension = ".js", mime_type = "application/javascript" }},
  {{ extension = ".json", mime_type = "application/json" }}
)
log_mode = "file"
log_file = "log"
log_level = "INFO"
cookie_secure = 0
admin_scope = "g_admin"
profile_scope = "g_profile"
hash_algorithm = "SHA512"
user_module_path = "/usr/lib/glewlwyd/user"
client_module_path = "/usr/lib/glewlwyd/client"
user_auth_scheme_module_path = "/usr/lib/glewlwyd/scheme"
plugin_module_path = "/usr/lib/glewlwyd/plugin"
database = {{ type = "sqlite3", path = "database" }}
"""


def base64url(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def query_of(url):
    return dict(parse_qsl(urlsplit(url).query))


def new_key(algorithm):
    """A private JWK for RS256 or ES256."""
    if algorithm == "ES256":
        key = ec.generate_private_key(ec.SECP256R1()).private_numbers()
        kind, width = {"kty": "EC", "crv": "P-256"}, 32
        numbers = {"x": key.public_numbers.x, "y": key.public_numbers.y, "d": key.private_value}
    else:
        key = rsa.generate_private_key(65537, 2048).private_numbers()
        kind, width = {"kty": "RSA"}, None
        numbers = {"n": key.public_numbers.n, "e": key.public_numbers.e, "d": key.d}
        numbers |= {"p": key.p, "q": key.q, "dp": key.dmp1, "dq": key.dmq1, "qi": key.iqmp}
    for name, number in numbers.items():
        numbers[name] = base64url(number.to_bytes(width or (number.bit_length() + 7) // 8, "big"))
    return {**kind, **numbers, "alg": algorithm, "use": "sig", "kid": secrets.token_hex(8)}


def call(session, method, url, body=None, **options):
    response = session.request(method, url, json=body, allow_redirects=False, timeout=60, **options)
    assert response.ok, f"{method} {url}: {response.status_code} {response.text}"
    return response


class Provider:
    """All its issuers share the users and the clients."""

    def __init__(self, url):
        self.url, self.keys, self.clients = url, {}, {}
        # The schema comes with this account.
        self.passwords = {"admin": "password"}
        for scope in SCOPES[1:]:
            self.admin("POST", "scope/", {"name": scope, "password_required": True, "scheme": {}})
        users = self.admin("GET", "mod/user/database").json()
        for name in CLAIMS:
            form = {"multiple": name == "groups", "read": True, "write": True}
            users["parameters"]["data-format"][name] = form
        self.reconfigure("mod/user/database", users)
        self.issuer = self.add_issuer()

    @contextmanager
    def signed_in(self, user):
        with requests.Session() as session:
            session.trust_env = False
            login = {"username": user, "password": self.passwords[user]}
            call(session, "POST", f"{self.url}/api/auth/", login)
            yield session

    def admin(self, method, path, body=None):
        # Each call signs in anew, because an administrator's session lasts ten minutes.
        with self.signed_in("admin") as session:
            return call(session, method, f"{self.url}/api/{path}", body)

    def reconfigure(self, path, module):
        self.admin("PUT", path, module)
        self.admin("PUT", f"{path}/reset")

    def plugin(self, issuer):
        keys = self.keys[issuer]
        parameters = {
            "iss": issuer,
            "jwks-private": json.dumps({"keys": keys}),
            "default-kid": keys[0]["kid"],
            "jwks-show": True,
            "access-token-duration": 3600,
            "auth-type-code-enabled": True,
            "pkce-allowed": True,
            "pkce-required": True,
            "subject-type": "public",
            "allowed-scope": SCOPES,
            "name-claim": "mandatory",
            "email-claim": "mandatory",
            "claims": [
                {"name": name, "user-property": name, "type": "string", "mandatory": True}
                for name in CLAIMS
            ],
        }
        return {"module": "oidc", "name": issuer.rpartition("/")[2], "parameters": parameters}

    def add_issuer(self, algorithm="RS256"):
        """Gives the URL of one more issuer, which has a key of its own."""
        issuer = f"{self.url}/api/oidc{len(self.keys) + 1}"
        self.keys[issuer] = [new_key(algorithm)]
        self.admin("POST", "mod/plugin/", self.plugin(issuer))
        return issuer

    def rotate_key(self, issuer=None, keep_old=False):
        """Signs with a new key from now on. The old ones leave the JWKS unless they are kept."""
        issuer = issuer or self.issuer
        old = self.keys[issuer]
        self.keys[issuer] = [new_key(old[0]["alg"]), *(old if keep_old else [])]
        plugin = self.plugin(issuer)
        self.reconfigure(f"mod/plugin/{plugin['name']}", plugin)

    def add_client(self, client_id, secret, redirect_uri):
        client = {
            "client_id": client_id,
            "name": client_id,
            "confidential": True,
            "client_secret": secret,
            "redirect_uri": [redirect_uri],
            "authorization_type": ["code"],
            "token_endpoint_auth_method": ["client_secret_basic", "client_secret_post"],
            "scope": [],
        }
        self.admin("POST", "client/", client)
        self.clients[client_id] = secret, redirect_uri

    def add_user(self, name, password, groups=(), **claims):
        assert set(claims) <= {"email", *CLAIMS}, f"no token would carry all of {list(claims)}"
        user = {"username": name, "name": name, "password": password, "scope": SCOPES}
        user |= {"email": f"{name}@example.org", "groups": list(groups), **claims}
        self.admin("POST", "user/", user)
        self.passwords[name] = password

    def consent(self, url, user):
        assert url.startswith(f"{self.url}/"), f"{url} is not at this provider"
        asked = query_of(url)
        grant = f"{self.url}/api/auth/grant/{asked['client_id']}"
        with self.signed_in(user) as session:
            call(session, "PUT", grant, {"scope": asked["scope"]})

    def sign_in(self, page, user):
        """Completes the login page in a browser that has no session at the provider yet."""
        page.wait_for_url(lambda url: url.startswith(f"{self.url}/login.html?"))
        # Given beforehand, so that a user's first visit has the same steps as the later ones.
        self.consent(page.url, user)
        page.fill("#username", user)
        page.fill("#password", self.passwords[user])
        page.click("#loginbut")
        page.get_by_title("Continue to client application").click()
        page.wait_for_url(lambda url: not url.startswith(f"{self.url}/"))

    def authorize(self, url, user):
        """Signs in, consents, and gives the URL to which the provider sends the browser back."""
        self.consent(url, user)
        with self.signed_in(user) as session:
            # The login page adds this parameter when it is done.
            back = call(session, "GET", f"{url}&g_continue").headers["Location"]
        assert not back.startswith(f"{self.url}/"), f"the provider asks again: {back}"
        return back

    def id_token(self, user, client_id, issuer=None):
        """Goes through the authorization code flow as that client."""
        issuer, verifier = issuer or self.issuer, secrets.token_urlsafe(32)
        secret, redirect_uri = self.clients[client_id]
        client = {"client_id": client_id, "redirect_uri": redirect_uri}
        asked = {
            **client,
            "response_type": "code",
            "scope": " ".join(SCOPES),
            "nonce": secrets.token_hex(8),
            "code_challenge": base64url(hashlib.sha256(verifier.encode()).digest()),
            "code_challenge_method": "S256",
        }
        code = query_of(self.authorize(f"{issuer}/auth?{urlencode(asked)}", user))["code"]
        form = client | {
            "grant_type": "authorization_code",
            "code": code,
            "code_verifier": verifier,
        }
        with requests.Session() as session:
            session.trust_env = False
            answer = call(session, "POST", f"{issuer}/token", data=form | {"client_secret": secret})
        return answer.json()["id_token"]


@contextmanager
def running_provider(folder):
    folder.mkdir(parents=True, exist_ok=True)
    port = free_port()
    (folder / "glewlwyd.conf").write_text(CONFIGURATION.format(port=port))
    with closing(sqlite3.connect(folder / "database")) as database:
        database.executescript(f"BEGIN; {SCHEMA.read_text()} COMMIT;")
    # The package's config.json is a link to a folder, with which the login page does not load.
    shutil.copytree(SHARED / "webapp", folder / "webapp", ignore=lambda *_: ["config.json"])
    shutil.copy(SHARED / "templates/config.json", folder / "webapp")
    with subprocess.Popen(["glewlwyd", "--config-file=glewlwyd.conf"], cwd=folder) as run:
        try:
            wait_until(lambda: is_listening(port) or run.poll() is not None, "glewlwyd")
            assert run.poll() is None, f"glewlwyd stopped: see its output and {folder / 'log'}"
            yield Provider(f"http://127.0.0.1:{port}")
        finally:
            run.kill()
