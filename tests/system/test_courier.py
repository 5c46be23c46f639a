"""A mirror that is carried across once a month."""

import shlex
import shutil

import pytest
from kit import HASWELL, NATIVE_TAG, NEHALEM, Tfget, make_wheel, noisy_wheel, snapshot
from sdists import add_sdist


@pytest.fixture
def far(tmp_path):
    (tmp_path / "far").mkdir()
    return Tfget(tmp_path / "far")


def on_day(number):
    return {"prefix": ["faketime", "-f", f"+{number}d"], "env": {"NO_FAKE_STAT": "1"}}


def names_in(synced):
    return sorted(f"{each['name']}-{each['version']}" for each in synced["added"])


@pytest.mark.usefixtures("storage")
def test_the_second_export_is_small_and_lasts_until_the_next_visit(
    tfget, start_registry, far, tmp_path
):
    served = start_registry("--mirror-lifetime", "60d")
    served.publish(noisy_wheel(tmp_path / "wheels", "large", 6))
    member = [*served.reader, "--token", served.new_token("courier", "read")]
    tfget("mirror", "sync", "mirror", *member, "--lifetime", "45d")
    tfget("mirror", "export", "mirror", "first.tar")
    served.publish(make_wheel(tmp_path / "wheels", "small", requires=["large"]))
    tfget("mirror", "sync", "mirror")
    tfget("mirror", "export", "mirror", "second.tar", "--since", "first.tar")
    first, second = tmp_path / "first.tar", tmp_path / "second.tar"
    assert second.stat().st_size * 100 < first.stat().st_size
    tfget.install("small", *served.reader)
    served.stop()

    far("mirror", "import", first, "ml", "--root", served.root)
    brought = far("mirror", "import", second, "ml", "--root", served.root, "--json").json
    far(*shlex.split(brought["reader_command"])[1:])
    installed = far.install("small", **on_day(30))
    assert "warning" not in installed.text and "expire" not in installed.text
    assert far.versions() == {"large": "1.0", "small": "1.0"}
    far("mirror", "verify", "ml", **on_day(30))
    assert "expired" in far("resolve", "small", code=4, **on_day(46)).err
    # Those who read the registry itself still get its short lifetime.
    served.start()
    assert "expired" in tfget("resolve", "small", *served.reader, code=4, **on_day(8)).err


def test_a_lifetime_is_only_what_the_registry_grants(tfget, served, tmp_path):
    served.publish(make_wheel(tmp_path, "app"))
    asking = ["mirror", "sync", "mirror", *served.reader, "--lifetime", "45d"]
    assert "--mirror-lifetime" in tfget(*asking, "--token", served.token, code=6).err
    served.stop()
    served.start("--mirror-lifetime", "20d")
    tfget(*asking, code=6)
    granted = tfget(*asking, "--token", served.token)
    assert "grants a lifetime of 20 days" in granted.err and "in 20 days" in granted.out


def test_an_export_onto_the_wrong_base_changes_nothing(tfget, far, tmp_path):
    for number in (1, 2, 3):
        tfget.publish(make_wheel(tmp_path, "app", str(number)))
        tfget("mirror", "sync", "mirror")
        since = ["--since", f"{number - 1}.tar"] if number > 1 else []
        tfget("mirror", "export", "mirror", f"{number}.tar", *since)
    first, second, third = (tmp_path / f"{number}.tar" for number in (1, 2, 3))
    assert "earlier export" in far("mirror", "import", second, "ml", code=4).err
    assert not (far.folder / "ml/metadata").exists()
    far("mirror", "import", first, "ml")
    before = snapshot(far.folder / "ml")
    assert "nothing was changed" in far("mirror", "import", third, "ml", code=4).err
    assert snapshot(far.folder / "ml") == before

    shutil.copytree(far.folder / "ml", far.folder / "thinned")
    for blob in (far.folder / "thinned/blobs/sha256").iterdir():
        blob.unlink()
    far("mirror", "import", second, "thinned", code=4)
    for export in (second, third):
        far("mirror", "import", export, "ml", "--prune")
    assert far("mirror", "verify", "ml", "--json").json["builds"] == 3
    wrong = ["--since", make_wheel(tmp_path, "x")]
    assert "earlier export" in tfget("mirror", "export", "mirror", "4.tar", *wrong, code=2).err


def test_groups_of_hosts_get_their_own_specs(tfget, tmp_path):
    tfget.publish(make_wheel(tmp_path, "tools"))
    tfget.publish(make_wheel(tmp_path, "fast"), "--needs", "AVX2")
    tfget.publish(make_wheel(tmp_path, "extra"))
    old, new = tfget.host("old.json", isa=NEHALEM), tfget.host("new.json", isa=HASWELL)

    def sync(*arguments):
        return names_in(tfget("mirror", "sync", "mirror", *arguments, "--json").json)

    assert sync("tools", "--host", old, "--host", new) == ["tools-1.0"]
    assert sync("--add", "fast", "--host", new) == ["fast-1.0"]
    assert sync("--add", "extra") == ["extra-1.0"]
    tfget("mirror", "sync", "mirror", "--add", "fast", "--host", old, code=3)
    for name in ["tools", "fast", "extra"]:
        tfget.publish(make_wheel(tmp_path, name, "2"))
    assert sync() == ["extra-2", "fast-2", "tools-2"]


@pytest.mark.parametrize("command", [["lock"], ["mirror", "sync", "mirror"]])
def test_every_gap_is_reported_in_one_run(tfget, command, tmp_path):
    tfget.publish(make_wheel(tmp_path, "wide"), "--needs", "AVX2")
    tfget.publish(make_wheel(tmp_path, "recent"), "--needs", "glibc 2.35")
    tfget.host("old-cpu.json", isa=NEHALEM)
    tfget.host("old-libc.json", libc="glibc 2.17")
    hosts = ["--host", "old-cpu.json", "--host", "old-libc.json"]
    refusal = tfget(*command, "wide", "recent", "missing", *hosts, code=3).err
    for gap in ["old-cpu", "old-libc", "AVX2", "2.35", "missing"]:
        assert gap in refusal


def test_a_registrys_source_is_built_by_readers_who_are_told_of_a_compiler(
    tfget, index, far, tmp_path
):
    index.add("helper")
    for name, tag in {"pure": "py3-none-any", "native": NATIVE_TAG}.items():
        add_sdist(index, name, tag, build_requires=["helper"], pkg_info=["Metadata-Version: 2.1"])
        tfget.publish(index.folder / f"{name}-1.0.tar.gz")
    synced = tfget("mirror", "sync", "mirror", "pure", "native")
    assert "source of native 1.0" in synced.err and "source of pure" not in synced.err
    far(*shlex.split(synced.out.splitlines()[-1])[1:])
    far.install("pure")
    assert "sdists are copied" in tfget("mirror", "sync", "whole", "--all").err
