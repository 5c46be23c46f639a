"""Versions, specifiers, markers, requirements, wheel names and tags against Python's `packaging`.

The inputs are generated from a fixed seed, and some are damaged. Each deliberate difference is
named with its reason.
"""

import itertools
import json
import os
import random
import re
import subprocess

import pytest
from kit import BUILD
from packaging import _manylinux, _musllinux, tags
from packaging.markers import Marker, UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version

PROBE = os.environ.get("MODEL_PROBE", str(BUILD / "tests/model_probe"))
COUNT = 4000
OPERATORS = ["==", "!=", "<", "<=", ">", ">=", "~=", "==="]

# For each question, patterns of the inputs on which tfget may answer otherwise, with the reason.
DIFFERENCES = {
    "requirement": {
        r"^[\w.-]*_(?![\w.-])|\[[^]]*_ *[],]": "PEP 508 lets no name or extra end in `_`",
    },
    "wheel": {
        r"^[^-]*-[^-]*-.*[^\w.-]": "tags and build numbers reach paths, so punctuation is refused",
        r"^[._]|^[^-]*[._]-": "a project's name starts and ends with a letter or digit",
        r"^[^-]*__": "a doubled `_` names the same project, so it is forgiven",
        r"^[^-]*-[^-+]*_\d": "old tools wrote the version 1.0-1 as 1.0_1",
        r"^[^-]*-[^-]*(-\d[^-]*)?-[^-\d][^-]*(-[^-]+){3}$": "a variant label may follow the tag",
    },
}


@pytest.fixture
def rng():
    return random.Random(440)


def ask(kind, questions):
    text = "".join(json.dumps([kind, *question]) + "\n" for question in questions)
    done = subprocess.run([PROBE], input=text, capture_output=True, text=True, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def compare(kind, questions, reference, convert=lambda answer: answer):
    """Both sides answer None for invalid input."""
    wrong, valid = [], 0
    for question, answer in zip(questions, ask(kind, questions), strict=True):
        try:
            expected = reference(*question)
        except (UndefinedComparison, UndefinedEnvironmentName):
            continue  # packaging parses it but has no answer; tfget compares the text.
        except ValueError:
            expected = None
        valid += expected is not None
        try:
            agree = expected == (None if answer is None else convert(answer))
        except ValueError:
            agree = False
        excuses = DIFFERENCES.get(kind, {})
        if not agree and not any(re.search(pattern, question[0]) for pattern in excuses):
            wrong.append(f"{question[0]!r}: tfget {answer}, packaging {expected}"[:240])
    assert not wrong, f"{len(wrong)} differ:\n" + "\n".join(sorted(wrong, key=len)[:30])
    assert valid > len(questions) / 3


def maybe(rng, text, chance=0.3):
    return text if rng.random() < chance else ""


def damaged(rng, text):
    """One time in four, `text` with a character put in, changed or taken out."""
    if rng.random() > 0.25:
        return text
    at = rng.randrange(len(text) + 1)
    return (
        text[:at]
        + maybe(rng, rng.choice("01a.-_+!*,;=<( )[]'"), 0.7)
        + text[at + rng.randrange(2) :]
    )


def version(rng, loose=True):
    """The numbers are few, so that versions often tie in their first parts."""

    def number():
        return rng.choice(["0", "0", "1", "1", "2", "10", "01" if loose else "1"])

    def part(*labels):
        if not loose:
            return labels[0] + number()
        before, after = (maybe(rng, rng.choice(".-_")) for _ in range(2))
        return before + rng.choice(labels).lstrip(".") + after + maybe(rng, number(), 0.8)

    text = maybe(rng, "1!", 0.05) + ".".join(number() for _ in range(rng.randint(1, 3)))
    text += maybe(
        rng, part(*rng.choice([["a", "alpha"], ["b", "BETA"], ["rc", "c", "pre", "preview"]]))
    )
    text += maybe(rng, rng.choice([part(".post", "rev", "r"), "-1" if loose else ".post1"]))
    text += maybe(rng, part(".dev", "DEV"))
    local = rng.choices(["cpu", "cu118", "CU12", "1", "02", "10"], k=rng.randint(1, 2))
    text += maybe(rng, "+" + rng.choice(".-_" if loose else ".").join(local), 0.15)
    return maybe(rng, rng.choice("vV "), 0.1 if loose else 0) + text


def neighbour(rng, text):
    """A version with the release of the first one in `text`."""
    release = re.search(r"(\d+!)?\d+(\.\d+)*", text)
    suffixes = [".0", rng.choice(["a0", "a1", "rc1"]), rng.choice([".post0", ".post1"])]
    suffixes += [rng.choice([".dev0", ".dev1"]), rng.choice(["+cpu", "+1", "+10", "+cpu.1"])]
    return (release[0] if release else "1") + "".join(maybe(rng, part) for part in suffixes)


def specifiers(rng):
    def clause():
        wildcard = rng.choice(["1.*", "1.0.*", "0.1.0.*", "1!1.*", "1.0a1.*", "1.0.post1.*"])
        return rng.choice(OPERATORS) + maybe(rng, " ") + (maybe(rng, wildcard, 0.1) or version(rng))

    return rng.choice([",", " , "]).join(clause() for _ in range(rng.choice([1, 1, 1, 2, 3])))


PYTHONS = ["2.7", "3", "3.6", "3.9", "3.10", "3.10.0", "3.13.0rc1", "3.*", "2.7 3.6"]
VALUES = {
    "python_version": PYTHONS,
    "python_full_version": PYTHONS,
    "implementation_version": PYTHONS,
    "platform_release": ["5.15.0", "6.1.0-13-amd64", "20", ""],
    "os_name": ["posix", "nt"],
    "sys_platform": ["linux", "linux2", "win32"],
    "platform_machine": ["x86_64", "AMD64", "arm64 aarch64", "aarch64"],
    "platform_system": ["Linux", "linux"],
    "platform_version": ["#1 SMP", "10.0"],
    "platform_python_implementation": ["CPython", "PyPy"],
    "implementation_name": ["cpython"],
    "extra": ["and-cuda", "And_CUDA", "test", ""],
}
OLD_NAMES = {"os_name": "os.name", "platform_python_implementation": "python_implementation"}


def marker(rng, depth=0):
    if depth < 3 and rng.random() < 0.4:
        text = marker(rng, depth + 1) + rng.choice([" and ", " or "]) + marker(rng, depth + 1)
        return maybe(rng, f"({text})") or text
    name = rng.choice(list(VALUES))
    quote = rng.choice("'\"")
    sides = [maybe(rng, OLD_NAMES.get(name)) or name, quote + rng.choice(VALUES[name]) + quote]
    operator = maybe(rng, rng.choice([" in ", " not in "]), 0.2) or rng.choice(OPERATORS)
    return (maybe(rng, " ") + operator).join(sides if rng.random() < 0.8 else sides[::-1])


def test_versions_have_the_same_normal_form(rng):
    questions = [[damaged(rng, version(rng))] for _ in range(COUNT)]
    compare("version", questions, lambda text: str(Version(text)))


def test_versions_have_the_same_order(rng):
    firsts = [version(rng) for _ in range(COUNT)]
    questions = [[a, b] for a in firsts for b in (version(rng), neighbour(rng, a))]
    compare("order", questions, lambda a, b: (Version(a) > Version(b)) - (Version(a) < Version(b)))


def test_specifiers_match_the_same_versions(rng):
    def reference(text, versions):
        parsed = SpecifierSet(text)
        return [parsed.contains(Version(each), prereleases=True) for each in versions]

    texts = [damaged(rng, specifiers(rng)) for _ in range(COUNT)]
    questions = [
        [text, [version(rng), *(neighbour(rng, text) for _ in range(7))]] for text in texts
    ]
    compare("matches", questions, reference)


def test_markers_hold_in_the_same_environments(rng):
    def environment():
        values = {name: rng.choice(choices) for name, choices in VALUES.items()}
        python = rng.choice(["2.7.18", "3.6.15", "3.9.0", "3.10.0", "3.13.0rc1"])
        values["python_version"] = python.rsplit(".", 1)[0]
        return values | {"python_full_version": python, "implementation_version": python}

    questions = [[damaged(rng, marker(rng)), environment()] for _ in range(COUNT)]
    compare("marker", questions, lambda text, values: Marker(text).evaluate(values))


def test_requirements_have_the_same_parts(rng):
    def requirement():
        text = rng.choice(["numpy", "TensorFlow_GPU", "zope.interface", "a", "3to2"])
        text += maybe(rng, rng.choice(["[]", "[a]", " [And_CUDA, b.c]"])) + maybe(rng, " ")
        text += rng.choice(["", specifiers(rng), f"({specifiers(rng)})", "@ file:///w/a.whl#x=1 "])
        return text + maybe(rng, ";" + maybe(rng, " ") + marker(rng, 2))

    def reference(text):
        parsed = Requirement(text)
        extras = sorted({canonicalize_name(extra) for extra in parsed.extras})
        condition = parsed.marker and Marker(str(parsed.marker))
        return canonicalize_name(parsed.name), extras, parsed.specifier, parsed.url, condition

    def convert(answer):
        condition = answer["marker"] and Marker(answer["marker"])
        allowed = SpecifierSet(answer["specifiers"])
        return answer["name"], answer["extras"], allowed, answer["url"], condition

    questions = [[damaged(rng, requirement())] for _ in range(COUNT)]
    compare("requirement", questions, reference, convert)


def test_wheel_names_have_the_same_parts(rng):
    def filename():
        parts = [rng.choice(["numpy", "TensorFlow_GPU", "zope.interface"]), version(rng, False)]
        parts += [maybe(rng, rng.choice(["1", "2abc", "10_x"])), rng.choice(["py2.py3", "cp311"])]
        parts += [rng.choice(["none", "abi3", "CP36m"])]
        parts += [rng.choice(["any", "win_amd64", "manylinux1_x86_64.manylinux_2_5_x86_64"])]
        return "-".join(filter(None, parts)) + ".whl"

    def convert(answer):
        build = re.fullmatch(r"(\d+)(.*)", answer["build"])
        build = (int(build[1]), build[2]) if build else ()
        return answer["name"], Version(answer["version"]), build, tags.parse_tag(answer["tag"])

    questions = [[damaged(rng, filename())] for _ in range(COUNT)]
    compare("wheel", questions, parse_wheel_filename, convert)


INTERPRETERS = [((2, 7), "cp27m"), ((2, 7), "cp27mu"), ((3, 13), "cp313t")]
INTERPRETERS += [((3, minor), f"cp3{minor}{'m' * (minor < 8)}") for minor in range(3, 14)]


@pytest.mark.parametrize("python, abi", INTERPRETERS, ids=[abi for _, abi in INTERPRETERS])
def test_python_tags_are_accepted_in_the_same_order(python, abi):
    series = ["2", "26", "27", "3", *(f"3{minor}" for minor in range(15))]
    names = [kind + each for kind in ("cp", "py", "pp") for each in series]
    abis = ["none", "abi3", "abi3t", *(each for _, each in INTERPRETERS)]
    supported = [
        *tags.cpython_tags(python, [abi], ["linux_x86_64"]),
        *tags.compatible_tags(python, "cp{}{}".format(*python), ["linux_x86_64"]),
    ]
    for platform in ("linux_x86_64", "any"):
        offered = [f"{name}-{each}-{platform}" for name in names for each in abis]
        answers = ask("distance", [[tag, "{}.{}".format(*python), abi] for tag in offered])
        distances = {tag: n for tag, n in zip(offered, answers, strict=True) if n is not None}
        assert len(set(distances.values())) == len(distances)
        expected = [str(tag) for tag in supported if str(tag) in offered]
        assert sorted(distances, key=distances.get) == expected


@pytest.mark.parametrize("arch", ["x86_64", "i686", "aarch64"])
@pytest.mark.parametrize("libc", ["glibc 2.12", "glibc 2.17", "glibc 2.28", "musl 1.1", "musl 1.2"])
def test_linux_accepts_the_same_platforms(monkeypatch, arch, libc):
    family, number = libc.split()
    parts = tuple(map(int, number.split(".")))
    if family == "glibc":
        monkeypatch.setattr(
            _manylinux, "_get_glibc_version", lambda: _manylinux._GLibCVersion(*parts)
        )
        monkeypatch.setattr(_manylinux, "_have_compatible_abi", lambda *_: True)
        supported = set(_manylinux.platform_tags([arch]))
    else:
        monkeypatch.setattr(
            _musllinux, "_get_musl_version", lambda _: _musllinux._MuslVersion(*parts)
        )
        supported = set(_musllinux.platform_tags([arch]))
    supported |= {"any", f"linux_{arch}"}

    kinds = ["linux", "manylinux1", "manylinux2010", "manylinux2014", "macosx_11_0", "win"]
    kinds += [f"manylinux_2_{minor}" for minor in range(5, 40)]
    kinds += [f"musllinux_1_{minor}" for minor in range(4)]
    platforms = ["any", "win32", "win_amd64"]
    platforms += map("_".join, itertools.product(kinds, ["x86_64", "i686", "aarch64", "ppc64le"]))
    # These were never defined: manylinux began on ARM with glibc 2.17. tfget goes by the number.
    undefined = re.compile(r"manylinux(1|2010|_2_(\d|1[0-6]))_aarch64")
    platforms = [each for each in platforms if not undefined.fullmatch(each)]
    host = {"os": "linux", "arch": arch, "libc": libc, "python": "3.11"}
    answers = ask("runs", [[f"py3-none-{each}", host] for each in platforms])
    assert set(itertools.compress(platforms, answers)) == supported & set(platforms)
