"""The upstream cache keeps only what the upstream meant to send."""

import gzip
import hashlib
import json
import zipfile
from pathlib import Path
from urllib.parse import urljoin

import pytest
from installers import pip
from served import wait_until
from test_upstream import add_sdist, cache, files_of, link_to, upstream  # noqa: F401

# ruff: noqa: F811 (the imported fixtures)

ERROR_PAGE = b"<html><h1>Down for maintenance</h1><a href='/base-status'>Status</a></html>"


def answer_all_with(upstream, body, kind="text/html"):
    upstream.intercept = lambda handler: handler.answer(200, body, Content_Type=kind)


def relist(upstream, name, **fields):
    page = upstream.folder / f"simple/{name}/index.json"
    listing = json.loads(page.read_text())
    listing["files"][0].update(fields)
    page.write_text(json.dumps(listing))


@pytest.fixture
def unhashed(cache, upstream, tmp_path):
    """By link, the bytes of a wheel, its metadata and an sdist, of which no hash is listed."""
    wheel = upstream.add("base")
    metadata = zipfile.ZipFile(wheel).read("base-1.0.dist-info/METADATA")
    Path(f"{wheel}.metadata").write_bytes(metadata)
    add_sdist(upstream, "source", tmp_path)
    sdist = upstream.folder / "source-1.0.tar.gz"
    relist(upstream, "base", hashes={}, size=None, **{"core-metadata": True})
    relist(upstream, "source", hashes={}, size=None)
    link = link_to(cache, "base")
    return {
        link: wheel.read_bytes(),
        f"{link}.metadata": metadata,
        link_to(cache, "source"): sdist.read_bytes(),
    }


def test_an_error_page_is_not_kept_as_a_file(cache, upstream, unhashed):
    wheel = next(iter(unhashed.values()))
    for body in [ERROR_PAGE, b"", gzip.compress(ERROR_PAGE), wheel[:60]]:
        answer_all_with(upstream, body)
        assert [cache.get(link).status for link in unhashed] == [502] * 3
    upstream.intercept = lambda handler: False
    assert {link: cache.get(link).body for link in unhashed} == unhashed


def test_one_that_was_kept_is_fetched_again(cache, unhashed, tmp_path):
    for link in unhashed:
        cache.get(link)
    cache.stop()
    kept = list(tmp_path.glob("served.state/upstream/v1/*/files/*/*"))
    assert len(kept) == 3
    for path in kept:
        path.write_bytes(ERROR_PAGE)
    cache.start()
    assert {link: cache.get(link).body for link in unhashed} == unhashed


@pytest.mark.parametrize(
    ("body", "kind"), [(ERROR_PAGE, "text/html"), (b'{"error": "busy"}', "application/json")]
)
def test_an_error_page_is_not_taken_for_a_projects(cache, upstream, body, kind):
    upstream.add("base")
    files = files_of(cache, "base")
    answer_all_with(upstream, body, kind)
    upstream.requests.clear()
    wait_until(lambda: files_of(cache, "base") == files and upstream.requests, "the page's age")
    cache.stop()
    cache.start()
    assert files_of(cache, "base") == files
    assert cache.get("/simple/unseen/").status == 502


def test_every_hash_is_checked(tfget, cache, upstream):
    def listed(name, **wrong):
        wheel = upstream.add(name)
        right = {
            each: hashlib.new(each, wheel.read_bytes()).hexdigest() for each in name.split("-")
        }
        relist(upstream, name, hashes=right | wrong)
        return link_to(cache, name)

    links = [listed("md5", sha512="0" * 128), listed("sha256", md5="0" * 32)]
    listed("sha512-md5")
    cache.stop()
    answer_all_with(upstream, ERROR_PAGE)
    cache.start()
    assert set(files_of(cache, "sha512-md5")[0]["hashes"]) == {"sha512", "md5"}
    upstream.intercept = lambda handler: False
    assert [cache.get(link).status for link in links] == [502, 502]
    assert "#sha512=" in cache.get("/simple/sha512-md5/").text
    assert pip(tfget, urljoin(cache.url, "/simple/"), "sha512-md5").releases == ["sha512_md5-1.0"]
