"""Small valid inputs for the targets of tests/fuzz/parser_fuzzer.cpp, by their names."""

import base64
import gzip
import io
import json
import struct
import tarfile
import zipfile
from collections.abc import Sequence
from pathlib import Path

PASTES = Path(__file__).resolve().parents[2] / "tests/data/pastes"
DIGEST = "0123456789abcdef" * 4
TIME = "2024-01-02T03:04:05Z"
WHEEL = "demo-1.0-cp311-cp311-manylinux_2_28_x86_64.whl"
SITE = "https://files.invalid"
TOKEN = "tfget_" + "0" * 40
METADATA = """\
Metadata-Version: 2.4
Name: demo
Version: 1.0
Summary: A demonstration
License-Expression: MIT
Requires-Python: >=3.8
Requires-Dist: other[gpu]>=2; extra == "all"

[![badge](a.svg)](b)

It does little.
"""

REQUIREMENTS = f"""\
# A comment
-i {SITE}/simple --extra-index-url={SITE}/more
--only-binary :all: --no-binary demo,other
-f wheels --pre
-r base.txt
-c ../limits.txt
-e ./tool[test]
demo[gpu]==1.0 ; python_version >= "3.8" \\
    --hash=sha256:{DIGEST} --hash=sha512:{DIGEST * 2}
other @ {SITE}/${{FOLDER}}/other-2.zip  # A note
"""

CONDA_FILE = """\
name: demo
channels:
  - defaults
dependencies:
  - python=3.11.4
  - extra::numpy >=1.20,<2
  - pytorch=2.1.0=py3.11_cuda12.1
  - "scipy[version='1.11.*', build=py*]"
  - opencv 4.8.0 py311_0  # [not win]
  - cudatoolkit=11.8
  - pip:
      - -r more.txt
      - demo==1.0
"""

PYPROJECT = f"""\
[build-system]
requires = ["setuptools>=61"]
build-backend = "backend"
backend-path = ["tools"]
[project]
name = "app"
version = "1.0"
requires-python = ">=3.8"
dynamic = ["readme"]
dependencies = ["demo>=1"]
optional-dependencies.gpu = ["other; os_name == 'posix'"]
[dependency-groups]
dev = ["pytest", {{include-group = "lint"}}]
lint = ["ruff"]
[tool.uv]
default-groups = ["dev"]
override-dependencies = ["other<3"]
workspace.members = ["packages/*"]
[tool.uv.sources]
app = {{workspace = true}}
demo = [{{git = "{SITE}/demo.git", tag = "v1", subdirectory = "a", marker = "os_name != 'nt'"}}]
other = {{path = "other", editable = true}}
third = {{url = "{SITE}/third.zip"}}
"""

UV_SETTINGS = f"""\
[tool.uv]
index-url = "{SITE}/simple"
find-links = ["wheels"]
pip = {{extra-index-url = ["{SITE}/more"], no-index = false}}
sources.demo = [{{index = "own", marker = "sys_platform == 'linux'"}}]
[[tool.uv.index]]
name = "own"
url = "{SITE}/own"
format = "flat"
explicit = true
default = false
"""

PIP_SETTINGS = f"""\
; A comment
[DEFAULT]
timeout: 30
[global]
index_url = {SITE}/simple
extra-index-url =
    {SITE}/a
    {SITE}/b
[install]
pre = yes
only-binary = :all:
no-build-isolation = false
config-settings = a=b
uploaded-prior-to = 2024-01-02 03:04
"""

PYLOCK = f"""\
lock-version = "1.0"
created-by = "tfget"
requires-python = ">=3.8"
environments = ["sys_platform == 'linux'"]
extras = ["gpu"]
[[packages]]
name = "demo"
version = "1.0"
marker = "'gpu' in extras"
sdist = {{path = "demo-1.0.tar.gz", upload-time = {TIME}, hashes.sha256 = "{DIGEST}"}}
wheels = [{{url = "{SITE}/{WHEEL}", size = 9, hashes.sha256 = "{DIGEST}"}}]
[[packages]]
name = "other"
vcs = {{type = "git", url = "{SITE}/other.git", commit-id = "{DIGEST[:40]}"}}
[[packages]]
name = "app"
directory = {{path = "app", editable = true}}
[tool.tfget]
format = 1
hosts = [{{name = "node", requested = ["demo"], with = ["{DIGEST}"]}}]
[[tool.tfget.artifacts]]
kind = "wheel"
name = "demo"
version = "1.0"
sha256 = "{DIGEST}"
file.url = "{SITE}/{WHEEL}"
needs = {{tag = "cp311-cp311-linux_x86_64", cuda = "12.1"}}
signer = {{publisher = "a", key = "b", registry.url = "{SITE}", root = "{DIGEST}"}}
"""

UV_LOCK = f"""\
version = 1
requires-python = ">=3.8"
manifest.members = ["app"]
[[package]]
name = "app"
version = "1.0"
source = {{editable = "."}}
dependencies = [{{name = "demo", extra = ["gpu"], marker = "extra != 'extra-3-app-cpu'"}}]
dev-dependencies.dev = [{{name = "other"}}]
metadata.requires-dist = [{{name = "demo", specifier = ">=1"}}]
[[package]]
name = "demo"
version = "1.0"
source = {{registry = "{SITE}/simple"}}
resolution-markers = ["sys_platform == 'linux'"]
optional-dependencies.gpu = [{{name = "other"}}]
sdist = {{url = "{SITE}/demo-1.0.tar.gz", hash = "sha256:{DIGEST}", size = 9}}
wheels = [{{url = "{SITE}/{WHEEL}", hash = "sha256:{DIGEST}", upload-time = "{TIME}"}}]
[[package]]
name = "other"
version = "2"
source = {{git = "{SITE}/other.git?subdirectory=a#{DIGEST[:40]}"}}
"""

HTML_PAGE = f"""\
<!DOCTYPE html><base href="../../files/"><!-- <a href="old.zip"> -->
<meta name="pypi:tracks" content="{SITE}/simple/demo/">
<a href="{WHEEL}#sha256={DIGEST}" data-requires-python="&gt;=3.8,&#60;4" data-yanked
   data-core-metadata='sha256={DIGEST}' data-upload-time={TIME}>{WHEEL}</a>
<A HREF=//files.invalid/demo-1.0.tar.gz#md5={DIGEST[:32]}>source</A>
"""

JSON_PAGE = {
    "meta": {"api-version": "1.1", "tracks": [f"{SITE}/simple/demo/"]},
    "alternate-locations": [],
    "files": [
        {
            "filename": WHEEL,
            "url": f"../../{WHEEL}",
            "size": 9,
            "hashes": {"sha256": DIGEST},
            "upload-time": "2024-01-02T03:04:05.678+01:00",
            "requires-python": ">=3.8",
            "yanked": "broken",
            "core-metadata": {"sha256": DIGEST},
        }
    ],
}

RELEASE = {
    "draft": False,
    "assets": [
        {
            "name": WHEEL,
            "browser_download_url": f"{SITE}/v1/{WHEEL}",
            "digest": f"sha256:{DIGEST}",
            "size": 9,
            "updated_at": TIME,
        }
    ],
}

VARIANTS = {
    "$schema": f"{SITE}/v0.0.3.json",
    "default-priorities": {
        "namespace": ["nvidia"],
        "feature": {"nvidia": ["sm_arch"]},
        "property": {"nvidia": {"sm_arch": ["90_real"]}},
    },
    "providers": {"nvidia": {"install-time": False}},
    "variants": {"cu126": {"nvidia": {"sm_arch": ["90_real"]}}, "null": {}},
}

DOWNLOAD = {"url": f"{SITE}/a.tgz", "version": "2.3.0", "platform": "linux_x86_64"}
DOWNLOADS = [
    DOWNLOAD | {"name": "libtensorflow", "like": "tensorflow", "sha256": DIGEST, "licence": "MIT"},
    DOWNLOAD | {"name": "runtime-cudnn", "cuda": "10.1", "provides": ["libcudnn.so.7"]},
]

BUILD = {
    "name": "demo",
    "version": "1.0+cu121",
    "tag": "cp311-cp311-manylinux_2_28_x86_64",
    "requires_dist": ["other>=2"],
    "isa": ["avx2"],
    "glibc": "2.28",
    "cuda": "12.1",
    "sass": ["sm_80"],
    "libraries": ["libcudart.so.12"],
    "numpy": "<2",
    "evidence": [{"fact": "isa", "file": "a.so"}],
}

HOST = {
    "os": "linux",
    "arch": "x86_64",
    "isa": ["sse4_2", "avx2"],
    "libc": "glibc 2.28",
    "python": "3.11",
    "python_abi": "cp311",
    "driver": "535.104.05",
    "gpus": [{"name": "A100", "cc": "8.0", "memory": 2**35}],
    "libraries": {"libcudart.so.12": "12.1"},
    "unknown": ["cpu"],
}

ERROR_LOGS = [
    "ImportError: libcublas.so.9.0: cannot open shared object file: No such file or directory\n",
    "ImportError: /lib/libc.so.6: version `GLIBC_2.28' not found (required by /env/a.so)\r\n",
    "\x1b[31mImportError: a.so: undefined symbol: _ZN3c104cuda9SetDeviceEi\x1b[0m\n",
    "RuntimeError: CUDA error: no kernel image is available for execution on the device\n",
]

FORM = (
    'multipart/form-data; boundary="b"\n--b\r\n'
    'Content-Disposition: form-data; name=":action"\r\n\r\nfile_upload\r\n--b\r\n'
    f'Content-Disposition: form-data; name=content; filename="{WHEEL}"\r\n\r\nPK\r\n--b--\r\n'
)

FILE = {"sha256": DIGEST, "project": "demo", "filename": WHEEL, "yanked": "broken"}
CHANGE = {"project": "demo", "added": [["lib/a.py", 9, 1]], "removed": ["bin/a"], "kept": ["b"]}
SINCE = {"trees": [{"root": DIGEST, "version": 2}], "indexes": ["targets/projects/demo.json"]}


def document(**members: object) -> str:
    return json.dumps({"format": 1, **members})


def tar(files: dict[str, str]) -> bytes:
    """Without the padding to a whole record. A long name gets an extended header."""
    whole = b""
    for name, text in files.items():
        member = tarfile.TarInfo(name)
        member.size = len(text)
        whole += (
            member.tobuf(tarfile.PAX_FORMAT) + text.encode() + bytes(-len(text) % tarfile.BLOCKSIZE)
        )
    return whole + bytes(2 * tarfile.BLOCKSIZE)


def zipped(files: dict[str, str]) -> bytes:
    whole = io.BytesIO()
    with zipfile.ZipFile(whole, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return whole.getvalue()


def sdists() -> list[bytes]:
    files = {"demo-1.0/pyproject.toml": "", "demo-1.0/PKG-INFO": METADATA}
    extended = tar(files | {"demo-1.0/" + "long" * 30: ""})
    return [tar(files), extended, gzip.compress(tar(files), mtime=0), zipped(files)]


def vendor_packages() -> list[bytes]:
    files = tar({"./usr/lib/libdemo.so.1": "code"})
    parts = {"debian-binary": b"2.0\n", "control.tar": tar({"./control": ""}), "data.tar": files}
    debian = b"!<arch>\n" + b"".join(
        f"{name:<16}{0:<12}{0:<6}{0:<6}{644:<8}{len(part):<10}`\n".encode() + part
        for name, part in parts.items()
    )
    script = (
        '#!/bin/sh\n# This script was generated using Makeself 2.1.4\nlabel="Demo"\n'
        f'filesizes="{len(files)}"\noffset=`head -n 5 "$0" | wc -c`\n'
    )
    return [files, debian, script.encode() + files]


def identity_tokens() -> list[bytes]:
    """They are well formed, and their signatures are wrong."""

    def number(digits: str) -> str:
        return base64.urlsafe_b64encode(bytes.fromhex(digits)).decode().rstrip("=")

    def token(algorithm: str, size: int, **key: str) -> bytes:
        claims = {"iss": SITE, "aud": ["a", 1], "nbf": 1, "exp": 2_000_000_000}
        parts = [{"alg": algorithm, "kid": "k"}, claims, {"keys": [{"kid": "k", **key}]}]
        return "".join(json.dumps(part) + "\n" for part in parts).encode() + b"\x01" * size

    # The curve's generator.
    x = number("6b17d1f2e12c4247f8bce6e563a440f277037d812deb33a0f4a13945d898c296")
    y = number("4fe342e2fe1a7f9b8ee7eb4a7c0f9e162bce33576b315ececbb6406837bf51f5")
    return [
        token("RS256", 256, kty="RSA", use="sig", n=number("c5" * 256), e="AQAB"),
        token("ES256", 64, kty="EC", crv="P-256", x=x, y=y),
    ]


def parser_seeds() -> dict[str, Sequence[str | bytes]]:
    record = {"name": "demo", "version": "1.0", "sha256": DIGEST, "size": 9, "depends": ["a >=1"]}
    record["url"] = f"{SITE}/t/**********/main/noarch/demo-1.0-0.conda"
    return {
        "version": ["1!2.0rc1.post2.dev3+cu121.a\n>=1.0,!=1.5.*,~=2.0,===2", "v1.0-1\n1.0a0"],
        "requirement": [
            "Demo_Name[a,b] (>=1,<2); python_version < '3.12' and (extra == 'gpu' or os_name!='')",
            f'demo @ {SITE}/demo.zip ; "linux" not in sys_platform',
        ],
        "wheel-name": [WHEEL, "demo-1.0+cpu-2b-py2.py3-none-win_amd64.macosx_11_0_arm64-cu126.whl"],
        "flavour": ["cpu", "cu126", "rocm6.4", "pt29cu130", "cu12torch2.4cxx11abiTRUE"],
        "requirements-file": [REQUIREMENTS],
        "conda-file": [CONDA_FILE],
        "toml": [PYPROJECT, f"# A\na.'b'.c = [1, 2.5, {TIME}, 03:04:05]  # B\nd = '''\n#'''\n"],
        "pyproject": [PYPROJECT],
        "uv-settings": [UV_SETTINGS],
        "pip-settings": [PIP_SETTINGS, "[install]\nuploaded-prior-to = P3D\n"],
        "netrc": ['machine files.invalid login a password "b c"\nmacdef m\nx\n\ndefault login d\n'],
        "pylock": [PYLOCK],
        "uv-lock": [UV_LOCK],
        "url": [
            "https://a:b%40@files.invalid:8443/t/secret/a%2B b/?sig=c#d\n../e/./f?g",
            f"http://[2001:db8::1]/{TOKEN}/\n//files.invalid/a",
            "file:///srv/registry/\na.whl",
        ],
        "html-page": [HTML_PAGE],
        "json-page": [json.dumps(JSON_PAGE)],
        "releases": [json.dumps(RELEASE), json.dumps([RELEASE])],
        "variants": [
            "a; 'nvidia :: sm_arch' in variant_features or variant_label == 'cu126'\n"
            + json.dumps(VARIANTS)
        ],
        "download-table": [document(downloads=DOWNLOADS[:1]), document(downloads=DOWNLOADS)],
        "upstream-listing": [
            document(name="demo", expires=TIME, readings={DIGEST: BUILD}, withheld="") + "\n{}"
        ],
        "deleted": [document(builds=[{**FILE, "time": TIME, "reason": "old", "blobs": [DIGEST]}])],
        "pruned": [document(files=[FILE | {"origin": DIGEST}])],
        "policy": [
            document(upstream=True, mixed=["a"], denied=["d*x"], only=["*o"], beside={"demo": "u"}),
            document(blocked=["demo==1.2"], min_age=604800),
        ],
        "conda-answer": [
            f"{SITE}/t/secret/main\n" + json.dumps({"result": {"pkgs": [record]}}),
            json.dumps({"channels": ["main"], "exception_name": "Unsatisfiable", "message": "no"}),
        ],
        "s3-reply": [
            '<?xml version="1.0"?><ListBucketResult><IsTruncated>false</IsTruncated>'
            "<Contents><Key>a&amp;b</Key><Size>9</Size></Contents></ListBucketResult>"
        ],
        "host": [document(**HOST)],
        "build": [document(**BUILD)],
        "paste": [path.read_bytes() for path in sorted(PASTES.iterdir())],
        "error-log": [*ERROR_LOGS, "".join(ERROR_LOGS).encode("utf-16")],
        "symbol-name": [
            "_ZN10tensorflow5ScopeD1Ev",
            "_ZNK3c106detail3getINSt7__cxx1112basic_stringIcEEEEvRKT_",
            "?NewSession@tensorflow@@YAPEAVSession@1@AEBUSessionOptions@1@@Z",
            "__nvJitLinkAddData_12_1@libnvJitLink.so.12",
        ],
        "http-request": [
            "GET /simple/demo/?a=b+c&d=%2F HTTP/1.1\r\nHost: a\r\nAccept: b\r\nAccept: c\r\n\r\n",
            f"PUT {SITE}/a HTTP/1.0\r\nConnection: keep-alive\r\nContent-Length: 3\r\n\r\nabc",
            "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n3;a\r\nabc\r\n0\r\nB: c\r\n\r\n",
        ],
        "multipart": [FORM],
        "profile": [
            "auto\nolinux ax86_64 cglibc-2.28 x3.4.25 i__8 d535.1 k12.2 g8.0 llibcudnn.so.8=8.9",
            b"\x80\x83g- pstub uisa navx\n\x81",
        ],
        "identity-token": identity_tokens(),
        "metadata": [METADATA, "Name: a\r\nVersion: 1\r\nDescription: One\r\n        two\r\n"],
        "sdist": sdists(),
        "vendor-package": vendor_packages(),
        "secrets": [
            f"demo/settings.py\ntoken = '{TOKEN}'\n",
            f"demo/key.pem\n-----BEGIN PRIVATE KEY-----\n{'A' * 64}\n-----END PRIVATE KEY-----\n",
            "demo/.env\nPASSWORD=example\n",
            "demo/.pypirc\n[own]\npassword = example\n",
        ],
        "journal": [
            document(**CHANGE, creating=True, skeleton=[]),
            document(format=2, id=DIGEST[:16], made=1, changes=[CHANGE], areas=["lib"]),
            document(format=2, id=DIGEST[:16], made_folders=["lib/a"]),
        ],
        "bytecode-bundle": [(struct.pack("<II", 4, 5) + b"a.py" + b"bytes") * 2],
        "mirror-export": [
            tar({"since.json": document(**SINCE), "more/1/mirrored.json": document(builds=[])}),
            tar({"./targets/projects/demo.json": "{}", "long" * 30: ""}),
        ],
        "since": [document(**SINCE)],
    }
