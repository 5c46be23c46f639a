"""No index can take over a name from another, in an install or in the build of an sdist."""

import json
import shutil

import pytest
from kit import PYTHON, Index, make_wheel, sha256
from sdists import add_sdist
from served import free_port

DENIED = b"<?xml version='1.0'?><Error><Code>AccessDenied</Code></Error>"


@pytest.fixture
def extra(tfget, index, serve, tmp_path):
    server = serve(tmp_path / "extra", kind=Index)
    tfget.environ["PIP_EXTRA_INDEX_URL"] = server.simple
    return server


@pytest.fixture
def rivals(index, extra):
    """`acme` is the extra index's, and a stranger has the name on the main one."""
    extra.add("acme", "1.0")
    index.add("acme", "1.0", files={"acme/__init__.py": "version = 'stranger'"})
    index.add("acme", "99.0")


@pytest.mark.parametrize("is_named", [True, False])
def test_the_public_index_gives_way_with_a_note(tfget, index, extra, rivals, is_named):
    tfget.take_as_public(index)
    if not is_named:
        del tfget.environ["PIP_INDEX_URL"]
    assert f"acme is taken from {extra.simple}" in tfget.install("acme").err
    assert tfget.python("-c", "import acme; print(acme.version)") == "1.0"
    tfget("verify", "--env", "env")


def test_two_others_are_named_with_what_settles_it(tfget, index, extra, rivals):
    refusal = tfget.install("acme", code=4).err
    assert f"{index.simple}/ (PIP_INDEX_URL) and {extra.simple}/ (PIP_EXTRA_INDEX_URL)" in refusal
    assert index.downloads() == extra.downloads() == []
    setting = f"acme={extra.simple}/"
    assert setting in refusal
    assert tfget.plan("acme", "--index-for", setting) == {"acme": "1.0"}
    assert tfget.plan("acme", env={"TFGET_INDEX_FOR": setting}) == {"acme": "1.0"}
    assert "none of the indexes" in tfget.install("acme", "--index-for", "acme=typo", code=2).err


def test_a_mirror_remembers_what_settled_it(tfget, extra, rivals):
    tfget("mirror", "sync", "mirror", "acme", "--index-for", f"acme={extra.simple}/")
    tfget("mirror", "sync", "mirror")
    assert extra.downloads() == ["acme-1.0-py3-none-any.whl"]


def test_a_hash_or_a_lock_settles_it(tfget, extra, rivals, tmp_path):
    digest = sha256(next(extra.folder.glob("*.whl")))
    (tmp_path / "r.txt").write_text(f"acme==1.0 --hash=sha256:{digest}\n")
    tfget("lock", "-r", "r.txt", "--python", PYTHON)
    tfget.install("-r", "pylock.toml")
    assert tfget.python("-c", "import acme; print(acme.version)") == "1.0"


def test_a_file_in_common_merges_also_from_a_directory(tfget, index, tmp_path):
    (tmp_path / "local/acme").mkdir(parents=True)
    shutil.copy(index.add("acme", "1.0"), tmp_path / "local/acme")
    index.add("acme", "2.0")
    assert tfget.plan("acme", env={"PIP_EXTRA_INDEX_URL": tmp_path / "local"}) == {"acme": "2.0"}


@pytest.mark.parametrize("form", ["json", "html"])
def test_an_index_may_say_that_it_tracks_another(tfget, index, extra, rivals, form):
    page = extra.folder / "simple/acme"
    tracked = f"{index.simple}/acme/"
    listing = json.loads((page / "index.json").read_text())
    listing["meta"]["tracks"] = [tracked]
    (page / "index.json").write_text(json.dumps(listing))
    if form == "html":
        (page / "index.json").unlink()
        links = (page / "index.html").read_text()
        (page / "index.html").write_text(f'<meta name="pypi:tracks" content="{tracked}">{links}')
    assert tfget.plan("acme") == {"acme": "99.0"}


def test_find_links_add_to_a_listing_and_are_read_once(tfget, index, serve, tmp_path):
    index.add("app", requires=["dep"])
    index.add("dep", "1.0")
    links = serve(tmp_path / "links")
    wheel = make_wheel(links.folder, "dep", "2.0")
    (links.folder / "index.html").write_text(f'<a href="{wheel.name}">it</a>')
    tfget.environ["PIP_FIND_LINKS"] = f"{links.url}/"
    assert tfget.plan("app") == {"app": "1.0", "dep": "2.0"}
    assert [path for path, _ in links.requests].count("/") == 1
    assert tfget.plan("dep", "--no-index") == {"dep": "2.0"}


@pytest.mark.parametrize("setting", ["PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS"])
@pytest.mark.parametrize("status", [401, 403, 503])
def test_a_refusal_stops_it_and_names_the_setting(tfget, index, serve, tmp_path, setting, status):
    index.add("demo")
    other = serve(tmp_path)
    other.intercept = lambda asked: asked.answer(status, b"token expired")
    refusal = tfget("resolve", "demo", env={setting: f"{other.url}/"}, code=6).err
    assert f"HTTP {status} (set by {setting})" in refusal


def test_a_dead_index_is_named_with_its_file(tfget, index, tmp_path):
    index.add("demo")
    dead = f"http://127.0.0.1:{free_port()}/simple"
    (tmp_path / "pip.conf").write_text(f"[global]\nextra-index-url = {dead}\n")
    refusal = tfget.install("demo", env={"PIP_CONFIG_FILE": "pip.conf"}, code=6).err
    assert "extra-index-url in pip.conf" in refusal
    (tmp_path / "r.txt").write_text(f"demo\n--extra-index-url {dead}\n")
    assert "--extra-index-url at r.txt:2" in tfget.install("-r", "r.txt", code=6).err


def test_a_bucket_denies_what_it_lacks_only_to_the_anonymous(tfget, index, extra, tmp_path):
    extra.add("demo")
    index.intercept = lambda asked: asked.answer(403, DENIED, Content_Type="application/xml")
    tfget("resolve", "demo")
    login = {"PIP_INDEX_URL": index.simple.replace("//", "//me:expired@")}
    assert "credentials" in tfget("resolve", "demo", env=login, code=6).err
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password expired\n")
    tfget("resolve", "demo", env={"NETRC": tmp_path / "netrc"}, code=6)


def test_a_registrys_upstream_takes_no_name_from_an_index(
    tfget, index, serve, start_registry, tmp_path
):
    upstream = serve(tmp_path / "upstream", kind=Index)
    upstream.add("acme", "99.0")
    index.add("acme", "1.0")
    reader = start_registry("--upstream", upstream.simple).reader
    assert "the upstream of the registry" in tfget.install("acme", *reader, code=4).err
    assert tfget.plan("acme", *reader, "--index-for", f"acme={index.simple}") == {"acme": "1.0"}


def test_a_build_takes_a_registrys_name_from_the_registry(tfget, index, tmp_path):
    ran = tmp_path / "ran"

    def tool(whose):
        return {"tool.py": f"open({str(ran)!r}, 'w').write({whose!r})"}

    tfget.publish(make_wheel(tmp_path, "tool", files=tool("team")))
    index.add("tool", "99.0", files=tool("stranger"))
    add_sdist(index, "demo", build_requires=["tool"])
    tfget.install("demo")
    assert ran.read_text() == "team"
    assert not [path for path, _ in index.requests if "/tool" in path]


def test_a_build_stops_at_a_disputed_name(tfget, index, extra, rivals):
    add_sdist(index, "demo", build_requires=["acme"])
    assert "two indexes list acme" in tfget.install("demo", code=4).err
    tfget.install("demo", "--index-for", f"acme={extra.simple}")
    assert (index.downloads(), len(extra.downloads())) == ([], 1)


def test_the_hint_for_a_yanked_file_replaces_it(tfget, index):
    index.add("lib", "1.0")
    newest = index.add("lib", "2.0")
    index.add("app", requires=["lib"])
    tfget.install("app")
    index.list("lib", newest, yanked=True)
    assert "`tfget install --reinstall NAME`" in tfget("verify", "--env", "env", code=1).text
    tfget.install("--reinstall", "lib")
    assert tfget.versions() == {"app": "1.0", "lib": "1.0"}
    tfget("verify", "--env", "env")
