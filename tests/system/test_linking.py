"""Packages judged against each other, by the solver, by `doctor` and by `check`. Wherever a verdict
is about this machine, the real loader is asked too."""

import shlex
import shutil
import subprocess
import sys

import pytest
from kit import PYTHON, snapshot
from linked import LOAD, NUMPY_1, NUMPY_2, Workshop

MINGW = "x86_64-w64-mingw32-gcc-posix"


@pytest.fixture
def make(tmp_path):
    return Workshop(tmp_path)


@pytest.fixture
def offer(index):
    index.folder.mkdir(exist_ok=True)

    def add(*wheels):
        for wheel in wheels:
            index.list(wheel.name.split("-")[0], shutil.copy(wheel, index.folder / wheel.name))

    return add


def by_pip(tfget, *wheels):
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", tfget.folder / "env"], check=True)
    names = ["==".join(wheel.name.split("-")[:2]) for wheel in wheels]
    links = [f"--find-links={wheel.parent}" for wheel in wheels]
    tfget.pip("install", "--no-index", "--no-deps", "--no-compile", *links, *names)


def loads(tfget, module, **variables):
    command = [tfget.folder / "env/bin/python", "-B", "-c", f"import {module}"]
    return (
        subprocess.run(command, env=tfget.environ | variables, capture_output=True).returncode == 0
    )


def doctor(tfget, *arguments, **options):
    return tfget("doctor", "--env", "env", *arguments, **options)


def link_findings(result, name):
    (package,) = [each for each in result.json["packages"] if each["name"] == name]
    return [each for each in package["findings"] if each["cause"] == "link"]


def held(tfget):
    """The versions by name, whoever installed them."""
    versions = dict(info.stem.split("-") for info in tfget.site.glob("*.dist-info"))
    return {name: versions[name] for name in versions.keys() - {"pip", "setuptools"}}


@pytest.mark.parametrize("symbol", ["core_v1", "unrelated"])
def test_the_supplier_that_has_the_symbol_is_taken(tfget, make, offer, symbol):
    offer(make.base("1.0", symbol), make.base("2.0", "core_v2"), make.extension("1.0", symbol))
    tfget.install("ext")
    assert held(tfget) == {"base": "1.0", "ext": "1.0"} and loads(tfget, "ext")


def test_an_installed_supplier_stays_and_the_extension_goes_back(tfget, make, offer, index):
    old = make.base("1.0", "core_v1")
    offer(old, make.base("2.0", "core_v2"))
    offer(make.extension("1.0", "core_v1"), make.extension("2.0", "core_v2"))
    by_pip(tfget, old)
    report = tfget.install("ext").out
    assert "the newer ext 2.0 was passed over" in report and "core_v2" in report
    assert held(tfget) == {"base": "1.0", "ext": "1.0"} and loads(tfget, "ext")
    assert not [name for name in index.downloads() if name.startswith("base")]


def test_two_pins_that_do_not_load_are_refused_unless_that_is_ignored(tfget, make, offer, index):
    offer(make.base("2.0", "core_v2"), make.extension("1.0", "core_v1"))
    index.add("ext", "0.1")
    for asked in (["ext==1.0", "base==2.0"], ["ext"]):
        assert "needs core_v1, which base 2.0 does not have" in tfget.install(*asked, code=3).err
    assert "ext will not load" in tfget.install("ext", "--ignore", "link", "--no-smoke").err


@pytest.mark.parametrize("first", ["tfget", "pip"])
def test_an_installed_extension_moves_with_its_supplier_or_stops_it(tfget, make, offer, first):
    old = make.base("1.0", "core_v1"), make.extension("1.0", "core_v1", requires=[])
    offer(*old, make.base("2.0", "core_v2"))
    by_pip(tfget, *old) if first == "pip" else tfget.install("base==1.0", "ext")
    assert "core_v1" in tfget.install("base==2.0", code=3).err
    assert held(tfget) == {"base": "1.0", "ext": "1.0"}
    offer(make.extension("2.0", "core_v2", requires=[]))
    tfget.install("base==2.0")
    assert held(tfget) == {"base": "2.0", "ext": "2.0"} and loads(tfget, "ext")


def test_a_build_from_a_file_is_not_replaced_to_suit_its_supplier(tfget, make, offer):
    offer(
        make.base("1.0", "core_v1"), make.base("2.0", "core_v2"), make.extension("2.0", "core_v2")
    )
    tfget.install(make.extension("1.0", "core_v1"))
    assert "core_v1" in tfget.install("base==2.0", code=3).err
    assert "ext will not load" in tfget.install("base==2.0", "--no-deps", "--no-smoke").err


@pytest.mark.parametrize("options", [[], ["--no-deps"]])
def test_a_registrys_builds_sort_themselves_out_by_what_is_signed(tfget, make, options):
    digests = [tfget.publish(make.extension("1.0", f"core_v{n}")) for n in range(5)]
    by_pip(tfget, make.base("1.0", "core_v2"))
    for digest in digests[:2] + digests[3:]:
        (blob,) = [p for p in (tfget.folder / "registry/blobs").rglob(f"{digest}*") if p.is_file()]
        blob.unlink()
    steps = tfget.install("ext", "--json", *options).json["steps"]
    assert [step["sha256"] for step in steps if step["name"] == "ext"] == [digests[2]]
    assert loads(tfget, "ext")


def test_numpys_abi_is_read_and_limits_it_at_the_first_try(tfget, make, offer, index):
    for version in ["1.22", "1.26", "2.2"]:
        index.add("numpy", version)
    old, new = make.on_numpy("1.0", NUMPY_1), make.on_numpy("2.0", NUMPY_2)
    assert [tfget("inspect", each, "--json").json["numpy"] for each in (old, new)] == [
        "<2",
        ">=1.23",
    ]
    offer(old, new)
    tfget.install("arrays==1.0")
    assert held(tfget) == {"arrays": "1.0", "numpy": "1.26"}
    assert "numpy-2.2-py3-none-any.whl" not in index.downloads()
    assert "compiled for NumPy 1" in tfget.install("arrays==1.0", "numpy==2.2", code=3).err
    tfget.install("numpy==2.2")
    assert held(tfget) == {"arrays": "2.0", "numpy": "2.2"}


def test_a_conflict_with_a_fixed_file_does_not_say_that_it_is_the_only_version(tfget, make, index):
    index.add("numpy", "1.26")
    files = [index.add("numpy", "2.2"), make.on_numpy("1.0", NUMPY_1)]
    tfget("lock", *files, "--ignore", "link")
    for wanted in (files, ["-r", "pylock.toml"]):
        refusal = tfget.install(*wanted, code=3).err
        assert "the requirements on numpy conflict" in refusal and "holds numpy at 2.2" in refusal


@pytest.mark.parametrize(
    "mark", ["pybind11 numpy support requires numpy >= 1.7.0", "numpy.core.umath failed to import"]
)
def test_old_bindings_count_where_numpy_is_required(tfget, make, mark):
    wheels = [make.on_numpy("1.0", [mark]), make.on_numpy("1.0", [mark], requires=[])]
    wheels += [make.on_numpy("1.0", [mark, "numpy._core"])]
    assert [tfget("inspect", each, "--json").json["numpy"] for each in wheels] == ["<2", None, None]


def test_rusts_bindings_take_any_numpy(tfget, make):
    wheel = make.on_numpy(
        "1.0", ["module compiled against ABI version", "numpy._core", "_ARRAY_API"]
    )
    assert tfget("inspect", wheel, "--json").json["numpy"] is None


def test_a_mend_never_breaks_another_packages_requirement(tfget, make, offer, index):
    broken = make.base("1.0", "core_v1"), make.extension("2.0", "core_v2")
    offer(*broken, make.extension("1.0", "core_v1"))
    by_pip(tfget, *broken, index.add("app", requires=["ext==2.0"]))
    assert doctor(tfget, "--fix", "--json", code=3).json["mend"] is None


def test_a_pure_package_whose_requirement_is_not_met_is_tested_and_mended(tfget, index):
    index.add("core", "2.0")
    files = {"app/__init__.py": "import core; assert core.version == '2.0'"}
    by_pip(tfget, index.add("core"), index.add("app", files=files, requires=["core==2.0"]))
    assert doctor(tfget, "--json", code=3).json["mend"]["pins"] == ["core==2.0"]
    doctor(tfget, "--fix")
    assert loads(tfget, "app")


def test_verify_does_not_call_all_well_when_a_requirement_is_gone(tfget, index):
    index.add("core")
    index.add("app", requires=["core"])
    tfget.install("app")
    tfget("uninstall", "core", "--env", "env")
    report = tfget("verify", "--env", "env").out
    assert "not all requirements are met for app" in report and "all is well" not in report
    tfget.install("app")
    assert "all is well" in tfget("verify", "--env", "env").out


def test_a_failure_that_only_a_test_shows_gets_a_newer_release_as_a_guess(tfget, make, offer):
    raises = {"ext/__init__.py": "raise ImportError('a name that has gone')"}
    broken = make.base("1.0", "core_v1"), make.extension("1.0", "core_v1", more=raises)
    offer(*broken, make.extension("2.0", "core_v1"))
    by_pip(tfget, *broken)
    assert "is a guess" in doctor(tfget, code=3).out
    doctor(tfget, "--fix")
    assert loads(tfget, "ext")


def test_doctor_finds_a_mismatch_and_its_command_mends_it(tfget, make, offer):
    broken = make.base("1.0", "core_v1"), make.extension("2.0", "core_v2")
    offer(*broken, make.base("2.0", "core_v2"), make.extension("1.0", "core_v1"))
    by_pip(tfget, *broken)
    before = snapshot(tfget.folder / "env")
    result = doctor(tfget, "--no-smoke", "--json", code=3)
    assert not loads(tfget, "ext") and snapshot(tfget.folder / "env") == before
    (finding,) = link_findings(result, "ext")
    assert finding["message"] == "ext/_ops.so needs core_v2, which base 1.0 does not have"
    assert result.json["mend"]["pins"] == ["base==2.0"]
    tfget(*shlex.split(result.json["mend"]["command"])[1:])
    assert loads(tfget, "ext") and doctor(tfget, "--json").json["mend"] is None


def test_fix_makes_the_smallest_change(tfget, make, offer):
    broken = [make.base("1.0", "core_v1"), make.extension("2.0", "core_v2")]
    broken += [make.extension("1.0", "core_v1", name="other", requires=["base<2"])]
    offer(*broken, make.base("2.0", "core_v2"), make.extension("1.0", "core_v1"))
    offer(make.extension("2.0", "core_v2", name="other"))
    by_pip(tfget, *broken)
    assert doctor(tfget, "--fix", "--json").json["fixed"]
    assert held(tfget) == {"base": "1.0", "ext": "1.0", "other": "1.0"}
    assert loads(tfget, "ext, other")


def test_a_fix_that_does_not_prove_itself_changes_nothing(tfget, make, offer):
    raises = {"ext/__init__.py": "raise ImportError('broken for another reason')"}
    broken = make.base("1.0", "core_v1"), make.extension("2.0", "core_v2", more=raises)
    offer(*broken, make.base("2.0", "core_v2"))
    by_pip(tfget, *broken)
    before = snapshot(tfget.site)
    result = doctor(tfget, "--fix", code=None)
    assert result.code in (3, 5) and "as it was" in result.err
    assert snapshot(tfget.site) == before


def test_doctor_mends_numpy_and_says_so_with_no_index_too(tfget, make, offer, index):
    numpy = index.add("numpy", "2.2")
    by_pip(tfget, numpy, make.on_numpy("1.0", NUMPY_1))
    report = doctor(tfget, "--no-smoke", "--no-index", code=3).out
    assert "it needs numpy<2" in report and "no change of packages was found for arrays" in report
    index.add("numpy", "1.26")
    doctor(tfget, "--fix")
    assert held(tfget) == {"arrays": "1.0", "numpy": "1.26"}


@pytest.mark.parametrize(("tags", "is_hidden"), [("enable", True), ("disable", False)])
def test_ld_library_path_comes_after_rpath_and_before_runpath(tfget, make, tags, is_hidden):
    flags = [f"-Wl,--{tags}-new-dtags,-rpath,$ORIGIN/../jit"]
    user = make.library("libuser.so", takes=[("libjit.so.1", "jit_12_4")], flags=flags)
    files = {"user/__init__.py": LOAD.format("libuser.so"), "user/libuser.so": user}
    jit = make.wheel("jit", "12.4", {"jit/libjit.so.1": make.library("libjit.so.1", ["jit_12_4"])})
    by_pip(tfget, jit, make.wheel("user", "1.0", files))
    assert loads(tfget, "user") and not link_findings(doctor(tfget, "--json"), "user")
    old = {"LD_LIBRARY_PATH": str(make.library("libjit.so.1", ["jit_12_1"]).parent)}
    result = doctor(tfget, "--no-smoke", "--json", env=old, code=3 if is_hidden else 0)
    assert loads(tfget, "user", **old) != is_hidden
    for finding in link_findings(result, "user"):
        assert "out of LD_LIBRARY_PATH, where it hides the copy of jit 12.4" in finding["hint"]


def test_a_symbol_version_that_a_library_lacks_is_found(tfget, make, tmp_path):
    def versioned(version):
        (tmp_path / "versions").write_text(f"{version} {{ global: core_f; }};")
        flags = [f"-Wl,--version-script={tmp_path / 'versions'}"]
        return make.library("libcore.so", ["core_f"], flags=flags)

    flags = ["-Wl,--no-as-needed", versioned("CORE_2")]
    source = make.library("_ops.so", ["op"], flags=[*flags, "-Wl,-u,core_f"])
    base = {"base/__init__.py": LOAD.format("libcore.so"), "base/libcore.so": versioned("CORE_1")}
    ext = {"ext/__init__.py": "import base\n" + LOAD.format("_ops.so"), "ext/_ops.so": source}
    by_pip(tfget, make.wheel("base", "1.0", base), make.wheel("ext", "1.0", ext))
    assert "needs CORE_2" in doctor(tfget, "--no-smoke", code=3).out and not loads(tfget, "ext")


def test_a_file_that_the_package_works_without_is_a_note(tfget, make):
    plugin = make.library("libplugin.so", takes=[("libcore.so", "core_v2")])
    files = {"app/__init__.py": LOAD.format("libapp.so"), "app/extra/libplugin.so": plugin}
    files["app/libapp.so"] = make.library("libapp.so", ["app_main"])
    files["app/extra/libvideo.so"] = make.library("libvideo.so", takes=[("libabsent.so.7", "av")])
    by_pip(tfget, make.base("1.0", "core_v1"), make.wheel("app", "1.0", files, ["base"]))
    (note,) = link_findings(doctor(tfget, "--json"), "app")
    assert note["effect"] == "works" and "libplugin.so" in note["message"] and loads(tfget, "app")


def test_of_builds_for_several_releases_one_is_enough(tfget, make):
    files = {"ext/__init__.py": "import base\n" + LOAD.format("_ops_1.so")}
    for n in (1, 2):
        files[f"ext/_ops_{n}.so"] = make.library("_ops.so", takes=[("libcore.so", f"core_v{n}")])
    by_pip(tfget, make.base("1.0", "core_v1"), make.wheel("ext", "1.0", files))
    assert not link_findings(doctor(tfget, "--json"), "ext") and loads(tfget, "ext")


def test_a_name_is_not_held_against_the_kin_of_a_library_that_is_not_seen(tfget, make):
    takes = [("libcore.so", "cusparseCreate"), ("libcusparseLt.so.0", "cusparseLtInit")]
    files = {"ext/__init__.py": "", "ext/_ops.so": make.library("_ops.so", takes=takes)}
    by_pip(tfget, make.base("1.0", "cusparseCreate"), make.wheel("ext", "1.0", files, ["base"]))
    result = doctor(tfget, "--json", "--host", tfget.host("node.json"))
    assert not link_findings(result, "ext")


def test_one_back_end_is_enough_and_its_library_may_lie_in_the_environment(tfget, make):
    files = {"mpi/__init__.py": ""}
    for kind, library in [("one", "libmpi.so.12"), ("other", "libmpi.so.40")]:
        files[f"mpi/MPI.{kind}.abi3.so"] = make.library("MPI.so", takes=[(library, "MPI_Init")])
    holds = {"one-1.0.data/data/lib/libmpi.so.12": make.library("libmpi.so.12", ["MPI_Init"])}
    by_pip(tfget, make.wheel("mpi", "1.0", files), make.wheel("one", "1.0", holds))
    assert not link_findings(doctor(tfget, "--no-smoke", "--json"), "mpi")


def test_an_editable_package_is_said_not_to_be_examined(tfget, index):
    by_pip(tfget, index.add("app"))
    origin = '{"url": "file:///src", "dir_info": {"editable": true}}'
    (tfget.site / "app-1.0.dist-info/direct_url.json").write_text(origin)
    assert "it is editable" in doctor(tfget).out


def test_a_library_that_nothing_has_fails_here_and_is_unknown_elsewhere(tfget, make):
    files = {"app/__init__.py": LOAD.format("libapp.so")}
    files["app/libapp.so"] = make.library("libapp.so", takes=[("libabsent.so.7", "av")])
    by_pip(tfget, make.wheel("app", "1.0", files))
    assert "libabsent.so.7, which the loader will not find" in doctor(tfget, code=3).out
    doctor(tfget, "--host", tfget.host("node.json"))


@pytest.mark.parametrize(
    ("symbol", "pin", "code"),
    [("_ZN4core1fEv", "1.0", 3), ("_ZN4core1fEv", "2.0.1", 0), ("core_f", "1.0", 0)],
)
def test_a_pin_counts_where_layouts_can_differ(tfget, make, symbol, pin, code):
    by_pip(
        tfget, make.base("2.0", symbol), make.extension("1.0", symbol, requires=[f"base=={pin}"])
    )
    assert f"base=={pin}" in doctor(tfget, "--no-smoke", code=code).out


@pytest.mark.skipif(not shutil.which(MINGW), reason="it takes MinGW to make DLLs")
def test_a_plan_for_windows_is_linked_dll_by_dll(tfget, make, offer):
    def wheel(name, version, member, **functions):
        library = make.library(member, compiler=MINGW, **functions)
        files = {f"{name}/__init__.py": "", f"{name}/{member}": library}
        return make.wheel(name, version, files, tag="py3-none-win_amd64")

    offer(*(wheel("base", f"{n}.0", "core.dll", gives=[f"f{n}"]) for n in (1, 2)))
    offer(wheel("ext", "1.0", "_ops.pyd", takes=[("core.dll", "f1")]))
    host = tfget.host("win.json", os="windows", libc=None, glibcxx=None)
    lock = tfget("lock", "base", "ext", "--host", host, "-o", "-").out
    assert "base-1.0" in lock and "base-2.0" not in lock
    assert "core.dll" in tfget("lock", "ext", "--host", host, "-o", "-", code=3).err


@pytest.mark.parametrize("kind", ["requirements.txt", "pylock.toml", "uv.lock"])
def test_check_judges_what_uv_locked_for_each_host(tfget, make, offer, index, kind):
    offer(
        make.base("1.0", "core_v1"), make.base("2.0", "core_v2"), make.extension("1.0", "core_v1")
    )
    index.add("tool")
    (tfget.folder / "hosts").mkdir()
    tfget.host("hosts/linux.json")
    tfget.host("hosts/windows.json", os="windows", libc=None, glibcxx=None)

    def lock(base):
        (tfget.folder / "pyproject.toml").write_text(f"""
            [project]
            name = "app"
            version = "1"
            requires-python = ">=3.9"
            dependencies = ["ext; os_name == 'posix'", "{base}; os_name == 'posix'"]
            optional-dependencies.more = ["tool"]
            [build-system]
            requires = []
            """)
        command = ["lock"] if kind == "uv.lock" else ["export", "-o", kind]
        uv = [sys.executable, "-m", "uv", *command, "--index-url", index.simple, "-p", PYTHON]
        subprocess.run([*uv, "-n"], cwd=tfget.folder, env=tfget.environ, check=True)

    lock("base")
    linux, windows = tfget("check", kind, "--host", "hosts", "--json", code=3).json["hosts"]
    assert (linux["host"], linux["verdict"], windows["verdict"]) == ("linux", "fails", "works")
    assert linux["mend"]["pins"] == ["base==1.0"] and not windows["packages"]
    lock("base==1.0")
    extra = ["--extra", "more"] if kind == "uv.lock" else []
    (local,) = tfget("check", kind, *extra, "--python", PYTHON, "--json").json["hosts"]
    names = [each["name"] for each in local["packages"]]
    assert names == (["base", "ext", "tool"] if extra else ["base", "ext"])
