"""Three servers behind nginx on one PostgreSQL and one bucket, while each of them fails."""

import itertools
import json
import os
import random
import re
import signal
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from churn import Churn
from kit import ROOT, Tfget, make_wheel, sha256
from served import Reachable, nginx, wait_until
from stored import Stored

ROUNDS = int(os.environ.get("TFGET_TEST_ROUNDS", "1"))


@pytest.fixture
def servers(shared, start_registry, another_server):
    """Each has folders of its own, as on three machines, and the last one redirects."""
    first = start_registry()
    return [first, another_server(first), another_server(first, "--redirect")]


@pytest.fixture
def front(servers, tmp_path):
    """nginx, set up as the operations page says."""
    page = (ROOT / "docs/operations.md").read_text()
    upstream, server = re.findall(r"```nginx\n(.*?)\nserver \{\n(.*?)\n\}\n```", page, re.DOTALL)[0]
    ports = iter(each.port for each in servers)
    upstream = re.sub(r"\S+:8470", lambda _: f"127.0.0.1:{next(ports)}", upstream)
    server = re.sub(r"(listen|ssl_\w+) .*", "", server)
    with nginx(tmp_path / "nginx", server + "\n", outside=upstream + "\n") as url:
        yield Reachable(servers[0], url)


def client(tmp_path, name):
    """With no credentials for the storage, and the usual number of retries."""
    (tmp_path / name).mkdir()
    tfget = Tfget(tmp_path / name)
    del tfget.environ["PIP_RETRIES"]
    return tfget


class Workload:
    """Publishers, installers and a watcher of the version. No command of theirs may fail."""

    def __init__(self, front, folder):
        self.front, self.folder = front, folder
        self.stopping = threading.Event()
        self.wheels, self.installs, self.versions = [], [], []

    def until_stopped(self):
        return itertools.takewhile(lambda _: not self.stopping.is_set(), itertools.count())

    def publish(self, worker):
        publisher = Reachable(self.front, self.front.url, client(self.folder, f"publisher{worker}"))
        for number in self.until_stopped():
            name = f"p{number % 3}"
            size = 18_000_000 if (worker, number % 8) == (0, 4) else 200_000
            noise = random.Random(f"{worker}.{number}").randbytes(size)
            files = {f"{name}/__init__.py": "", f"{name}/noise": noise}
            wheel = make_wheel(self.folder / "wheels", name, f"{worker}.{number}", files)
            publisher.publish(wheel, "--no-pack")
            self.wheels.append(wheel)

    def install(self, worker):
        reader = client(self.folder, f"installer{worker}")
        wait_until(lambda: self.wheels or self.stopping.is_set(), "a first build")
        for _ in self.until_stopped():
            wheel = self.wheels[-1]
            name, version = wheel.name.split("-")[:2]
            reader("cache", "clean")
            reader.install(f"{name}=={version}", *self.front.reader, "--no-smoke", "--reinstall")
            with zipfile.ZipFile(wheel) as sent:
                assert (reader.site / name / "noise").read_bytes() == sent.read(f"{name}/noise")
            self.installs.append(wheel)

    def watch(self):
        for _ in self.until_stopped():
            answer = self.front.get("/metadata/timestamp.json")
            assert answer.status in (200, 503), answer.text
            if answer.status == 200:
                self.versions.append(answer.json["signed"]["version"])
            time.sleep(0.02)


def statuses(server, paths):
    answers = [server.get(path, token=server.token) for path in paths]
    assert all(each.headers["Retry-After"] for each in answers if each.status == 503)
    assert not any("127.0.0.1" in each.text for each in answers if each.status == 503)
    return [each.status for each in answers]


def test_nothing_is_lost_while_servers_and_back_ends_fail(front, servers, backends, tmp_path):
    load, chance = Workload(front, tmp_path), random.Random(9)
    asked = ["/healthz", "/api/v1/whoami", "/metadata/timestamp.json", "/simple/", "/metrics"]
    churn = Churn(front.tfget, servers[1].folder)
    with ThreadPoolExecutor(7) as pool:
        work = [pool.submit(load.publish, worker) for worker in range(3)]
        work.append(pool.submit(churn.run, load.stopping))
        work += [pool.submit(load.watch), *(pool.submit(load.install, n) for n in range(2))]

        def let_work_flow():
            wheels, installs = len(load.wheels), len(load.installs)

            def has_flowed():
                for each in work:
                    assert not each.done(), each.result()
                return len(load.wheels) > wheels + 1 and len(load.installs) > installs

            wait_until(has_flowed, "publishes and installs", 180)
            time.sleep(chance.uniform(0, 0.3))

        try:
            for _ in range(ROUNDS):
                for server in chance.sample(servers * 2, 6):
                    let_work_flow()
                    server.stop(signal.SIGKILL)
                    time.sleep(chance.uniform(0, 0.3))
                    server.start()
                for how in (signal.SIGQUIT, signal.SIGINT):
                    let_work_flow()
                    with backends.postgres.down(how):
                        for server in servers:
                            assert statuses(server, asked) == [503, 503, 200, 200, 200]
                        time.sleep(2)
                let_work_flow()
                with backends.seaweed.down():
                    assert statuses(front, asked) == [503, 200, 503, 503, 200]
            let_work_flow()
        finally:
            load.stopping.set()
        for each in work:
            each.result()

    assert load.versions == sorted(load.versions) and len(set(load.versions)) > 10
    listed = front.tfget("search", *front.reader, "--json").json["builds"]
    assert {each["sha256"] for each in listed} == set(map(sha256, load.wheels)) | churn.kept
    stored = Stored(servers[0].folder)
    churn.expect_outcome({each["sha256"] for each in listed}, stored)
    actions = dict(stored.rows("SELECT action, count(*) FROM audit GROUP BY action"))
    assert actions["publish"] - actions["delete"] == len(listed)
    for server in servers:
        front.tfget("registry", "check", server.folder)
        assert any(each.get("status") == 201 for each in server.events())
    refused = sum(each.get("status") == 503 for server in servers for each in server.events())
    counts = {"acknowledged": len(load.wheels), "installs": len(load.installs), "503s": refused}
    counts["imports and deletions"] = len(churn.deleted)
    print(json.dumps({"rounds": ROUNDS, **counts, "versions": len(set(load.versions))}))


def test_a_crowd_does_not_use_up_postgres(shared, start_registry):
    served = start_registry("--private")
    with ThreadPoolExecutor(150) as pool:
        answers = pool.map(lambda _: served.get("/root.json", token=served.token), range(600))
        assert {each.status for each in answers} == {200}
    ours = "application_name = 'tfget' AND datname = current_database()"
    [(count,)] = Stored(served.folder).rows(f"SELECT count(*) FROM pg_stat_activity WHERE {ours}")
    assert 0 < count <= 16
