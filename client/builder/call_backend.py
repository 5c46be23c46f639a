"""Calls one hook of a project's build backend (PEP 517 and 660). Runs on Python 2.7 and later.

Its argument names a JSON file that says which, and it writes the answer in that file's place.
"""

import importlib
import json
import os
import sys

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401


def native(value):
    # type: (Any) -> Any
    """Python 2's distutils refuses unicode."""
    if isinstance(value, dict):
        return {native(key): native(each) for key, each in value.items()}
    if isinstance(value, list):
        return [native(each) for each in value]
    is_unicode = hasattr(value, "encode") and not isinstance(value, str)
    return value.encode("utf-8") if is_unicode else value


def main(path):
    # type: (str) -> None
    os.dup2(1, 2)
    with open(path, "rb") as file:
        task = native(json.loads(file.read().decode("utf-8")))
    sys.path[:1] = [os.path.abspath(each) for each in task["backend_path"] + task["added"]]
    module, _, attributes = task["backend"].partition(":")
    backend = importlib.import_module(module)
    for name in filter(None, attributes.split(".")):
        backend = getattr(backend, name)
    hook = getattr(backend, task["hook"], None)
    answer = hook and hook(*task["arguments"] + [task["settings"] or None])
    with open(path, "w") as result:
        json.dump({"exists": hook is not None, "answer": answer}, result)


main(sys.argv[1])
