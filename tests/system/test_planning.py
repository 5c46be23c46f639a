"""What planning reads, builds and says. The solver's own tests are unit tests."""

import shlex
import tarfile

import pytest
from kit import NEHALEM, PYTHON, SERIES, compile_library, make_wheel
from sdists import add_sdist


def steps_of(result):
    return [f"{step['name']} {step['version']}" for step in result.json["steps"]]


def test_a_conflict_ends_with_a_command_that_works(tfget, index):
    index.add("app", requires=["lib"])
    index.add("lib", requires=["core>=2"])
    for version in ["1.0", "2.0"]:
        index.add("core", version)
    refusal = tfget.install("app", "core<2", "--json", code=3).json
    assert "lib 1.0 needs core>=2" in str(refusal) and "app 1.0 needs lib" in str(refusal)
    (suggestion,) = refusal["suggestions"]
    tfget(*shlex.split(suggestion)[1:])
    assert tfget.versions() == {"app": "1.0", "lib": "1.0", "core": "2.0"}


def test_a_dry_run_says_which_steps_it_has_not_read(tfget, index):
    index.add("app", requires=["lib"])
    index.add("lib")
    assert "not inspected yet" in tfget.install("app", "--dry-run").out
    assert index.downloads() == ["app-1.0-py3-none-any.whl"]
    tfget("install", "app", "--env", "other", "--python", PYTHON)
    assert "not inspected yet" not in tfget.install("app", "--dry-run").out


def test_resolve_chooses_what_an_install_would(tfget, index):
    index.add("app")
    index.add("app", "2.0", requires=["lib>=2"])
    index.add("lib")
    resolved = tfget("resolve", "app", "--json").json
    assert resolved["chosen"]["version"] == tfget.plan("app")["app"] == "1.0"
    assert "lib>=2" in resolved["rejected"][0]["reason"]
    alone = tfget("resolve", "app==2.0", "--json")
    assert alone.json["chosen"]["version"] == "2.0" and "would be refused" in alone.err


def test_a_release_is_downloaded_under_one_name_only(tfget, index, tmp_path):
    source = "void add(int *a, int *b) { for (int i = 0; i < 4096; i++) a[i] += b[i]; }"
    files = {"demo/core.so": compile_library(tmp_path, source, "-O3", "-mavx2").read_bytes()}
    python = "cp" + SERIES.replace(".", "")
    for tag in [f"{python}-{python}", f"{python}-abi3", "cp39-cp39"]:
        for platform in ["manylinux_2_28_x86_64", "manylinux2014_x86_64"]:
            index.add("demo", "2.0", files=files, tag=f"{tag}-{platform}")
    index.add("demo")
    pythons = [
        {"version": version, "path": f"/opt/{version}/python"} for version in [SERIES, "3.9"]
    ]
    host = tfget.host("old.json", isa=NEHALEM, interpreters=pythons)
    refusal = tfget("install", "demo==2.0", "--host", host, "--dry-run", code=3).err
    assert "AVX2" in refusal
    assert len([name for name in index.downloads() if "2.0" in name]) == 1


def test_another_systems_host_has_its_own_markers_wherever_the_target_is(tfget, index):
    index.add("app", requires=["unix; sys_platform != 'win32'", "win; sys_platform == 'win32'"])
    index.add("win")
    host = tfget.host("win.json", os="windows", libc=None, glibcxx=None)
    assert tfget.plan("app", "--host", host) == {"app": "1.0", "win": "1.0"}


def test_an_upgrade_that_comes_to_the_same_file_keeps_it_and_says_why(tfget, index):
    index.add("core")
    index.add("app", requires=["core"])
    index.add("other", requires=["core<2"])
    tfget.install("app", "other", "--no-smoke")
    index.add("core", "2.0")
    index.add("app", "2.0", requires=["core>=2"])
    said = tfget.install("app", "-U", "--dry-run").out
    assert "is already installed" in said and "would install" not in said
    assert "it needs core>=2, and other 1.0 is known to need core<2" in said
    assert "not inspected yet" in tfget("resolve", "app", "--env", "new").out


def test_an_extra_that_a_release_lacks_is_named(tfget, index):
    index.add("app", requires=["lib; extra == 'and-cuda'"], metadata=["Provides-Extra: empty"])
    said = tfget.install("app[cuda,empty]").err
    assert "for the extra cuda; its extras are and-cuda, empty" in said
    assert "the extra empty" not in said


@pytest.mark.parametrize(
    ("pkg_info", "is_built"),
    [
        (["Metadata-Version: 2.2"], False),
        (["Metadata-Version: 2.4", "Dynamic: Requires-Dist"], True),
        (["Metadata-Version: 2.1"], True),
    ],
)
@pytest.mark.slow
def test_an_sdist_is_not_built_to_learn_what_it_states(tfget, index, pkg_info, is_built):
    index.add("lib")
    add_sdist(index, "app", requires=["lib"], pkg_info=[*pkg_info, "Requires-Dist: lib"])
    planned = tfget.install("app", "--dry-run", "--json")
    assert steps_of(planned) == ["app 1.0", "lib 1.0"]
    assert ("from source" in planned.err) == is_built
    if not is_built:
        tfget.install("app")
        assert tfget.versions() == {"app": "1.0", "lib": "1.0"}
        assert [path for path, _ in index.requests].count("/app-1.0.tar.gz") == 1


def test_an_sdist_is_not_built_where_its_wheel_has_settled_the_question(tfget, index):
    index.add("app", "0.9")
    index.add("app", requires=["absent"])
    add_sdist(index, "app", requires=["absent"])
    planned = tfget.install("app", "--dry-run", "--json")
    assert steps_of(planned) == ["app 0.9"]
    assert "/app-1.0.tar.gz" not in [path for path, _ in index.requests]


@pytest.mark.parametrize("needs_compiling", [True, False])
@pytest.mark.slow
def test_a_retry_neither_compiles_nor_hides_the_failure(tfget, index, needs_compiling):
    index.add("app", requires=["lib"], files={"app.py": "import lib; lib.removed"})
    index.add("lib", "2.0", uploaded="2024-01-01")
    tarfile.open(index.folder / "lib-1.0.tar.gz", "w:gz").close()
    index.list("lib", index.folder / "lib-1.0.tar.gz")
    if needs_compiling:
        index.add("lib", tag="cp27-cp27m-win32")
    failed = tfget.install("app", code=5).err
    assert "no attribute 'removed'" in failed
    assert ("lib-1.0.tar.gz" in failed) != needs_compiling


def test_a_refusal_names_hosts_by_their_files(tfget, tmp_path):
    source = "void add(float *a) { for (int i = 0; i < 64; ++i) a[i] += 1; }"
    library = compile_library(tmp_path / "library", source).read_bytes()
    wheel = make_wheel(tmp_path, "demo", files={"a.so": library}, tag="py3-none-linux_x86_64")
    tfget.publish(wheel, "--needs", "avx2")
    hosts = ["--host", tfget.host("gpu-node.json"), "--host", tfget.host("login.json", isa=NEHALEM)]
    assert "on host login, " in tfget("resolve", "demo", *hosts, code=3).err


def test_the_python_is_judged_for_a_described_host(tfget, tmp_path):
    wheel = make_wheel(tmp_path, "demo")
    old = tfget.host("old.json", libc="glibc 2.3")
    for more in [[], ["--dry-run"]]:
        refusal = tfget.install(wheel, "--host", old, *more, code=3).err
        assert "would not start on that host" in refusal and "needs glibc" in refusal
    assert not (tmp_path / "env").exists()
    tfget.install(wheel, "--host", old, "--dry-run", "--ignore", "glibc")
    own = [{"path": PYTHON, "version": SERIES}]
    tfget.install(wheel, "--host", tfget.host("own.json", libc="glibc 2.3", interpreters=own))


def test_a_project_does_not_go_back_to_be_rid_of_an_extra(tfget, index):
    index.add("app")
    index.add("app", "2.0", requires=["absent; extra == 'gpu'"], metadata=["Provides-Extra: gpu"])
    assert "absent" in tfget.install("app[gpu]", "--dry-run", code=3).err


def test_a_release_that_does_not_name_what_it_needs_is_no_way_out(tfget, index):
    index.add("jax", "0.4.29")
    index.add("jax", "0.4.30", requires=["jaxlib==0.4.30"])
    assert "jaxlib" in tfget.install("jax", "--dry-run", code=3).err
    assert not [path for path, _ in index.requests if "jax-0.4.29" in path]
    for version in ["0.4.28", "0.5.0"]:
        index.add("jaxlib", version)
    assert tfget.plan("jax") == {"jax": "0.4.29", "jaxlib": "0.4.28"}
