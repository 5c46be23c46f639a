"""Several upstreams behind one address, the rules for them, and the names that the team has too."""

import json
import time

import pytest
from installers import JSON, pip, uv
from kit import NATIVE_TAG, NEHALEM, Index, Tfget, compile_library, make_wheel, noisy_wheel
from sdists import add_sdist
from served import wait_until
from showcase import KERNEL


@pytest.fixture
def first(serve, tmp_path):
    return serve(tmp_path / "first", kind=Index)


@pytest.fixture
def second(serve, tmp_path):
    return serve(tmp_path / "second", kind=Index)


@pytest.fixture
def start(start_registry):
    def with_upstreams(*addresses, options=()):
        named = [word for each in addresses for word in ["--upstream", each]]
        served = start_registry(*named, *options)
        served.simple = f"{served.url}/simple/"
        return served

    return with_upstreams


def offered(served, name):
    answer = served.get(f"/simple/{name}/", Accept=JSON)
    files = answer.json["files"] if answer.status == 200 else []
    return sorted(each["filename"].split("-")[1] for each in files)


def rule(served, verb, *arguments, **options):
    return served.tfget("registry", "upstream", verb, served.folder, *arguments, **options)


@pytest.mark.usefixtures("storage")
def test_the_first_upstream_that_has_a_name_owns_it(tfget, start, first, second):
    first.add("private", requires=["public"])
    second.add("private", "99")
    second.add("public")
    served = start(first.simple, second.simple)
    for installer in (pip, uv):
        assert installer(tfget, served.simple, "private").releases == ["private-1.0", "public-1.0"]
    tfget.install("private", *served.reader)
    assert tfget.versions() == {"private": "1.0", "public": "1.0"}
    assert not [path for path, _ in second.requests if "private" in path]


def test_a_later_upstream_does_not_stand_in_for_one_that_is_down(start, first, second):
    second.add("private", "99")
    first.intercept = lambda asked: asked.answer(503)
    assert start(first.simple, second.simple).get("/simple/private/").status == 502


def test_each_node_gets_its_flavour_of_torch_from_plain_pip_and_uv(tfget, start, first, second):
    first.add("torch", "2.6.0", tag=NATIVE_TAG)
    upstreams = [first.simple]
    for flavour in ["cpu", "cu118", "cu126"]:
        page = second.folder / "whl" / flavour / "torch"
        wheel = make_wheel(page, "torch", f"2.6.0+{flavour}", tag=NATIVE_TAG)
        (page / "index.html").write_text(f'<a href="{wheel.name}">{wheel.name}</a>')
        upstreams.append(f"{second.url}/whl/{flavour}/")
    served = start(*upstreams)
    gpus = [{"cc": "8.0"}]
    nodes = {"cpu": {}, "cu118": {"driver": "470.82", "gpus": gpus}}
    nodes["cu126"] = {"driver": "570.86", "gpus": gpus}
    for flavour, facts in nodes.items():
        host = tfget.host(f"{flavour}.json", **facts)
        address = tfget("index-url", "--registry", served.url, "--host", host).out.strip()
        for installer in (pip, uv):
            assert installer(tfget, address, "torch").releases == [f"torch-2.6.0+{flavour}"]


def test_a_flat_page_is_an_upstream(tfget, start, first, second):
    wheel = make_wheel(first.folder, "extension", requires=["base"])
    (first.folder / "links.html").write_text(f'<a href="{wheel.name}">x</a>')
    second.add("base")
    served = start(f"{first.url}/links.html", second.simple)
    assert pip(tfget, served.simple, "extension").releases == ["base-1.0", "extension-1.0"]


@pytest.mark.usefixtures("storage")
def test_patterns_releases_and_a_minimum_age_hold_files_back(tfget, start, first):
    today = time.strftime("%Y-%m-%d", time.gmtime(time.time() - 86400))
    for name in ["acme-tools", "demo", "other"]:
        first.add(name)
    first.add("demo", "1.1")
    first.add("demo", "2.0", uploaded=today)
    served = start(first.simple)
    newest = served.get("/simple/demo/", Accept=JSON).json["files"][-1]["url"]

    rule(served, "deny", "acme-*", "demo==1.1")
    rule(served, "min-age", "7d")
    assert offered(served, "acme-tools") == [] and offered(served, "demo") == ["1.0"]
    assert served.get("/" + newest.removeprefix("../../")).status in (403, 404)
    # The rules are signed, so a client that has the index itself obeys them too.
    direct = {"TFGET_NO_INDEX": "", "PIP_INDEX_URL": first.simple}
    assert tfget.plan("demo", *served.reader, env=direct) == {"demo": "1.0"}
    assert "upstream allow" in tfget.install("acme-tools", *served.reader, env=direct, code=3).err

    rule(served, "only", "de*")
    assert offered(served, "other") == [] and offered(served, "demo") == ["1.0"]
    rule(served, "allow", "nobody-*", code=2)
    rule(served, "allow", "acme-*", "demo==1.1")
    rule(served, "only", "*")
    policy = rule(served, "min-age", "0", "--json").json
    assert not any(policy[key] for key in ["mixed", "denied", "only", "blocked", "min_age"])
    assert offered(served, "acme-tools") == ["1.0"] and len(offered(served, "demo")) == 3


def test_the_cache_keeps_to_its_limit_while_it_serves(tfget, start, first):
    for name in "abc":
        first.list(name, noisy_wheel(first.folder, name, 1))
    first.list("huge", noisy_wheel(first.folder, "huge", 3))
    served = start(first.simple, options=["--upstream-cache", "2500KB"])

    def cached():
        files = (tfget.folder / "served.state/upstream").glob("v1/*/files/*/*")
        return sorted(path.parent.name for path in files if not path.suffix)

    for name in ["a", "b", "a", "c", "huge"]:
        assert pip(tfget, served.simple, name).releases == [f"{name}-1.0"]
    wait_until(lambda: cached() == ["a", "c"], "the eviction")
    assert pip(tfget, served.simple, "b").releases == ["b-1.0"]


@pytest.mark.usefixtures("storage")
def test_a_team_downloads_a_wrong_wheel_once(tfget, start, first, tmp_path):
    library = compile_library(tmp_path / "c", KERNEL, "-O3", "-march=haswell").read_bytes()
    files = {"fast/__init__.py": "", "fast/libfast.so": library}
    wrong = first.add("fast", "2.0", tag=NATIVE_TAG, files=files)
    first.add("fast", "1.0")
    served = start(first.simple)
    old = tfget.host("old.json", isa=NEHALEM)

    def downloads():
        paths = [each.get("path", "") for each in served.events() if each.get("status") == 200]
        return sum(path.endswith(wrong.name) for path in paths)

    def chosen(member):
        (tmp_path / member).mkdir()
        done = Tfget(tmp_path / member)("resolve", "fast", "--host", old, *served.reader, "--json")
        return done.json["chosen"]["version"]

    assert chosen("one") == "1.0" and wait_until(downloads, "the log") == 1
    address = tfget("index-url", "--registry", served.url, "--host", old).out.strip()
    page = address.removeprefix(served.url) + "fast/"
    wait_until(lambda: len(served.get(page, Accept=JSON).json["files"]) == 1, "the inspection")
    assert chosen("two") == "1.0" and pip(tfget, address, "fast").releases == ["fast-1.0"]
    assert downloads() == 1


@pytest.mark.usefixtures("storage")
def test_nothing_hides_an_upstreams_project_unasked(tfget, start, first, tmp_path):
    first.add("demo", "5.0")
    served = start(first.simple)
    own = make_wheel(tmp_path / "dist", "demo", "1.0")
    refusals = [
        json.dumps(served.publish(own, code=2).json),
        tfget("publish", own, "--registry", served.folder, "--key", served.key, code=2).err,
        tfget("registry", "import", served.folder, "dist", code=2).out,
        " ".join(served.twine(own).stdout.split()),
    ]
    assert all("upstream allow DIR demo" in each for each in refusals), refusals
    assert offered(served, "demo") == ["5.0"]

    served.publish(own, "--hide-upstream")
    assert offered(served, "demo") == ["1.0"]
    assert "upstream allow" in tfget.install("demo==5.0", *served.reader, code=3).err
    rule(served, "allow", "demo")
    assert offered(served, "demo") == ["1.0", "5.0"]


def test_a_wheelhouse_of_the_upstreams_own_files_hides_nothing(tfget, start, first, tmp_path):
    copied = first.add("demo", "1.0")
    first.add("demo", "2.0")
    first.add("other", "5.0")
    served = start(first.simple)
    assert served.twine(copied).returncode == 0
    served.publish(make_wheel(tmp_path, "other"), "--beside-upstream")
    assert offered(served, "demo") == ["1.0", "2.0"] and offered(served, "other") == ["1.0", "5.0"]


def test_what_was_imported_before_there_was_an_upstream_is_settled(tfget, start, first, tmp_path):
    first.add("demo", "1.0")
    first.add("demo", "2.0")
    first.add("private", "99")
    tfget.init("served")
    tfget("registry", "import", "served", first.simple, "demo==1.0")
    tfget("registry", "import", "served", make_wheel(tmp_path / "own", "private").parent)
    served = start(first.simple)
    assert offered(served, "demo") == ["1.0", "2.0"] and offered(served, "private") == ["1.0"]


def test_a_name_is_shared_only_with_the_upstream_that_has_the_same_project(
    tfget, start, first, second
):
    first.add("private")
    second.add("private", "99")
    served = start(first.simple, second.simple)
    tfget("registry", "import", served.folder, first.simple, "private")
    assert rule(served, "list", "--json").json["beside"] == ["private"]
    public = {"TFGET_NO_INDEX": "", "PIP_INDEX_URL": second.simple}
    assert tfget.plan("private", *served.reader, env=public) == {"private": "1.0"}

    for upstreams in ([second.simple, first.simple], [second.simple]):
        served.stop()
        served.start(*(word for each in upstreams for word in ["--upstream", each]))
        assert offered(served, "private") == ["1.0"]
        assert tfget.plan("private", *served.reader, env=public) == {"private": "1.0"}
    assert rule(served, "list", "--json").json["beside"] == []


def test_only_also_limits_the_names_that_were_found_to_be_shared(start, first):
    copied = first.add("demo")
    first.add("demo", "2.0")
    served = start(first.simple)
    served.publish(copied)
    rule(served, "only", "other")
    assert offered(served, "demo") == ["1.0"]


def test_a_private_flavour_on_a_page_is_not_joined_with_a_strangers_project(start, first, second):
    wheel = make_wheel(first.folder, "kernels", "1.0+cu121")
    (first.folder / "links.html").write_text(f'<a href="{wheel.name}">x</a>')
    for version in ["1.0", "99"]:
        second.add("kernels", version)
    assert offered(start(f"{first.url}/links.html", second.simple), "kernels") == ["1.0+cu121"]


def test_the_teams_patched_source_wins_over_the_upstreams_wheel(tfget, start, first, second):
    for index, mark in [(first, "original"), (second, "patched")]:
        add_sdist(
            index,
            "demo",
            files={"demo/__init__.py": f"'{mark}'"},
            pkg_info=["Metadata-Version: 2.1"],
        )
    first.add("demo")
    tfget.init("served")
    tfget("registry", "import", "served", second.simple, "demo")
    served = start(first.simple)
    assert rule(served, "list", "--json").json["beside"] == []
    rule(served, "allow", "demo")
    assert "patched" in pip(tfget, served.simple, "demo").read("demo")
    tfget.install("demo", *served.reader)
    assert "patched" in (tfget.site / "demo/__init__.py").read_text()
