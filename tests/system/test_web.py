"""The server's pages, in headless Chromium."""

import json
import shlex
import shutil

import pytest
from installers import pip, uv
from kit import HASWELL, PYTHON, ROOT, Tfget, make_wheel
from served import Served
from showcase import publish_showcase

MARKUP = "<img src=x onerror=alert(1)>\"'&amp;</p>"
WORKSTATION = {
    "isa": HASWELL,
    "libc": "glibc 2.35",
    "python": "3.11",
    "driver": "535.104.05",
    "gpus": [{"name": "GeForce RTX 3060", "cc": "8.6"}],
    "unknown": ["libraries"],
}


@pytest.fixture
def visit(browser):
    """Opens pages, and fails if one breaks its policy or asks another server for anything."""
    contexts, problems = [], []

    def open_page(site, path="/", **settings):
        contexts.append(browser.new_context(**settings))
        page = contexts[-1].new_page()
        page.on("request", lambda r: r.url.startswith(site.url) or problems.append(r.url))
        page.on("console", lambda m: "Policy" in m.text and problems.append(m.text))
        page.on("pageerror", problems.append)
        page.goto(site.url + path)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not problems


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    tfget = Tfget(tmp_path_factory.mktemp("site"))
    builds = publish_showcase(tfget)
    tfget("yank", builds[3], "--reason", MARKUP)
    old_host = tfget.host("old.json", isa=[], python="3.9")
    tfget("request", "tensorflow==2.15.1", "--host", old_host)
    served = Served(tfget, name="registry")
    served.builds = builds
    served.admin = served.new_token("boss", "admin")
    for name, driver in [("node-1", "535.104.05"), ("node-2", "470.82")]:
        host = tfget.host(f"{name}.json", **WORKSTATION | {"driver": driver})
        tfget("enrol", "--host", host)
    yield served
    served.stop()


def listed(page):
    return page.locator("tr.build .digest").all_inner_texts()


def check(page, text, spec=""):
    page.get_by_label("Your machine").fill(text)
    page.get_by_label("Project").fill(spec)
    page.get_by_role("button", name="Check").click()
    page.wait_for_selector("#machine, [role=alert]")


def verdict(page, sha256):
    return page.locator(".verdict", has_text=sha256[:12]).inner_text()


def as_admin(site):
    return {"http_credentials": {"username": "any", "password": site.admin}}


def test_the_fleet_page_answers_as_the_command_does(site, visit):
    page = visit(site, "/fleet", **as_admin(site))
    assert "node-1" in page.inner_text("#hosts")
    page.fill("[name=spec]", "tensorflow==2.15.1")
    page.fill("[name=without]", site.builds[6][:8])
    page.get_by_role("button", name="Show").click()
    asked = ["tensorflow==2.15.1", "--without", site.builds[6][:8], "--json"]
    for row in site.tfget("fleet", *asked, code=None).json["specs"][0]["hosts"]:
        shown = page.locator("#choices tr", has_text=row["name"]).locator(".lead").inner_text()
        assert (row["chosen"]["sha256"][:12] if row["chosen"] else "Nothing") in shown
    page.goto(f"{site.url}/fleet?spec=tensorflow&driver=new")
    assert "new" in page.locator("main").inner_text() and not page.locator("#choices").count()


def test_only_an_administrator_sees_tokens_the_audit_log_and_storage(site, visit):
    page = visit(site, "/admin", **as_admin(site))
    assert "boss" in page.inner_text("#tokens") and site.admin not in page.content()
    assert MARKUP in page.inner_text("#audit") and "tensorflow" in page.inner_text("#storage")
    assert site.get("/admin").status == 401
    assert site.get("/admin", token=site.new_token("member", "publish")).status == 403


def test_a_yanked_builds_page_does_not_lead_with_install(site, visit):
    page = visit(site, f"/projects/tensorflow/{site.builds[3]}")
    assert "Use another build" in page.inner_text("#instead")
    assert not page.locator("#install").count()


def test_a_project_shows_its_description_and_commands_that_work(served, visit, tmp_path):
    about = ["Summary: Does a thing", "", f"# Demo\n{MARKUP}"]
    served.publish(make_wheel(tmp_path, "demo", metadata=about))
    page = visit(served, "/projects/demo")
    assert "Does a thing" in page.inner_text(".heading") and MARKUP in page.inner_text(
        "#description"
    )
    for command, installer in zip(page.locator("#pip .command code").all(), (pip, uv), strict=True):
        *_, address, spec = shlex.split(command.inner_text())
        assert installer(served.tfget, address, spec).releases == ["demo-1.0"]


def test_search_leads_to_a_build_without_scripts(site, visit):
    page = visit(site, java_script_enabled=False)
    assert page.locator(".project b").all_inner_texts() == [
        "jaxlib",
        "onnxruntime-gpu",
        "tensorflow",
    ]
    page.get_by_role("searchbox").fill("tensor")
    page.get_by_text("Filter by machine").click()
    page.get_by_label("GPU capability").fill("8.6")
    page.get_by_label("CUDA", exact=True).fill("12")
    page.get_by_role("button", name="Search").click()
    page.wait_for_selector("tr.build")
    found = site.tfget("search", "tensor", "--cc", "8.6", "--cuda", "12", "--json").json["builds"]
    assert listed(page) == [build["sha256"][:12] for build in found] != []

    page.get_by_role("link", name=site.builds[6][:12]).click()
    needs = page.locator("#needs").inner_text()
    for part in ("AVX2", "12.2", "libtensorflow_kernels.so", ".nv_fatbin", "declared"):
        assert part in needs
    assert "Signed by owner" in page.locator(".badges").inner_text()
    with page.expect_download() as download:
        page.locator("a[download]").click()
    assert download.value.suggested_filename == "tensorflow-2.15.1-cp311-cp311-linux_x86_64.whl"


def test_the_table_marks_each_gpu_generation(site, visit):
    page = visit(site, "/projects/TensorFlow")
    assert listed(page) == [build[:12] for build in reversed(site.builds[:8])]
    row = page.locator("tr.build", has_text=site.builds[6][:12])
    assert row.locator(".no").all_inner_texts() == ["3.5", "6.1", "8.0", "10.0", "12.0"]
    assert row.locator(".sass").all_inner_texts() == ["7.5", "8.6"]
    assert row.locator(".ptx").all_inner_texts() == ["9.0"]
    assert site.builds[3][:12] in page.locator("tr.yanked").inner_text()
    assert listed(visit(site, "/projects/tensorflow?os=windows")) == [site.builds[2][:12]]


@pytest.mark.parametrize("pythons", [["3.11"], ["3.9", "3.7", "3.11"]])
def test_the_check_chooses_as_resolve_does(site, visit, pythons):
    interpreters = [{"path": "/usr/bin/python", "version": each} for each in pythons]
    facts = WORKSTATION | {"python": pythons[0], "interpreters": interpreters}
    host = site.tfget.host("host.json", **facts)
    chosen = site.tfget("resolve", "tensorflow", "--host", host, "--json").json["chosen"]
    page = visit(site, "/check", java_script_enabled=False)
    check(page, host.read_text(), "tensorflow")
    assert chosen["sha256"] == site.builds[6]
    assert site.builds[6][:12] in page.locator(".chosen").inner_text()
    assert page.locator(".verdict").count() == 8
    assert "AVX-512F, which the host's CPU" in verdict(page, site.builds[7])
    assert "compiles PTX" in verdict(page, site.builds[5])
    assert "CPU only" in verdict(page, site.builds[4])


def test_the_check_reads_pasted_output_for_all_projects(site, visit):
    page = visit(site, "/check")
    check(page, (ROOT / "tests/data/pastes/cpuinfo-no-avx.txt").read_text())
    assert "no AVX" in page.locator("#machine").inner_text()
    assert page.locator("section.fit").count() == 3
    assert "Will not run" in verdict(page, site.builds[9])
    assert "tfget request jaxlib" in page.locator(".unserved").first.inner_text()


def test_mistakes_are_named_and_the_form_is_kept(site, visit):
    page = visit(site, "/check")
    check(page, "</textarea>" + MARKUP)
    assert "describes a machine" in page.get_by_role("alert").inner_text()
    assert page.get_by_label("Your machine").input_value() == "</textarea>" + MARKUP
    for path, status, part in [
        ("/?cc=fast", 400, "fast"),
        ("/?page=0", 400, "whole number"),
        ("/projects/tensorflow?version=%3E%3E", 400, "&gt;&gt;"),
        ("/projects/absent", 404, "absent"),
        ("/projects/tensorflow/000000", 404, "000000"),
    ]:
        answer = site.get(path)
        assert (answer.status, answer.headers.get_content_type()) == (status, "text/html")
        assert part in answer.text
        assert "default-src 'none'" in answer.headers["Content-Security-Policy"]
    assert site.post("/check", "host=" + "x" * 300_000).status == 413


def test_publishers_text_stays_text(site, visit):
    page = visit(site, f"/projects/tensorflow/{site.builds[3][:12]}")
    assert page.locator("#yank .reason").inner_text() == MARKUP
    assert page.locator("main img").count() == 0
    page = visit(site, "/?q=%22%3E%3Cimg%20src=x%3E")
    assert page.get_by_role("searchbox").input_value() == '"><img src=x>'
    assert page.locator("main img").count() == 0


@pytest.mark.parametrize(("width", "theme"), [(320, "dark"), (760, "light")])
def test_no_page_is_wider_than_a_small_screen(site, visit, width, theme):
    window = {"viewport": {"width": width, "height": 700}, "color_scheme": theme}
    page = visit(site, **window, **as_admin(site))
    sticking_out = """[...document.querySelectorAll("body *")]
        .filter((each) => each.getBoundingClientRect().right > innerWidth).length"""
    build = f"/projects/tensorflow/{site.builds[3]}"
    paths = ["/", "/?cuda=12", "/projects/tensorflow", build, "/wanted", "/absent", "/account"]
    for path in [*paths, "/admin", "/fleet", "/fleet?spec=tensorflow&fewest=1", "/check"]:
        page.goto(site.url + path)
        assert page.evaluate(sticking_out) == 0, path
        assert not page.locator('[href^="/"], [src^="/"], [action^="/"]').count(), path
    check(page, site.tfget.host("host.json", **WORKSTATION).read_text())
    assert page.evaluate(sticking_out) == 0
    background = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (json.loads(f"[{background[4:-1]}]")[0] < 128) == (theme == "dark")


def test_the_copied_commands_install_the_build(served, visit, tmp_path):
    page = visit(served, permissions=["clipboard-read", "clipboard-write"])
    assert "tfget registry invite" in page.locator(".steps").inner_text()
    older = served.publish(make_wheel(tmp_path, "demo", "1!1.0+a")).json["sha256"]
    served.publish(make_wheel(tmp_path, "demo", "1!2.0"))
    page.goto(f"{served.url}/projects/demo/{older}")
    page.get_by_text("First time with this registry?").click()
    commands = []
    for button in page.locator("#install button").all():
        button.click()
        button.get_by_text("Copied").wait_for()
        commands.append(shlex.split(page.evaluate("navigator.clipboard.readText()"))[1:])
    served.tfget(*commands[1])
    served.tfget(*commands[0], "--env", "env", "--python", PYTHON)
    assert served.tfget.versions()["demo"] == "1!1.0+a"


def test_long_lists_come_in_pages(tfget, start_registry, visit, tmp_path):
    for number in range(31):
        tfget.publish(make_wheel(tmp_path, f"part{number:02}"))
    served = start_registry(name="registry")
    page = visit(served, "/?q=part", java_script_enabled=False)
    assert page.locator(".project").count() == 30
    page.get_by_role("link", name="Next").click()
    assert page.locator(".project b").all_inner_texts() == ["part30"]
    page.goto(served.url + "/check")
    check(page, tfget.host("host.json").read_text())
    page.get_by_role("button", name="Next").click()
    page.get_by_text("Page 2 of 4").wait_for()
    assert "part10" in page.locator(".chosen").first.inner_text()


def test_a_private_registry_asks_the_browser_for_a_token(start_registry, visit):
    served = start_registry("--private")
    for path in ("/", "/check", "/wanted", "/projects/demo", "/api/v1/requests"):
        assert served.get(path).status == 401
    login = {"username": "anyone", "password": served.token}
    page = visit(served, http_credentials=login)
    assert page.get_by_role("heading", name="No builds yet").is_visible()
    assert served.token not in page.content()


def test_a_mirror_has_the_pages_but_takes_no_requests(site, tfget, start_registry):
    shutil.copytree(site.folder, tfget.folder / "copy")
    mirror = start_registry(name="copy")
    assert "Install this build" in mirror.get(f"/projects/jaxlib/{site.builds[9]}").text
    assert "This is a mirror" in mirror.get("/wanted").text
    assert mirror.get("/api/v1/requests").json == {"total": 0, "requests": []}
    assert mirror.post("/api/v1/requests", {}).status == 405
