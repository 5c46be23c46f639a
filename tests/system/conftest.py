import http.client
import itertools
import shutil
from urllib.parse import urlsplit

import pytest
from backends import CREDENTIALS, running_backends
from kit import ROOT, Index, Server, Tfget, compile_library
from playwright.sync_api import sync_playwright
from provider import running_provider
from served import Served


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out what tools/test --all adds")
    parser.addoption("--campaigns", action="store_true", help="add the tests that take minutes")


def is_heavy(item):
    parameters = getattr(item, "callspec", None)
    return (
        (item.get_closest_marker("many_cases") and any(parameters.indices.values()))
        or item.get_closest_marker("real")
        or item.get_closest_marker("slow")
        or {"wine", "backends", "browser", "provider"} & set(item.fixturenames)
        or (parameters and parameters.params.get("storage") == "shared")
    )


def pytest_collection_modifyitems(config, items):
    def is_left_out(item):
        return (config.getoption("--quick") and is_heavy(item)) or (
            item.get_closest_marker("campaign") and not config.getoption("--campaigns")
        )

    config.hook.pytest_deselected(items=[item for item in items if is_left_out(item)])
    items[:] = [item for item in items if not is_left_out(item)]


@pytest.fixture
def tfget(tmp_path):
    return Tfget(tmp_path)


@pytest.fixture(scope="session")
def backends(pytestconfig):
    if pytestconfig.getoption("--quick"):
        pytest.skip("PostgreSQL and S3 come with tools/test --all")
    with running_backends() as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def provider(tmp_path):
    with running_provider(tmp_path / "provider") as running:
        yield running


@pytest.fixture
def credentials(tfget):
    tfget.environ.update(CREDENTIALS)


@pytest.fixture
def shared(tfget, backends, credentials):
    tfget.new_storage = backends.new_storage


@pytest.fixture
def reader(tmp_path):
    """Someone with no credentials for the storage."""
    (tmp_path / "reader").mkdir()
    return Tfget(tmp_path / "reader")


@pytest.fixture
def relay(tfget, serve, backends, tmp_path):
    """Stands before the store of new registries. Its `meddle(request)` may hold or answer one."""
    server = serve(tmp_path)
    server.meddle = lambda request: False
    server.seen = []

    def pass_on(request):
        body = request.rfile.read(int(request.headers.get("Content-Length", 0)))
        server.seen.append((request.command, request.path, len(body)))
        if server.meddle(request):
            return True
        store = http.client.HTTPConnection(urlsplit(backends.seaweed.endpoint).netloc)
        store.request(request.command, request.path, body or None, request.headers)
        answer = store.getresponse()
        kept = {
            name: answer.headers[name] for name in ["ETag", "Content-Range"] if answer.headers[name]
        }
        length = answer.headers["Content-Length"] if request.command == "HEAD" else None
        request.answer(answer.status, answer.read(), length, Connection="close", **kept)
        store.close()
        return True

    server.intercept = pass_on
    tfget.new_storage = lambda: [*backends.new_storage()[:-1], server.url]
    return server


@pytest.fixture(params=["folder", "shared"])
def storage(request, tfget):
    """Runs a test twice: on SQLite and a folder, and on PostgreSQL and a bucket."""
    if request.param == "shared":
        tfget.environ.update(CREDENTIALS)
        tfget.new_storage = request.getfixturevalue("backends").new_storage
    return request.param


@pytest.fixture
def serve():
    servers = []

    def start(folder, tls=None, kind=Server):
        servers.append(kind(folder, tls))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def start_registry(tfget):
    """Starts a `Served` with these options. Each must end cleanly, with no failure in its log."""
    started = []

    def start(*options, **more):
        started.append(Served(tfget, *options, **more))
        return started[-1]

    yield start
    assert [server.stop() for server in started] == [0] * len(started)
    for server in started:
        requests = [event for event in server.events() if event["event"] == "request"]
        assert [event for event in requests if event["status"] == 500] == []


@pytest.fixture
def served(start_registry):
    return start_registry()


@pytest.fixture
def another_server(tfget, start_registry):
    """Starts a further server of a registry, from copies of its folders."""
    names = (f"server{number}" for number in itertools.count(2))

    def start(first, *options):
        name = next(names)
        for part in ["", ".state"]:
            shutil.copytree(f"{first.folder}{part}", tfget.folder / f"{name}{part}")
        server = start_registry(*options, name=name)
        server.root, server.token = first.root, first.token
        return server

    return start


@pytest.fixture
def index(tfget, serve, tmp_path):
    """A Python index that `tfget` finds in pip's settings."""
    server = serve(tmp_path / "index", kind=Index)
    del tfget.environ["TFGET_NO_INDEX"]
    tfget.environ["PIP_INDEX_URL"] = server.simple
    return server


@pytest.fixture(scope="session")
def driver(tmp_path_factory):
    """The variables under which a test-built driver, release 470.82.01, is the machine's."""
    folder = tmp_path_factory.mktemp("driver")
    source = (ROOT / "tests/system/fake_libcuda.c").read_text()
    compile_library(folder, source, "-Wl,-soname,libcuda.so.1", name="libcuda.so.470.82.01")
    (folder / "libcuda.so.1").symlink_to("libcuda.so.470.82.01")
    return {"LD_LIBRARY_PATH": folder}
