"""/simple/ and a host's own address, read by real pip and uv."""

import hashlib
import shutil
import zipfile
from urllib.parse import urljoin, urlsplit

import pytest
from installers import JSON, old_pip, pip, uv
from kit import NATIVE_TAG, NEHALEM, SERIES, Tfget, compile_library, make_wheel, sha256
from served import Served
from test_choosing import GPU, KERNEL, cuda_library

PYTHONS = ["cp36-cp36m", pip.python_tag]


@pytest.fixture(scope="module", params=["pip", "uv", "pip 21.3"])
def install(request, tmp_path_factory):
    return {"pip": pip, "uv": uv}.get(request.param) or old_pip(tmp_path_factory.mktemp("pip"))


class Team:
    """A served registry whose wheels each say which build they are."""

    def __init__(self, folder):
        self.tfget = Tfget(folder)
        self.served = Served(self.tfget)
        self.simple = f"{self.served.url}/simple/"
        self.wheels = {}
        self.libraries = {
            "plain": compile_library(folder / "plain", KERNEL, "-O3"),
            "avx2": compile_library(folder / "avx2", KERNEL, "-O3", "-mavx2"),
            "cuda": cuda_library(folder / "cuda"),
        }

    def add(self, name, version="1.0", flavour="pure", tag="py3-none-any", **more):
        files = {f"{name}/__init__.py": f"{flavour} {version}"}
        if flavour != "pure":
            files[f"{name}/libkernel.so"] = self.libraries[flavour].read_bytes()
        wheel = make_wheel(self.tfget.folder / flavour, name, version, files, tag=tag, **more)
        self.wheels[name, version, flavour] = wheel
        self.tfget("publish", wheel, "--registry", self.served.folder, "--key", self.served.key)
        return sha256(wheel)

    def address(self, *options, **facts):
        host = self.tfget.host("host.json", **facts)
        command = ["index-url", "--registry", self.served.url, "--host", host, *options]
        (line,) = self.tfget(*command).out.splitlines()
        return line


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    team = Team(tmp_path_factory.mktemp("team"))
    for python in PYTHONS:
        # pip prefers a manylinux tag, so that is the one that the slowest build has.
        team.add("demo", "1.0", "plain", f"{python}-manylinux2014_x86_64", requires=["helper"])
        for flavour in ("avx2", "cuda"):
            team.add("demo", "1.0", flavour, f"{python}-linux_x86_64", requires=["helper"])
    team.add("helper", "1.0+local")
    team.add("helper", "3.0", metadata=["Requires-Python: >=4"])
    yanked = team.add("helper", "2.0")
    team.tfget("yank", yanked, "--registry", team.served.folder, "--reason", 'leaks <b>"memory"')
    team.add("mixed", "1.0", "plain", "cp36-abi3-linux_x86_64")
    team.add("mixed", "1.0", "avx2", "py38-none-linux_x86_64")
    team.add("tensorflow", "1.12.0", "cuda", "py3-none-linux_x86_64")
    yield team
    team.served.stop()


@pytest.mark.many_cases
def test_the_plain_index_gives_the_build_that_runs_anywhere(team, install):
    installed = install(team.tfget, team.simple, "Demo")
    assert installed.read("demo") == "plain 1.0"
    assert installed.read("helper") == "pure 1.0+local"


@pytest.mark.many_cases
def test_only_a_pin_takes_a_yanked_build(team, install):
    installed = install(team.tfget, team.simple, "helper==2.0")
    assert installed.read("helper") == "pure 2.0"
    assert 'leaks <b>"memory"' in installed.text


@pytest.mark.parametrize(
    ("flavour", "facts"), [("plain", {"isa": NEHALEM}), ("avx2", {}), ("cuda", GPU)]
)
@pytest.mark.many_cases
def test_a_hosts_address_gives_what_tfget_chooses(team, install, flavour, facts):
    installed = install(team.tfget, team.address(**facts), "demo")
    assert installed.read("demo") == f"{flavour} 1.0"
    resolved = team.tfget("resolve", "demo", "--host", "host.json", *team.served.reader, "--json")
    assert resolved.json["chosen"]["sha256"] == sha256(team.wheels["demo", "1.0", flavour])


def test_the_winner_is_taken_though_pip_prefers_another_tag(team, install):
    expected = "plain 1.0" if install.python_tag == "cp36-cp36m" else "avx2 1.0"
    assert install(team.tfget, team.address(), "mixed").read("mixed") == expected


def test_a_familys_other_name_leads_to_the_build(team, install):
    installed = install(team.tfget, team.address(**GPU), "tensorflow-gpu")
    assert installed.read("tensorflow") == "cuda 1.12.0"
    assert installed.releases == ["tensorflow-1.12.0", "tensorflow_gpu-1.12.0"]


def test_a_gpu_is_not_traded_for_the_cpu_unless_asked(team):
    older = {"driver": "580.65.06", "gpus": [{"name": "V100", "cc": "7.0"}]}
    address = team.address(**older)
    uv(team.tfget, address, "demo", succeeds=False)
    assert "7.0" in team.served.get(urlsplit(address).path + "demo/").text
    assert uv(team.tfget, team.address("--device", "cpu", **older), "demo").read("demo") == (
        "avx2 1.0"
    )


def test_several_hosts_get_a_build_that_fits_all(team):
    old = team.tfget.host("old.json", isa=NEHALEM)
    assert uv(team.tfget, team.address("--host", old), "demo").read("demo") == "plain 1.0"


def test_this_machines_address_works(team):
    address = team.tfget("index-url", "--registry", team.served.url, "--device", "cpu").out.strip()
    resolve = ["resolve", "demo", "--device", "cpu", "--python", SERIES]
    chosen = team.tfget(*resolve, *team.served.reader, "--json").json["chosen"]["sha256"]
    flavour = uv(team.tfget, address, "demo").read("demo").split()[0]
    assert sha256(team.wheels["demo", "1.0", flavour]) == chosen


def test_a_page_gives_sizes_times_and_metadata(team):
    answer = team.served.get("/simple/helper/", Accept=JSON)
    assert (answer.headers["Content-Type"], answer.headers["Vary"]) == (JSON, "Accept")
    assert answer.json["versions"] == ["1.0+local", "2.0", "3.0"]
    entry, wheel = answer.json["files"][0], team.wheels["helper", "1.0+local", "pure"]
    assert entry["url"].startswith("../../") and "%2B" in entry["url"]
    assert (entry["size"], entry["upload-time"][-1]) == (wheel.stat().st_size, "Z")
    link = urljoin("/simple/helper/", entry["url"])
    assert team.served.get(link, Range="bytes=2-").body == wheel.read_bytes()[2:]
    metadata = team.served.get(link + ".metadata").body
    assert metadata == zipfile.ZipFile(wheel).read("helper-1.0+local.dist-info/METADATA")
    assert entry["core-metadata"] == {"sha256": hashlib.sha256(metadata).hexdigest()}


def test_a_page_says_what_it_left_out(team):
    page = team.served.get("/simple/demo/").text
    assert page.count("<a ") == len(PYTHONS)
    assert all(words in page for words in ("AVX2", "needs CUDA", "tfget index-url"))
    assert "<b>" not in team.served.get("/simple/helper/").text


def test_names_and_bad_requests(team):
    get = team.served.get
    assert {"name": "demo"} in get("/simple/", Accept=JSON).json["projects"]
    assert get("/simple/DEMO/").headers["Location"] == "../demo/"
    assert get("/simple/demo/", Accept="image/png").status == 406
    digest = sha256(team.wheels["helper", "2.0", "pure"])
    for path in [
        "simple/absent/",
        "simple/%3Cb%3E/",
        f"files/helper/{digest}/a-2-py3-none-any.whl",
    ]:
        assert get(f"/{path}").status == 404
    cut_short = get(urlsplit(team.address()).path.removesuffix("/simple/")[:-3] + "/simple/demo/")
    assert (cut_short.status, "tfget index-url" in cut_short.text) == (400, True)


def test_a_publisher_hears_that_pip_will_not_see_a_build(team, tmp_path):
    files = {"fast/libkernel.so": team.libraries["avx2"].read_bytes()}
    published = team.served.publish(make_wheel(tmp_path, "fast", files=files, tag=NATIVE_TAG))
    assert "AVX2" in published.text and "tfget index-url" in published.text


def test_a_copy_without_a_blob_says_that_it_is_not_mirrored(team, tfget, start_registry):
    team.tfget("registry", "backup", team.served.folder, tfget.folder / "backup")
    shutil.copytree(tfget.folder / "backup/registry", tfget.folder / "copy")
    (tfget.folder / "copy/blobs/sha256" / sha256(team.wheels["demo", "1.0", "avx2"])).unlink()
    copy = start_registry(name="copy")
    address = copy.url + urlsplit(team.address()).path
    assert "is not mirrored" in pip(tfget, address, "demo", succeeds=False).text
    assert uv(tfget, f"{copy.url}/simple/", "demo").read("demo") == "plain 1.0"


def test_a_private_registrys_token_is_printed_only_when_asked_for(tfget, start_registry, tmp_path):
    served = start_registry("--private")
    served.publish(make_wheel(tmp_path, "secret"))
    command = ["index-url", "--registry", served.url, "--token", served.token]
    assert served.token not in tfget(*command, "--json").text
    pip(tfget, tfget(*command).out.strip(), "secret", succeeds=False)
    for install in (pip, uv):
        address = tfget(*command, "--with-token").out.strip()
        assert install(tfget, address, "secret").releases == ["secret-1.0"]


def test_a_folder_has_no_address(tfget):
    assert "no registry is configured" in tfget("index-url", code=2).err
    assert "registry serve" in tfget("index-url", "--registry", ".", code=2).err
