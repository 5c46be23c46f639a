"""A real PostgreSQL and a real SeaweedFS on loopback. tools/test installs both."""

import json
import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from served import free_ports, wait_until

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tfget-tools"
WEED = CACHE / "seaweedfs/bin/weed"
NEWEST = max(Path("/usr/lib/postgresql").glob("*/bin"), default="/usr/bin")
POSTGRES = Path(os.environ.get("TFGET_TEST_POSTGRES", NEWEST))
PASSWORD = "hunter2-of-postgres"
BACK = ["--catalog", "sqlite", "--blobs", "folder"]
CREDENTIALS = {"AWS_ACCESS_KEY_ID": "testkey", "AWS_SECRET_ACCESS_KEY": "test/secret+key"}


def psql(url, sql):
    command = [POSTGRES / "psql", "-XAtq", "-vON_ERROR_STOP=1", "-c", sql, url]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def s3_client(endpoint):
    config = Config(
        retries={"total_max_attempts": 1},
        proxies={},
        read_timeout=10,
        request_checksum_calculation="when_required",
    )
    key, secret = CREDENTIALS.values()
    session = boto3.Session(key, secret, region_name="us-east-1")
    return session.client("s3", endpoint_url=endpoint, config=config)


class Backend:
    def __init__(self, folder):
        self.folder = folder
        self.process = None

    def run(self, *command, **options):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                list(map(str, command)), cwd=self.folder, stdout=log, stderr=log, **options
            )
        wait_until(lambda: self.process.poll() is not None or self.answers(), command[0], 120)
        assert self.process.poll() is None, (self.folder / "log").read_text()[-3000:]

    def stop(self, how=None):
        """By default as a crash would."""
        if self.process:
            self.process.send_signal(how or self.CRASH)
            self.process.wait()

    @contextmanager
    def down(self, how=None):
        self.stop(how)
        try:
            yield
        finally:
            self.start()


class Postgres(Backend):
    CRASH = signal.SIGQUIT

    def __init__(self, folder):
        super().__init__(folder)
        (self.port,) = free_ports(1)
        # It will not run as root.
        self.user = {"user": "nobody", "group": "nogroup"} if os.geteuid() == 0 else {}
        if self.user:
            shutil.chown(folder, **self.user)
        (folder / "password").write_text(PASSWORD)
        login = ["-U", "tfget", "--pwfile", "password", "--auth", "scram-sha-256"]
        command = [POSTGRES / "initdb", "data", *login, "-E", "UTF8", "--locale", "C", "--no-sync"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True, **self.user)

    def start(self):
        place = ["-h", "127.0.0.1", "-p", self.port, "-k", ""]
        self.run(POSTGRES / "postgres", "-D", "data", *place, **self.user)

    def answers(self):
        command = [POSTGRES / "pg_isready", "-q", "-d", self.url("postgres")]
        return subprocess.run(command).returncode == 0

    def url(self, database):
        return f"postgresql://tfget:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self, options=""):
        name = f"test_{secrets.token_hex(6)}"
        psql(self.url("postgres"), f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def new_schema(self):
        """It costs far less than a database."""
        name = f"test_{secrets.token_hex(6)}"
        psql(self.url("postgres"), f"CREATE SCHEMA {name}")
        return self.url(f"postgres?options=-csearch_path%3D{name}")


class Seaweed(Backend):
    """Anyone may read the bucket `open`, and only the credentials give the rest."""

    CRASH = signal.SIGKILL

    def __init__(self, folder):
        super().__init__(folder)
        parts = ["s3", "master", "volume", "filer"]
        names = [f"{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
        self.ports = dict(zip(names, free_ports(len(names)), strict=True))
        self.endpoint = f"http://127.0.0.1:{self.ports['s3.port']}"
        self.client = s3_client(self.endpoint)
        key, secret = CREDENTIALS.values()
        ours = {"name": "test", "credentials": [{"accessKey": key, "secretKey": secret}]}
        ours["actions"] = ["Admin", "Read", "Write", "List"]
        anyone = {"name": "anonymous", "actions": ["Read:open"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [ours, anyone]}))
        (folder / "data").mkdir()

    def start(self):
        options = {
            **self.ports,
            "dir": "data",
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 1024,
            "master.electionTimeout": "1s",
            "volume.max": 100,
            "s3": "true",
            "s3.config": "s3.json",
            "s3.port.iceberg": 0,
            "s3.localSocket": self.folder / "s3.sock",
            "filer.localSocket": self.folder / "filer.sock",
        }
        self.run(WEED, "server", *(f"-{name}={value}" for name, value in options.items()))

    def answers(self):
        with suppress(BotoCoreError, ClientError):
            if "closed" not in [each["Name"] for each in self.client.list_buckets()["Buckets"]]:
                self.client.create_bucket(Bucket="closed")
            self.client.put_object(Bucket="closed", Key="alive", Body=b"yes")
            return True
        return False

    def stop(self, how=None):
        super().stop(how)
        for port in self.ports.values():
            for leftover in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                leftover.unlink(missing_ok=True)


class Backends:
    def __init__(self, postgres, seaweed):
        self.postgres, self.seaweed = postgres, seaweed

    def new_catalog(self):
        return ["--catalog", self.postgres.new_schema()]

    def new_blobs(self, bucket="closed"):
        place = f"s3://{bucket}/{secrets.token_hex(6)}"
        return ["--blobs", place, "--endpoint", self.seaweed.endpoint]

    def new_storage(self, bucket="closed"):
        """The options of `registry init` and `registry migrate` for an empty pair."""
        return [*self.new_catalog(), *self.new_blobs(bucket)]


@contextmanager
def running_backends():
    # Outside pytest's folders, which PostgreSQL's own user may not enter.
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        postgres, seaweed = Postgres(Path(first)), Seaweed(Path(second))
        try:
            postgres.start()
            seaweed.start()
            yield Backends(postgres, seaweed)
        finally:
            postgres.stop()
            seaweed.stop()
