"""`tfget fleet`, enrolled hosts, and an environment for each kind of node."""

import random

import pytest
from kit import HASWELL, NATIVE_TAG, NEHALEM, PYTHON, compile_library, make_wheel
from showcase import KERNEL

PASCAL = {"driver": "470.82", "gpus": [{"cc": "6.1"}]}
AMPERE = {"driver": "550.54", "gpus": [{"cc": "8.0"}]}


def build(folder, version, label):
    files = {"app/__init__.py": f"label = '{label}'\n"}
    return make_wheel(folder / label, "app", version, files, tag=NATIVE_TAG)


@pytest.fixture
def nodes(tfget):
    (tfget.folder / "nodes").mkdir()
    for name, facts in {
        "login": {"isa": NEHALEM},
        "p100": PASCAL,
        "a100-1": AMPERE,
        "a100-2": AMPERE,
        "stale": AMPERE | {"driver": "470.82"},
    }.items():
        tfget.host(f"nodes/{name}.json", **facts)
    return ["--host", "nodes"]


@pytest.fixture
def team(served, tmp_path):
    """The digests of its builds of `app` are in `builds`, and `member` uses it with a token."""
    needs = {"cpu": "SSE4.2", "sm61": "CUDA 11.2, sm_61", "sm80": "CUDA 12.2, sm_80"}
    served.builds = {
        label: served.publish(build(tmp_path, "1", label), "--needs", text).json["sha256"]
        for label, text in needs.items()
    }
    served.member = [*served.reader, "--token", served.new_token("node", "read")]
    return served


def outcomes(team, *arguments, code=0):
    done = team.tfget("fleet", "app", *team.member, *arguments, "--json", code=code).json
    labels = {digest: label for label, digest in team.builds.items()}
    rows = done["specs"][0]["hosts"]
    return {row["name"]: row["chosen"] and labels[row["chosen"]["sha256"]] for row in rows}


AS_IT_IS = {"login": "cpu", "p100": "sm61", "a100-1": "sm80", "a100-2": "sm80", "stale": None}


def test_a_folder_of_hosts_gets_a_table_with_reasons_and_what_ifs(tfget, team, nodes):
    assert outcomes(team, *nodes, code=3) == AS_IT_IS
    lines = tfget("fleet", "app", *team.reader, *nodes, code=3).out.splitlines()
    assert lines[0] == "app: 4 of 5 hosts served"
    assert lines[2].split()[:2] == ["stale", "nothing"] and "driver" in lines[2]
    assert outcomes(team, *nodes, "--driver", "570.86") == AS_IT_IS | {"stale": "sm80"}
    without = ["--without", team.builds["sm61"][:8]]
    assert outcomes(team, *nodes, *without, code=3) == AS_IT_IS | {"p100": None}
    assert (
        "ffffff" in tfget("fleet", "app", *team.reader, *nodes, "--without", "ffffff", code=2).err
    )
    assert set(outcomes(team, *nodes, "--device", "cpu").values()) == {"cpu"}


@pytest.mark.usefixtures("storage")
def test_enrolled_hosts_take_a_token_and_answer_for_a_yank(tfget, team, nodes):
    assert "tfget enrol" in tfget("fleet", "app", *team.member, code=2).err
    tfget("enrol", *nodes, *team.member)
    assert outcomes(team, code=3) == AS_IT_IS
    for path in ["/api/v1/hosts", "/fleet"]:
        assert team.get(path).status == 401
    tfget("fleet", "app", *team.reader, code=6)

    tfget.install("app", *team.reader, "--device", "cpu")
    tfget("enrol", "here", "--env", "env", *team.member)
    tfget("install", "app", *team.reader, "--device", "cpu", "--env", "other")
    tfget("enrol", "here", "--env", "other", *team.member)
    tfget("enrol", "here", *team.member)
    used = tfget("fleet", "--runs", team.builds["cpu"][:8], *team.member, "--json").json
    assert [(each["host"], each["title"]) for each in used["installed"]] == [("here", "app 1")] * 2

    for place in (team.member, ["--registry", team.folder]):
        effect = tfget("yank", team.builds["sm80"], "--dry-run", *place, "--json").json
        changed = effect["changes"][0]["hosts"]
        assert [(row["name"], row["chosen"]) for row in changed] == [
            ("a100-1", None),
            ("a100-2", None),
        ]
    assert "a100-1, a100-2" in tfget("yank", team.builds["sm80"], "--dry-run", *team.member).out
    assert outcomes(team, code=3)["a100-1"] == "sm80"

    stranger = [*team.reader, "--token", team.new_token("stranger", "read")]
    assert "enrolled by node" in tfget("enrol", "stale", "--remove", *stranger, code=6).err
    tfget("enrol", "stale", "--remove", *team.member)
    assert "stale" not in outcomes(team)


def test_a_yank_is_previewed_with_the_builds_of_other_sources(
    tfget, served, index, nodes, tmp_path
):
    digest = served.publish(build(tmp_path, "1", "own"), "--needs", "AVX2").json["sha256"]
    index.add("app", "1")
    tfget("registry", "upstream", "allow", served.folder, "app")
    member = [*served.reader, "--token", served.new_token("node", "read"), *nodes, "--json"]
    rows = tfget("fleet", "app", "--without", digest, *member).json["specs"][0]["hosts"]
    changed = tfget("yank", digest, "--dry-run", *member).json["changes"][0]["hosts"]
    assert changed == [row for row in rows if row["changed"]] and len(changed) == 4
    assert {row["chosen"]["filename"] for row in changed} == {"app-1-py3-none-any.whl"}


def test_a_dependency_that_the_registry_holds_counts(tfget, team, nodes, tmp_path):
    team.publish(make_wheel(tmp_path, "top", requires=["middle"]))
    question = ["fleet", "top", *team.reader, *nodes, "--device", "cpu"]
    assert "its dependencies, which no registry holds, were not checked" in tfget(*question).out
    team.publish(make_wheel(tmp_path, "middle", requires=["core==1.0"]))
    core = team.publish(make_wheel(tmp_path, "core", tag=NATIVE_TAG), "--needs", "AVX2")

    def unserved(*more, code=3):
        return len(tfget(*question, *more, "--json", code=code).json["specs"][0]["unserved"])

    assert unserved() == 1
    assert unserved("--without", core.json["sha256"]) == 5
    assert unserved("--no-deps", code=0) == 0


def test_bad_hosts_are_refused_whole(tfget, team, nodes):
    good = {"name": "good", "host": {"os": "linux", "arch": "x86_64"}}
    for bad in [{"name": "../x"}, {"name": ""}, {"host": {"gpu": 1}}, {"host": []}]:
        answer = team.post("/api/v1/hosts", {"hosts": [good, good | bad]}, token=team.token)
        assert answer.status == 400, answer.text
    assert team.get("/api/v1/hosts", token=team.token).json == {"hosts": []}
    assert (
        "p100"
        in tfget("fleet", "app", *team.reader, *nodes, "--host", "nodes/p100.json", code=2).err
    )


def test_hosts_are_gathered_in_a_folder_with_no_server(tfget, tmp_path):
    digest = tfget.publish(make_wheel(tmp_path, "app"))
    tfget.install("app")
    tfget("enrol", "--env", "env", "--output", "nodes")
    answer = tfget("fleet", "app", "--host", "nodes", "--runs", digest, "--json").json
    assert (
        answer["installed"][0]["host"] == answer["hosts"][0] and not answer["specs"][0]["unserved"]
    )


def test_the_fewest_builds_come_with_recipes_for_the_rest(tfget, nodes, tmp_path):
    digests = [
        tfget.publish(
            make_wheel(
                tmp_path / str(number), "tensorflow", "2.15.0", {"t.py": needs}, tag=NATIVE_TAG
            ),
            *["--needs", needs],
        )
        for number, needs in enumerate(
            ["CUDA 11.8, sm_61", "CUDA 11.8, sm_80", "CUDA 11.8, sm_61, sm_80"]
        )
    ]
    tfget.host("nodes/login.json", isa=NEHALEM, driver="550.54", gpus=[{"cc": "7.0"}])
    asked = ["tensorflow==2.15.0", *nodes, "--fewest", "--output", "recipes", "--json"]
    fewest = tfget("fleet", *asked, code=3).json["specs"][0]["fewest"]
    assert [each["build"]["sha256"] for each in fewest["existing"]] == digests[-1:]
    (recipe,) = fewest["recipes"]
    assert recipe["hosts"] == fewest["unserved"] == ["login"]
    assert "7.0" in (tmp_path / recipe["file"]).read_text()


def resolved(tfget, host):
    done = tfget("resolve", "app", "--host", host, "--json", code=None)
    assert done.code in (0, 3), done.text
    return done.json["chosen"] and done.json["chosen"]["sha256"]


def assert_agrees_with_resolve(tfget):
    rows = tfget("fleet", "app", "--host", "nodes", "--json", code=None).json["specs"][0]["hosts"]
    chosen = {row["name"]: row["chosen"] and row["chosen"]["sha256"] for row in rows}
    assert chosen == {name: resolved(tfget, f"nodes/{name}.json") for name in chosen}
    return set(chosen.values())


def test_it_agrees_with_resolve_on_a_seeded_fleet(tfget, tmp_path):
    chance = random.Random(19)
    for number in range(16):
        needs = [
            chance.choice(["SSE4.2", "AVX", "AVX2"]),
            chance.choice(["glibc 2.17", "glibc 2.31"]),
        ]
        needs += chance.choice([[], ["CUDA 11.2", "sm_61"], ["CUDA 12.2", "sm_80"]])
        wheel = build(tmp_path, f"{number // 4}", str(number))
        tfget.publish(wheel, "--needs", ", ".join(needs), "--replace")
    (tmp_path / "nodes").mkdir()
    for number in range(24):
        facts = chance.choice([{}, PASCAL, AMPERE, AMPERE | {"driver": "470.82"}])
        libc = chance.choice(["glibc 2.17", "glibc 2.35"])
        tfget.host(
            f"nodes/n{number}.json", isa=chance.choice([NEHALEM, HASWELL]), libc=libc, **facts
        )
    assert len(assert_agrees_with_resolve(tfget)) > 3


def test_an_indexs_wheels_are_read_for_the_answer(tfget, index, nodes, tmp_path):
    library = compile_library(tmp_path / "c", KERNEL, "-O3", "-march=haswell").read_bytes()
    index.add("app", "2", tag=NATIVE_TAG, files={"app/__init__.py": "", "app/libapp.so": library})
    index.add("app", "1")
    assert len(assert_agrees_with_resolve(tfget)) == 2
    assert "no source has" in tfget("fleet", "missing", *nodes, code=3).out


def test_each_kind_of_node_gets_an_environment_from_one_lock(tfget, driver, tmp_path):
    for label, needs in {"cpu": "SSE2", "gpu": "CUDA 11.2, sm_61"}.items():
        tfget.publish(build(tmp_path, "1", label), "--needs", needs)
    (tmp_path / "nodes").mkdir()
    on_gpu = driver | {"FAKE_GPUS": "61"}
    for name in ["gpu-1", "gpu-2"]:
        tfget("enrol", name, "--output", "nodes", env=on_gpu)
    tfget("enrol", "login", "--output", "nodes")
    tfget("lock", "app", "--host", "nodes")
    tfget.host("nodes/desk.json", os="windows")
    arguments = ["sync", "pylock.toml", "--env", "envs", "--host", "nodes", "--per-host", "--json"]
    assert "leaving out desk" in tfget(*arguments, "--dry-run").err
    assert not (tmp_path / "envs").exists()
    made = tfget(*arguments).json["environments"]
    assert {each["directory"]: each["hosts"] for each in made} == {
        "gpu-1": ["gpu-1", "gpu-2"],
        "login": ["login"],
    }

    def label(**options):
        return tfget(
            "run", "--env", "envs", "python", "-c", "import app; print(app.label)", **options
        )

    assert label().out == "cpu\n" and label(env=on_gpu).out == "gpu\n"
    unknown = label(env=driver | {"FAKE_GPUS": "35"})
    assert unknown.out == "cpu\n" and "for the CPU" in unknown.err
    tfget("verify", "--env", "envs")
    assert "--per-host" in tfget("install", "app", "--env", "envs", "--python", PYTHON, code=2).err

    (tmp_path / "nodes/gpu-1.json").unlink()
    assert [each["directory"] for each in tfget(*arguments).json["environments"]] == [
        "gpu-1",
        "login",
    ]
    tfget("enrol", "head", "--env", "envs", "--output", "heads")
    assert (tmp_path / "heads/head.json").read_text().count('"title"') == 2

    # What an environment holds now counts, however it came there.
    tfget("sync", "pylock.toml", "--env", "envs/login", "--host", "nodes/gpu-2.json", "--reinstall")
    assert "none of the environments" in label(code=3).err
