"""What tools/package has left in dist/. tools/package-check runs this."""

import os
import re
import shutil
import ssl
import sys
import zipfile
from pathlib import Path

import pytest
from kit import ROOT, Index, Tfget
from libraries import run
from wine import WindowsTfget, Wine, dos

DIST = ROOT / "dist"
SYSROOT = os.environ["TFGET_SYSROOT"]
# A program in it finds an empty folder where the checkout is.
APART = ["unshare", "-rm", "sh", "-c", f'mount -t tmpfs none "{ROOT}" && exec "$@"', "sh"]


def package(pattern):
    (path,) = DIST.glob(pattern)
    return path


@pytest.fixture
def unpacked(tmp_path):
    run("tar", "-xf", package("*.tar.xz"), "-C", tmp_path)
    return next(tmp_path.glob("tfget-*/bin/tfget"))


def installs_tensorflow(program, folder, spec="tensorflow==1.12", prefix=()):
    tfget = Tfget(folder, online=True)
    tfget.program = [*APART, *prefix, program]
    (smoke,) = tfget("install", spec, "--env", "env", "--json").json["smoke"]
    assert (smoke["status"], smoke["devices"]) == ("passed", ["CPU:0"])


def clean_environment(folder):
    run(os.path.realpath(sys.executable), "-m", "venv", folder)
    return folder / "bin"


def test_the_checksums_cover_every_package():
    checked = run("sha256sum", "--check", "SHA256SUMS", cwd=DIST).splitlines()
    assert len(checked) == len(list(DIST.iterdir())) - 1 == 5


def test_the_program_asks_only_for_glibc_2_17(unpacked):
    headers = run("objdump", "-p", unpacked)
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", headers))) <= 17
    needed = set(re.findall(r"NEEDED +(\w+)", headers))
    assert needed <= {"ld", "libc", "libdl", "libm", "libpthread", "librt"}
    assert "RPATH" not in headers and "RUNPATH" not in headers
    licences = {path.stem for path in unpacked.parents[1].glob("share/doc/tfget/licences/*")}
    assert {"openssl", "libarchive", "zydis", "libzstd-dev", "compiler-runtime"} <= licences


def test_the_tarball_on_a_core_2_with_glibc_2_17(unpacked, tmp_path):
    # LD_LIBRARY_PATH would reach its children too, which run outside the emulator.
    root = tmp_path / "root"
    (root / "etc").mkdir(parents=True)
    (root / "etc/ld.so.cache").touch()
    (root / "lib64").symlink_to(f"{SYSROOT}/lib64")
    prefix = ["qemu-x86_64", "-cpu", "core2duo", "-L", root]
    tfget = Tfget(tmp_path, online=True)
    tfget.program = [*APART, *prefix, unpacked]
    host = tfget("host", "--json").json
    assert host["libc"] == "glibc 2.17" and not {"sse4_1", "avx"} & set(host["isa"])
    assert "AVX" in tfget("resolve", "tensorflow==1.12", code=3).text
    choice = tfget("resolve", "tensorflow<1.13", "--json").json
    assert choice["chosen"]["version"] == "1.5.0"
    newer = [each for each in choice["rejected"] if each["version"] == "1.5.1"]
    assert "isa" in {finding["cause"] for each in newer for finding in each["findings"]}
    installs_tensorflow(unpacked, tmp_path, "tensorflow<1.13", prefix)


@pytest.mark.parametrize(
    "bundle",
    [
        "ssl/certs/ca-certificates.crt",
        "pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
        "pki/tls/certs/ca-bundle.crt",
        "ssl/ca-bundle.pem",
        "ssl/cert.pem",
        "elsewhere.pem",
    ],
)
def test_it_finds_each_distributions_authorities(unpacked, tmp_path, bundle):
    cert = tmp_path / "etc" / bundle
    cert.parent.mkdir(parents=True)
    making = "openssl req -x509 -newkey ed25519 -nodes -days 2 -subj /CN=test -keyout key"
    run(*making.split(), "-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, cwd=tmp_path)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(cert, tmp_path / "key")
    index = Index(tmp_path / "index", context)
    index.add("demo")
    tfget = Tfget(tmp_path)
    tfget.environ = {name: tfget.environ[name] for name in ("TFGET_HOME", "TFGET_VENDORS")}
    tfget.environ["PATH"] = "/usr/bin:/bin"
    script = 'mount --bind etc /etc && exec "$@"'
    tfget.program = ["unshare", "-rm", "sh", "-c", script, "sh", unpacked]
    tfget("search", "demo", "--index-url", index.simple, code=6 if "elsewhere" in bundle else 0)
    index.stop()


def test_the_deb_installs_and_goes(tmp_path):
    (tmp_path / "var/lib/dpkg").mkdir(parents=True)
    dpkg = ["unshare", "-r", "dpkg", f"--root={tmp_path}", "--force-depends", "--log=/dev/null"]
    run(*dpkg, "--install", package("*.deb"))
    assert run(tmp_path / "usr/bin/tfget", "--version").startswith("tfget ")
    for name in ("man/man1/tfget.1.gz", "zsh/vendor-completions/_tfget", "doc/tfget/copyright"):
        assert (tmp_path / "usr/share" / name).is_file()
    run(*dpkg, "--purge", "tfget")
    assert not (tmp_path / "usr").exists()


def test_the_wheel_installs_tensorflow(tmp_path):
    run(sys.executable, "-m", "twine", "check", "--strict", *DIST.glob("*.whl"))
    scripts = clean_environment(tmp_path / "tools")
    run(scripts / "pip", "install", "--no-index", package("*manylinux*.whl"))
    installs_tensorflow(scripts / "tfget", tmp_path)


@pytest.mark.parametrize("libraries", ["the system's", "fetched"])
def test_a_git_url_installs_tensorflow(tmp_path, libraries):
    clone = tmp_path / "clone"
    run("git", "clone", "-q", ROOT, clone)
    scripts = clean_environment(tmp_path / "tools")
    # With nowhere for pkg-config to look, the system lacks libraries.
    environ = {**os.environ, **({"PKG_CONFIG_LIBDIR": "/none"} if libraries == "fetched" else {})}
    run(scripts / "pip", "install", f"git+{clone.as_uri()}", env=environ)
    shutil.rmtree(clone)
    assert ("libarchive" in run("ldd", scripts / "tfget")) == (libraries != "fetched")
    installs_tensorflow(scripts / "tfget", tmp_path)


def test_the_zip_and_the_wheel_for_windows(tmp_path):
    wine = Wine(tmp_path / "wine")
    try:
        exe = WindowsTfget(tmp_path, wine)
        with zipfile.ZipFile(package("*.zip")) as archive:
            archive.extractall(tmp_path)
        top = next(Path(tmp_path).glob("tfget-*"))
        assert (top / "licences/openssl.txt").is_file() and (top / "docs/install.md").is_file()
        exe.program = ["wine", top / "tfget.exe"]
        exe.install(dos(package("*win_amd64.whl")), series="3.10")
        exe.python("-m", "pip", "install", "--force-reinstall", dos(package("*win_amd64.whl")))
        exe.program = ["wine", tmp_path / "env/Scripts/tfget.exe"]
        assert exe("host", "--json").json["os"] == "windows"
    finally:
        wine.stop()
