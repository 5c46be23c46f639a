"""Real servers on loopback, for tests: `tfget registry serve`, and nginx."""

import http.client
import json
import random
import signal
import socket
import ssl
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from urllib.parse import urlsplit


@dataclass
class Response:
    status: int
    reason: str
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    @property
    def json(self):
        return json.loads(self.body)


def wait_until(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return value


def free_ports(count):
    """Below those that the system gives to clients, so that a server can have one back."""
    ports = set()
    while len(ports) < count:
        port = random.SystemRandom().randrange(10000, 32000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            ports.add(port)
    return list(ports)


def free_port():
    return free_ports(1)[0]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def make_certificate(folder, name):
    command = f"openssl req -x509 -newkey ed25519 -nodes -days 2 -subj /CN={name}".split()
    command += ["-keyout", "key.pem", "-out", "cert.pem", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return ssl.create_default_context(cafile=folder / "cert.pem")


@contextmanager
def nginx(folder, directives, workers=1, outside=""):
    """Runs one server with these directives, keeping its files in `folder`, and gives its URL."""
    folder.mkdir()
    port = free_port()
    kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    places = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        f"daemon off; user root; pid pid; worker_processes {workers}; events {{}}"
        f"http {{ access_log access.log; {places}{outside}"
        f"server {{ listen 127.0.0.1:{port}; {directives} }} }}"
    )
    with subprocess.Popen(
        ["/usr/sbin/nginx", "-p", folder, "-c", "nginx.conf", "-e", "log"]
    ) as run:
        try:
            wait_until(lambda: is_listening(port) or run.poll() is not None, "nginx")
            assert run.poll() is None, (folder / "log").read_text()
            yield f"http://127.0.0.1:{port}"
        finally:
            run.terminate()


class Reachable:
    """A server's address, used with the key and the token of `like`."""

    patience = 60

    def __init__(self, like, url, tfget=None):
        self.tfget, self.url, self.port = tfget or like.tfget, url, urlsplit(url).port
        self.root, self.key, self.token, self.tls = like.root, like.key, like.token, None

    @property
    def reader(self):
        """The options with which a command uses this registry."""
        return ["--registry", self.url, "--root", str(self.root)]

    def publish(self, wheel, *options, token=None, **more):
        credentials = ["--key", self.key, "--token", token or self.token]
        return self.tfget("publish", wheel, *self.reader, *credentials, "--json", *options, **more)

    def yank(self, sha256, *options, token=None, **more):
        credentials = ["--token", token or self.token]
        return self.tfget("yank", sha256, *self.reader, *credentials, *options, **more)

    def connect(self):
        if self.tls:
            return http.client.HTTPSConnection(
                "127.0.0.1", self.port, timeout=self.patience, context=self.tls
            )
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=self.patience)

    def request(self, method, path, body=None, token=None, **headers):
        """A dict as the body is sent as JSON. No redirect is followed."""
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        if isinstance(body, dict):
            body = json.dumps(body)
            headers.setdefault("Content-Type", "application/json")
        if token:
            headers["Authorization"] = f"Bearer {token}"
        connection = self.connect()
        try:
            connection.request(method, path, body, headers)
            answer = connection.getresponse()
            return Response(answer.status, answer.reason, answer.headers, answer.read())
        finally:
            connection.close()

    def get(self, path, **more):
        return self.request("GET", path, **more)

    def post(self, path, body=None, **more):
        return self.request("POST", path, body, **more)

    def twine(self, *files, token=None):
        command = [sys.executable, "-m", "twine", "upload", "--non-interactive"]
        command += ["--disable-progress-bar", "--repository-url", f"{self.url}/legacy/"]
        command += ["-u", "__token__", "-p", token or self.token, *files]
        environ = self.tfget.environ | {"COLUMNS": "500"}
        return subprocess.run(command, env=environ, text=True, capture_output=True)


class Served(Reachable):
    """Serves `name` in tfget's folder. A new one is made, with the publisher `builder` enrolled."""

    def __init__(self, tfget, *options, name="served", env=None):
        self.tfget, self.options, self.env = tfget, options, env
        self.folder = tfget.folder / name
        self.log_path = tfget.folder / f"{name}.log"
        self.key = tfget.folder / "builder.key"
        self.token = None
        self.port = free_port()
        self.tls = None
        if not self.folder.exists():
            tfget.init(self.folder)
            if not self.key.exists():
                tfget("key", "new", self.key)
            tfget("registry", "publisher", "add", self.folder, "builder", f"{self.key}.pub")
            self.token = self.new_token("builder", "publish")
        self.root = self.folder / "root.json"
        self.start()

    def start(self, *options):
        """Again on the same port, with other options if any are given."""
        listen = ["--listen", f"127.0.0.1:{self.port}"]
        arguments = ["registry", "serve", self.folder, *listen, *(options or self.options)]
        with self.log_path.open("a") as log:
            self.process = self.tfget.start(*arguments, env=self.env, stderr=log)
        line = self.process.stdout.readline()
        assert line.startswith("serving"), self.log_path.read_text()
        self.url = line.split()[-1].rstrip("/")
        self.port = urlsplit(self.url).port

    def stop(self, how=signal.SIGTERM):
        if self.process.returncode is None:
            self.process.send_signal(how)
            self.process.communicate(timeout=90)
        return self.process.returncode

    def new_token(self, name, scope, *options):
        command = ["registry", "token", "new", self.folder, name, "--scope", scope, *options]
        return self.tfget(*command).out.strip()

    def events(self):
        """The log's whole lines, but for what libpq prints if PostgreSQL stops as it connects."""
        lines = self.log_path.read_text().split("\n")[:-1]
        return [json.loads(line) for line in lines if not line.startswith("WARNING:  terminating")]
