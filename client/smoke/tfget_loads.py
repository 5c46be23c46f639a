"""Watches which of a package's native files load, and loads more. Runs on Python 2.7 and later.

A file is a dict of its `path`, its `name` in site-packages, and its `module`, which may be empty.
"""

import collections
import importlib
import os
import re
import sys
import traceback

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

MOST_SHOWN = 5
# What no order of imports mends. A library that is not found may be one that the package would
# have loaded first.
MISFIT = re.compile(
    "undefined symbol|symbol not found|not found \\(required by|executable stack"
    "|procedure could not be found|multiarray failed to import|dtype size changed"
)

# Each by its real path.
names = {}  # type: dict[str, str]
failed = collections.OrderedDict()  # type: dict[str, str]
_loaded = set()  # type: set[str]
# Of any package's files, since its turn may come later.
_errors = collections.OrderedDict()  # type: dict[str, str]
_watchers = []  # type: list[Any]


def text_of(error):
    # type: (BaseException) -> str
    lines = traceback.format_exception_only(type(error), error)
    return " ".join(" ".join(line for line in lines if line[:1].strip()).split())[:400]


def described():
    # type: () -> list[str]
    lines = [
        names[path] + " did not load: " + error.replace(path + ": ", "")
        for path, error in failed.items()
    ]
    more = len(lines) - MOST_SHOWN
    return lines[:MOST_SHOWN] + (["nor did {} more".format(more)] if more > 0 else [])


def watched(load, path_of):
    # type: (Any, Any) -> Any
    def watcher(*arguments, **options):
        # type: (Any, Any) -> Any
        given = path_of(*arguments, **options)
        path = os.path.realpath(given if isinstance(given, type("")) else str(given))
        try:
            result = load(*arguments, **options)
        except Exception as error:
            _loaded.discard(path)
            _errors[path] = text_of(error)
            if path in names:
                failed[path] = _errors[path]
            raise
        _errors.pop(path, None)
        failed.pop(path, None)
        _loaded.add(path)
        return result

    _watchers.append(watcher)
    return watcher


def watch(files, others_follow):
    # type: (list[dict[str, Any]], bool) -> None
    """Turns to one package's files, with what has become of them so far."""
    names.clear()
    names.update((os.path.realpath(each["path"]), each["name"]) for each in files)
    failed.clear()
    failed.update(each for each in _errors.items() if each[0] in names)
    if _watchers or not (names or others_follow):
        return
    importer = sys.modules.get("_imp")  # type: Any
    if hasattr(importer, "exec_dynamic"):
        importer.create_dynamic = watched(importer.create_dynamic, lambda spec, *_: spec.origin)
        importer.exec_dynamic = watched(
            importer.exec_dynamic, lambda module: getattr(module, "__file__", "")
        )
    ctypes = try_import("ctypes")
    if ctypes is not None:
        ctypes.CDLL.__init__ = watched(ctypes.CDLL.__init__, lambda self, name=None, *_, **__: name)


def try_import(name):
    # type: (str) -> Any
    try:
        return importlib.import_module(name)
    except (Exception, SystemExit):
        return None


def was_loaded(file):
    # type: (dict[str, Any]) -> bool
    return os.path.realpath(file["path"]) in _loaded


def was_tried(file):
    # type: (dict[str, Any]) -> bool
    return was_loaded(file) or os.path.realpath(file["path"]) in failed


def is_for_this_python(file):
    # type: (dict[str, Any]) -> bool
    machinery = try_import("importlib.machinery")
    endings = machinery.EXTENSION_SUFFIXES if machinery else [".so", ".pyd"]
    return "." + os.path.basename(file["name"]).partition(".")[2] in endings


def load(file):
    # type: (dict[str, Any]) -> bool
    """Whether it is a module that proved not to fit. One outside the core is only opened, unless
    it takes its package's import to load, since importing would run much else."""
    if not is_for_this_python(file):
        return False
    ctypes = try_import("ctypes")
    if ctypes is not None and not (file["core"] and file["module"] and sys.version_info[0] > 2):
        try:
            ctypes.CDLL(file["path"])
            return False
        except OSError:
            pass
    if file["module"]:
        try_import(file["module"])
    error = failed.get(os.path.realpath(file["path"]), "")
    # Python 2 does not show whether the package had tried it already, and done without.
    return sys.version_info[0] > 2 and bool(file["module"]) and bool(MISFIT.search(error))
