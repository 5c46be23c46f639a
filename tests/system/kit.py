"""What the system tests are built from: the program, wheels, hosts and loopback servers."""

import base64
import hashlib
import http.server
import json
import os
import random
import shutil
import subprocess
import sys
import sysconfig
import threading
import zipfile
from dataclasses import dataclass
from pathlib import Path

from schemas import check, schema_of_output

ROOT = Path(__file__).parents[2]
TFGET = os.environ.get("TFGET", str(ROOT / "build/bin/tfget"))
BUILD = Path(TFGET).parents[1]
PYTHON = os.path.realpath(sys.executable)
SERIES = "{}.{}".format(*sys.version_info)
NATIVE_TAG = "cp{0}{1}-cp{0}{1}-linux_x86_64".format(*sys.version_info)

# The releases that the tests install, and the day on which their dependencies are frozen.
FRAMEWORKS = {"tensorflow-cpu": "2.22.1", "jax": "0.10.2", "onnxruntime": "1.32.0"}
FROZEN = ["--exclude-newer", "2026-12-29"]

NEHALEM = ["sse2", "pni", "ssse3", "sse4_1", "sse4_2", "popcnt"]
HASWELL = [*NEHALEM, "avx", "f16c", "avx2", "fma", "bmi1", "bmi2", "abm", "movbe"]

# To preload: the process dies at the sync that DIE_AT counts.
DIE_AT_A_SYNC = """
#include <signal.h>
#include <stdlib.h>
static int calls;
int fsync(int file) { return ++calls == atoi(getenv("DIE_AT")) ? raise(SIGKILL) : 0; }
int fdatasync(int file) { return fsync(file); }
"""


@dataclass
class Result:
    code: int
    out: str
    err: str
    arguments: list[str]

    @property
    def text(self):
        return self.out + self.err

    @property
    def json(self):
        """The output, which must match the command's schema."""
        document = json.loads(self.out)
        return check(schema_of_output(self.arguments, document), document)


class Tfget:
    """Runs the program in a folder, with a home of its own. Unless `online`, it has no index and
    does not see pyenv's Pythons, each of which it would start."""

    def __init__(self, folder, online=False):
        self.folder = folder
        self.program = [TFGET]
        self.patience = 1500
        self.new_storage = list
        dropped = ("TFGET_", "VIRTUAL_ENV", "CONDA_", "CUDA_", "AWS_", "PG", "UV_")
        self.environ = {k: v for k, v in os.environ.items() if not k.startswith(dropped)}
        self.environ.update(TFGET_HOME=str(folder / "home"), TFGET_VENDORS="none", UV_NO_CONFIG="1")
        if not online:
            for name in list(self.environ):
                if name.startswith("PIP_") or name.lower().endswith("_proxy"):
                    del self.environ[name]
            self.environ.update(TFGET_NO_INDEX="1", PIP_CONFIG_FILE=os.devnull, PIP_RETRIES="1")
            path = [each for each in os.get_exec_path() if Path(each).name != "shims"]
            self.environ["PATH"] = os.pathsep.join([os.path.dirname(PYTHON), *path])
            self.environ.update(TFGET_CONDA="none", PYENV_ROOT=str(folder / "no-pyenv"))

    def start(self, *arguments, env=None, prefix=(), stderr=subprocess.PIPE, **options):
        return subprocess.Popen(
            [*prefix, *self.program, *map(str, arguments)],
            cwd=self.folder,
            env={**self.environ, **{k: str(v) for k, v in (env or {}).items()}},
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
            **options,
        )

    def __call__(self, *arguments, code=0, **options):
        process = self.start(*arguments, **options)
        out, err = process.communicate(timeout=self.patience)
        assert code is None or process.returncode == code, out + err
        for line in (err if "--json" in arguments else out + err).splitlines():
            assert len(line) < 400 or len(without_paths(line)) < 400, f"too long to read: {line}"
        return Result(process.returncode, out, err, [*map(str, arguments)])

    def init(self, folder, *arguments, **options):
        """Makes a registry, on the storage that the test is run for."""
        return self("registry", "init", folder, *self.new_storage(), *arguments, **options)

    def install(self, *arguments, **options):
        return self("install", *arguments, "--env", "env", "--python", PYTHON, **options)

    def take_as_public(self, index):
        """As if pip had said that this is its default. A dead proxy shuts out the real one."""
        self.environ["https_proxy"] = "http://127.0.0.1:9"
        (self.folder / "home/cache/v1").mkdir(parents=True, exist_ok=True)
        (self.folder / "home/cache/v1/default-index").write_text(index.simple)

    def plan(self, *arguments, **options):
        """The versions that an install would bring, by name."""
        steps = self.install(*arguments, "--dry-run", "--json", **options).json["steps"]
        return {step["name"]: step["version"] for step in steps}

    @property
    def site(self):
        return self.folder / f"env/lib/python{SERIES}/site-packages"

    def python(self, *arguments, env="env"):
        command = [self.folder / env / "bin/python", "-B", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, env=self.environ)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def pip(self, *arguments):
        """The tests' own pip, which starts faster than the environment's."""
        command = [sys.executable, "-m", "pip", "--python", self.folder / "env/bin/python"]
        done = subprocess.run(
            [*command, *arguments], capture_output=True, text=True, env=self.environ
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def versions(self):
        packages = self("list", "--env", "env", "--json").json["packages"]
        return {package["name"]: package["version"] for package in packages}

    def publish(self, wheel, *arguments):
        """Publishes to ./registry, which the first call makes and adds as a source."""
        is_new = not (self.folder / "registry").exists()
        published = self("publish", wheel, "--registry", "registry", "--json", *arguments).json
        if is_new and (storage := self.new_storage()):
            self("registry", "migrate", "registry", *storage)
            for part in ["blobs", "metadata", "targets"]:
                shutil.rmtree(self.folder / "registry" / part)
        if is_new:
            self("source", "add", "team", "registry", "--root", published["root"])
        return published["sha256"]

    def host(self, name, **facts):
        described = {"os": "linux", "arch": "x86_64", "isa": HASWELL, "libc": "glibc 2.45"}
        described |= {"glibcxx": "3.4.40", "python": SERIES, **facts}
        (self.folder / name).write_text(json.dumps(described))
        return self.folder / name


def without_paths(line):
    return " ".join("PATH" if "/" in word else word for word in line.split())


def sha256(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def snapshot(folder):
    """Every path under a folder, with its content."""
    return {
        str(path.relative_to(folder)): (
            os.readlink(path) if path.is_symlink() else path.is_dir() or sha256(path)
        )
        for path in folder.rglob("*")
    }


def make_wheel(folder, name, version="1.0", files=None, requires=(), tag="py3-none-any", **more):
    """`more` may give `metadata` lines, `entry_points`, `record` lines to add, and the files that
    are `executable`."""
    stem = f"{name.replace('-', '_')}-{version}"
    info = f"{stem}.dist-info"
    if files is None:
        files = {f"{name.replace('-', '_')}/__init__.py": f"version = '{version}'\n"}
    headers = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    headers += [f"Requires-Dist: {each}" for each in requires] + list(more.get("metadata", ()))
    files = {
        **files,
        f"{info}/METADATA": "\n".join(headers) + "\n",
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
    }
    if "entry_points" in more:
        files[f"{info}/entry_points.txt"] = f"[console_scripts]\n{more['entry_points']}\n"
    path = Path(folder) / f"{stem}-{tag}.whl"
    path.parent.mkdir(parents=True, exist_ok=True)
    record = [f"{info}/RECORD,,", *more.get("record", ())]
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, content in files.items():
            data = content.encode() if isinstance(content, str) else content
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
            record.append(f"{member},sha256={digest},{len(data)}")
            entry = zipfile.ZipInfo(member)
            entry.external_attr = 0o100755 << 16 if member in more.get("executable", ()) else 0
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
        archive.writestr(zipfile.ZipInfo(f"{info}/RECORD"), "\n".join(record) + "\n")
    return path


def noisy_wheel(folder, name, megabytes):
    noise = random.Random(name).randbytes(int(megabytes * 2**20))
    return make_wheel(folder, name, files={f"{name}/__init__.py": "", f"{name}/noise": noise})


def compile_library(folder, source, *flags, name="library.so", suffix=".c", compiler="gcc"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"source{suffix}").write_text(source)
    position_independent = ["-Xcompiler", "-fPIC"] if suffix == ".cu" else ["-fPIC"]
    command = [compiler, "-shared", *position_independent, f"source{suffix}", *flags, "-o", name]
    subprocess.run(command, cwd=folder, check=True)
    return folder / name


def extension_name(stem):
    return stem + sysconfig.get_config_var("EXT_SUFFIX")


class Server:
    """Serves a folder on loopback, with ranges. `intercept(handler)` may answer first."""

    def __init__(self, folder, tls=None):
        self.folder = Path(folder)
        self.requests = []
        self.intercept = lambda handler: False
        self.ranges = True
        server = self

        class Handler(http.server.BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_GET(self):
                headers = {name.lower(): value for name, value in self.headers.items()}
                server.requests.append((self.path, headers | {":method": self.command}))
                if not server.intercept(self):
                    server.send_file(self)

            do_CONNECT = do_HEAD = do_PUT = do_POST = do_DELETE = do_GET

            def answer(self, status, body=b"", length=None, **headers):
                self.send_response(status)
                self.send_header("Content-Length", str(len(body) if length is None else length))
                for name, value in headers.items():
                    self.send_header(name.replace("_", "-"), value)
                self.end_headers()
                self.wfile.write(b"" if self.command == "HEAD" else body)
                self.close_connection = length is not None
                return True

            def log_message(self, *arguments):
                pass

        self.httpd = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.httpd.handle_error = lambda *arguments: None
        if tls:
            self.httpd.socket = tls.wrap_socket(self.httpd.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.httpd.server_port}"
        threading.Thread(target=self.httpd.serve_forever, args=[0.02], daemon=True).start()

    def send_file(self, handler):
        path = self.folder / handler.path.removeprefix(self.url).lstrip("/")
        wants_json = "json" in handler.headers.get("Accept", "") and (path / "index.json").exists()
        if path.is_dir():
            path /= "index.json" if wants_json else "index.html"
        if not path.is_file():
            return handler.answer(404)
        body = path.read_bytes()
        kind = "application/vnd.pypi.simple.v1+json" if wants_json else "text/html"
        if not (self.ranges and handler.headers.get("Range")):
            return handler.answer(200, body, Content_Type=kind)
        first, last = handler.headers["Range"].removeprefix("bytes=").split("-")
        start = int(first) if first else max(len(body) - int(last), 0)
        end = int(last) + 1 if first and last else len(body)
        span = f"bytes {start}-{end - 1}/{len(body)}"
        return handler.answer(206, body[start:end], Content_Range=span)

    def downloads(self):
        """The wheels that were asked for whole."""
        asked = [each for each in self.requests if each[1][":method"] != "HEAD"]
        whole = [path for path, headers in asked if "range" not in headers]
        return [path.rsplit("/", 1)[-1] for path in whole if path.endswith(".whl")]

    def stop(self):
        self.httpd.shutdown()
        self.httpd.server_close()


class Index(Server):
    """A Python index, as JSON and HTML pages."""

    def __init__(self, folder, tls=None):
        super().__init__(folder, tls)
        self.simple = f"{self.url}/simple"
        self.entries = {}

    def add(self, name, version="1.0", uploaded="2020-01-01", yanked=False, **wheel):
        return self.list(name, make_wheel(self.folder, name, version, **wheel), uploaded, yanked)

    def list(self, name, path, uploaded="2020-01-01", yanked=False, **fields):
        entries = self.entries.setdefault(name, {})
        entries[path.name] = {
            "filename": path.name,
            "url": f"../../{path.name}",
            "hashes": {"sha256": sha256(path)},
            "size": path.stat().st_size,
            "upload-time": f"{uploaded}T12:00:00Z",
            "yanked": yanked,
            **fields,
        }
        page = self.folder / "simple" / name
        page.mkdir(parents=True, exist_ok=True)
        listing = {"meta": {"api-version": "1.1"}, "name": name, "files": list(entries.values())}
        (page / "index.json").write_text(json.dumps(listing))
        link = '<a href="{url}#sha256={hashes[sha256]}">{filename}</a>'
        (page / "index.html").write_text("".join(link.format(**each) for each in entries.values()))
        return path
