"""What arrives is checked: every hash, the end of a compressed answer, and that it is no error
page."""

import gzip
import hashlib
import shutil
from pathlib import Path

import pytest
from kit import Index, make_wheel, sha256
from sdists import add_sdist

ALGORITHMS = ["md5", "sha1", "sha224", "sha256", "sha384", "sha512", "sha3_256", "blake2b"]
PORTAL = b'<html><title>Please sign in</title><a href="/vpn-client.zip">Get the VPN</a></html>'


def right(algorithm, path):
    return hashlib.new(algorithm, path.read_bytes()).hexdigest()


def wrong(algorithm):
    return hashlib.new(algorithm).hexdigest()


def link_only(index, name, link, attributes=""):
    page = index.folder / "simple" / name
    (page / "index.json").unlink(missing_ok=True)
    (page / "index.html").write_text(f'<a href="../../{link}" {attributes}>it</a>')


@pytest.mark.slow
def test_each_hash_in_a_named_address(tfget, index):
    wheel = index.add("demo")
    for address in [f"{index.url}/{wheel.name}", wheel.as_uri()]:
        every = "&".join(f"{each}={right(each, wheel).upper()}" for each in ALGORITHMS)
        tfget("resolve", f"demo @ {address}#egg=demo&{every}")
        for algorithm in ALGORITHMS:
            named = f"demo @ {address}#egg=demo&{every}&{algorithm}={wrong(algorithm)}"
            assert "digest" in tfget("resolve", named, code=4).err
        tfget("resolve", f"{address}#sha256={wrong('sha256')}", "--sha256", sha256(wheel), code=4)
        assert "128 hex digits" in tfget("resolve", f"{address}#sha512=", code=2).err


@pytest.mark.parametrize("is_cached", [False, True])
def test_each_hash_on_a_page(tfget, index, is_cached):
    wheel = index.add("demo")
    if is_cached:
        tfget("resolve", "demo")
    known = {"sha256": sha256(wheel)}
    for algorithm in ["md5", "sha512"]:
        bad = f"{algorithm}={wrong(algorithm)}"
        index.list("demo", wheel, hashes={**known, algorithm: wrong(algorithm)})
        assert algorithm in tfget.install("demo", code=4).err
        index.list("demo", wheel, url=f"../../{wheel.name}#{bad}")
        tfget.install("demo", code=4)
        for fragment in [bad, f"sha256={sha256(wheel)}&{bad}"]:
            link_only(index, "demo", f"{wheel.name}#{fragment}")
            tfget.install("demo", code=4)
    for fragment in [f"egg=demo&sha256={wrong('sha256')}", "sha256=abc"]:
        link_only(index, "demo", f"{wheel.name}#{fragment}")
        tfget.install("demo", code=4)
    assert not (tfget.folder / "env").exists()


def test_a_hash_that_has_passed_takes_no_second_download(tfget, index):
    wheel = make_wheel(index.folder, "demo")
    index.list("demo", wheel, hashes={"sha256": sha256(wheel), "md5": right("md5", wheel)})
    tfget.install("demo")
    shutil.rmtree(tfget.folder / "env")
    tfget.install("demo")
    assert index.downloads() == [wheel.name]


def test_a_source_archive_is_checked_before_it_is_built(tfget, index):
    add_sdist(index, "demo")
    link_only(index, "demo", f"demo-1.0.tar.gz#sha1={wrong('sha1')}")
    assert "building" not in tfget.install("demo", code=4).err


def test_each_hash_in_a_requirement_or_a_lock(tfget, index, tmp_path):
    wheel = index.add("demo")
    tfget("lock", "demo")
    lock = (tmp_path / "pylock.toml").read_text()
    requirements = tmp_path / "requirements.txt"
    for digest, code in [(wrong("sha512"), 4), (right("sha512", wheel), 0)]:
        for spec in ["demo==1.0", f"demo @ {index.url}/{wheel.name}"]:
            requirements.write_text(
                f"{spec} --hash=sha384:{wrong('sha384')} --hash=sha512:{digest}"
            )
            tfget.install("-r", requirements, "--reinstall", code=code)
        more = lock.replace("hashes = {", f'hashes = {{ sha512 = "{digest}",')
        (tmp_path / "pylock.toml").write_text(more)
        for source in [[], ["--no-index"]]:
            tfget.install("-r", "pylock.toml", "--reinstall", *source, code=code)


def test_a_metadata_file_is_checked(tfget, index):
    index.add("app", requires=["demo"])
    wheel = make_wheel(index.folder, "demo")
    metadata = index.folder / f"{wheel.name}.metadata"
    metadata.write_text("Name: demo\nVersion: 1.0\n")
    index.list("demo", wheel, **{"core-metadata": {"sha512": right("sha512", metadata)}})
    tfget.install("app", "--dry-run")
    index.list("demo", wheel, **{"core-metadata": {"sha512": wrong("sha512")}})
    assert ".metadata" in tfget.install("app", "--dry-run", code=4).err
    link_only(index, "demo", wheel.name, f'data-core-metadata="md5={wrong("md5")}"')
    assert ".metadata" in tfget.install("app", "--dry-run", code=4).err

    metadata.write_bytes(PORTAL)
    link_only(index, "demo", wheel.name, 'data-core-metadata="true"')
    assert "Please sign in" in tfget.install("app", "--dry-run", code=4).err


def test_a_compressed_page_must_reach_its_end(tfget, index):
    for minor in range(40):
        index.add("demo", f"1.{minor}")
    whole = gzip.compress((index.folder / "simple/demo/index.html").read_bytes())

    def answer_with(body, encoding="gzip"):
        index.intercept = lambda asked: (
            asked.path.endswith("/") and asked.answer(200, body, Content_Encoding=encoding)
        )

    for body in [b"", whole[: len(whole) // 2], whole[:-1]]:
        answer_with(body)
        assert "truncated" in tfget("resolve", "demo", env={"PIP_RETRIES": 0}, code=6).err
    answer_with(whole, "br")
    assert "not asked for" in tfget("resolve", "demo", code=6).err
    answer_with(whole)
    assert "1.39" in tfget("resolve", "demo").out


@pytest.mark.parametrize(
    ("body", "kind", "cause"),
    [
        (PORTAL, "text/html", "Please sign in"),
        (b"Quota exceeded", "text/plain", "Quota exceeded"),
        (b'{"error": "slow down"}', "application/json", "slow down"),
        (PORTAL * 2000, "application/octet-stream", "Please sign in"),
        (b"", "text/html", "empty answer"),
    ],
    ids=["html", "text", "json", "long", "empty"],
)
@pytest.mark.many_cases
def test_an_error_page_is_named_and_not_kept(tfget, index, serve, tmp_path, body, kind, cause):
    wheel = index.add("demo", "2.0")
    public = serve(tmp_path / "public", kind=Index)
    shared = public.add("demo", "1.0")
    index.list("demo", Path(shutil.copy(shared, index.folder)))
    tfget.environ["PIP_EXTRA_INDEX_URL"] = public.simple

    def spoil(ending):
        index.intercept = lambda asked: (
            asked.path.endswith(ending) and asked.answer(200, body, Content_Type=kind)
        )

    spoil("/")
    assert cause in tfget.install("demo", code=6).err
    spoil(".whl")
    for spec in ["demo", f"{index.url}/{wheel.name}"]:
        assert cause in tfget.install(spec, code=4).err
    assert list((tmp_path / "home/cache").rglob("*.part")) == []
    spoil("nothing")
    tfget.install("demo")
    assert tfget.versions() == {"demo": "2.0"}


@pytest.mark.parametrize(
    "page",
    ["<html><body></body></html>", "<h1>Links for demo</h1>", "<title>Index of /demo</title>"],
)
def test_a_project_with_no_files_is_no_error_page(tfget, index, page):
    index.intercept = lambda asked: asked.answer(200, page.encode(), Content_Type="text/html")
    tfget("resolve", "demo", code=3)
