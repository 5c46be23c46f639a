"""Runs one smoke test and reports each stage as a line of JSON. Runs on Python 2.7 and later.

A package's own test is a module `smoke_NAME` with `MODULE`, the name to import, and `run(gpus)`,
which returns what ran and the devices that it ran on. With `gpus` above zero a framework must use
that many GPUs or fail. Its inputs are small whole numbers, which every precision holds exactly.
What its `try_more(gpus)` does can only add to a pass, even if that crashes.

The task's `members` are dependencies that only need an import. They follow in the same process.
"""

import importlib
import json
import os
import sys
import traceback

import tfget_loads as loads

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

LEFT = [[1.0, 2.0], [3.0, 4.0]]
RIGHT = [[5.0, 6.0], [7.0, 8.0]]
ELEMENTWISE = [5, 12, 21, 32]
PRODUCT = [19, 22, 43, 50]
# A 3 x 3 image, and what sliding LEFT over it gives.
IMAGE = [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0], [7.0, 8.0, 9.0]]
CONVOLVED = [37, 47, 67, 77]

task = {}  # type: dict[str, Any]
notes = []  # type: list[str]
_stage = ["starting"]
# What has passed so far, once the test proper is over.
_passed = {}  # type: dict[str, Any]


class Failure(Exception):
    def __init__(self, cause, message):
        # type: (str, str) -> None
        Exception.__init__(self, message)
        self.cause = cause


def report(**fields):
    # type: (Any) -> None
    event = dict(_passed, stage=_stage[0], notes=loads.described() + notes, **fields)
    line = "\ntfget-smoke " + json.dumps(event) + "\n"
    os.write(1, line.encode("ascii"))


def stage(name):
    # type: (str) -> None
    _stage[0] = name
    report()


def expect(values, wanted):
    # type: (list[float], list[int]) -> None
    close = all(abs(value - right) < 0.01 for value, right in zip(values, wanted))  # noqa: B905
    if len(values) != len(wanted) or not close:
        raise Failure("wrong-answer", "it computed {} instead of {}".format(values, wanted))


def expect_gpus(found, wanted, framework):
    # type: (int, int, str) -> None
    if found < wanted:
        seen = "no GPU" if found == 0 else "only {} of {} GPUs".format(found, wanted)
        message = "{} found {}, and would fall back to the CPU".format(framework, seen)
        raise Failure("cpu-fallback", message)


def expect_device(actual, wanted):
    # type: (str, str) -> None
    if not actual.lower().endswith(wanted.lower()):
        raise Failure("cpu-fallback", "it ran on {} instead of {}".format(actual, wanted))


def expect_loaded(*prefixes):
    # type: (str) -> None
    """Fails if the import swallowed a failure to load a file whose name starts so."""
    for path, error in loads.failed.items():
        if os.path.basename(path).startswith(prefixes):
            del loads.failed[path]
            raise Failure("load", "{} did not load: {}".format(loads.names[path], error))


def torch_devices(gpus):
    # type: (int) -> list[str]
    """Where an extension of PyTorch can compute. Beside a CPU build that is the CPU alone."""
    import torch

    gpus = gpus if torch.version.cuda else 0
    expect_gpus(torch.cuda.device_count() if gpus else 0, gpus, "PyTorch")
    return ["cuda:{}".format(index) for index in range(gpus)] or ["cpu"]


def attend(attention, gpus):
    # type: (Any, int) -> tuple[str, list[str]]
    """`attention` takes tensors of batch, sequence, heads and width. Where all keys are alike, each
    output is the mean of the values."""
    import torch

    devices = torch_devices(gpus)
    for device in devices:
        stage("running attention on " + device)
        keys = torch.zeros(1, 8, 1, 64, dtype=torch.float16, device=device)
        values = keys + torch.arange(0, 16, 2, device=device).half().reshape(1, 8, 1, 1)
        with torch.cuda.device(device):
            result = attention(keys, keys, values)
        expect_device(str(result.device), device)
        expect(result.float().reshape(8, 64)[:, 0].tolist(), [7] * 8)
    return "attention ran", devices


def load_extensions():
    # type: () -> None
    """Those that the import left alone. Only one of the core can fail the test."""
    waiting = [each for each in task["files"] if each["load"] and not loads.was_tried(each)]
    for name in task["plugs_into"] if waiting else []:
        stage("importing " + name)
        loads.try_import(name)
    for each in waiting:
        if not loads.was_tried(each):
            stage("loading " + each["name"])
            if loads.load(each) and each["core"]:
                _stage[0] = "loading its extension modules"
                expect_loaded(os.path.basename(each["name"]))
    count = sum(each["load"] and loads.was_loaded(each) for each in task["files"])
    if count:
        plural = "s" if count > 1 else ""
        _passed["ran"] += ", and {} extension module{} loaded".format(count, plural)


def is_lone_file(name):
    # type: (str) -> bool
    return any(os.path.isfile(os.path.join(each, name + ".py")) for each in sys.path)


def is_fit_to_import(name):
    # type: (str) -> bool
    """In a project's own code a lone file is as often a script, which an import would run."""
    if not task["own_code"] or sys.version_info[0] < 3:
        return not (task["own_code"] and is_lone_file(name))
    from importlib.util import find_spec

    stage("importing " + name)
    spec = find_spec(name)
    if spec is None:
        return not task["guessed"]
    return spec.submodule_search_locations is not None or not (spec.origin or "").endswith(".py")


def import_all(names):
    # type: (list[str]) -> list[str]
    """Those that imported. A lone file beside a package is often a tool with needs of its own."""
    has_package = not all(map(is_lone_file, names))
    imported = []
    for name in filter(is_fit_to_import, names):
        stage("importing " + name)
        try:
            importlib.import_module(name)
            imported.append(name)
        except ImportError as error:
            if not (has_package and is_lone_file(name) and "No module named" in str(error)):
                raise
            notes.append("{}.py does not import: {}".format(name, loads.text_of(error)))
    return imported


def run():
    # type: () -> None
    test = importlib.import_module("smoke_" + task["test"]) if task["test"] else None
    if test is not None and hasattr(test, "prepare"):
        test.prepare(task["gpus"])
    loads.watch(task["files"], bool(task["members"]))
    modules = import_all([test.MODULE] if test is not None else task["modules"])
    if test is None:
        _passed.update(ran="imported " + (", ".join(modules) or "nothing"), devices=[])
        load_extensions()
        return
    stage("looking for devices")
    ran, devices = test.run(task["gpus"])
    _passed.update(ran=ran, devices=devices)
    try:
        _passed["ran"] += test.try_more(task["gpus"]) if hasattr(test, "try_more") else ""
    except Exception as error:
        notes.append("while {}, {}".format(_stage[0], loads.text_of(error)))


def run_and_report():
    # type: () -> int
    code = 1
    try:
        run()
        report(done=True)
        code = 0
    except Failure as failure:
        report(error=str(failure), cause=failure.cause)
    except BaseException as error:
        traceback.print_exc()
        text = loads.text_of(error)
        is_import = _stage[0].startswith("import")
        # A package that has swallowed a failure often trips over its result.
        hidden = [each for each in loads.described() if is_import and text not in each]
        if is_import:
            loads.failed.clear()
        report(error=", after ".join([text] + hidden[:1]), cause="import" if is_import else "error")
    return code


def main():
    # type: () -> None
    with open("task.json", "rb") as file:
        task.update(json.loads(file.read().decode("utf-8")))
    sys.path[1:1] = task["path"]
    stop_compiling = None
    if task["bytecode"]:
        import tfget_bytecode

        stop_compiling = tfget_bytecode.start(task["bytecode"], task["idle_cores"])
    code = run_and_report()
    for number, member in enumerate([] if code else task["members"]):
        os.write(1, "\ntfget-member {}\n".format(number).encode("ascii"))
        task.update(member)
        _passed.clear()
        del notes[:]
        run_and_report()
    if stop_compiling:
        stop_compiling()
    sys.stderr.flush()
    # Some frameworks hang or crash while shutting down, which says nothing of whether they work.
    os._exit(code)
