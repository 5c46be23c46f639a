"""Finds bytecode that Python would load in place of a source that does not compile to it.

Its argument names a file of paths, a source and then its bytecode, each ended by a NUL. From the
pair whose number is the second argument, it prints each pair's number, and then a ! if it differs.
It runs on Python 2.7 and later, loads no code that it is asked about, and imports nothing of
the environment's.
"""

import marshal
import sys

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

SYSTEM = __import__("nt" if sys.platform == "win32" else "posix")
FIELDS = [
    "argcount",
    "cellvars",
    "code",
    "consts",
    "exceptiontable",
    "flags",
    "freevars",
    "kwonlyargcount",
    "name",
    "names",
    "nlocals",
    "posonlyargcount",
    "stacksize",
    "varnames",
]
CODE = type(compile("", "", "exec"))


def read(path):
    # type: (bytes) -> bytes
    with open(path, "rb") as file:
        return file.read()


def little_endian(number):
    # type: (int) -> bytes
    return bytes(bytearray((number >> shift) & 0xFF for shift in (0, 8, 16, 24)))


def magic():
    # type: () -> bytes
    if sys.version_info[0] == 2:
        return bytes(__import__("imp").get_magic())
    return bytes(sys.modules["_frozen_importlib_external"].MAGIC_NUMBER)


def loaded_part(bytecode, source, source_path):
    # type: (bytes, bytes, bytes) -> bytes | None
    """What follows the header, if that makes Python take it for the source's."""
    stamp = little_endian(int(SYSTEM.stat(source_path).st_mtime))
    if sys.version_info[0] > 2:
        stamp += little_endian(len(source))
    header = magic() + stamp
    if sys.version_info[:2] >= (3, 7):
        flags = bytecode[4:8]
        if flags == little_endian(1):
            stamp = bytecode[8:16]
        elif flags == little_endian(3):
            stamp = __import__("_imp").source_hash(int.from_bytes(magic(), "little"), source)
        elif flags != little_endian(2):
            flags = little_endian(0)
        header = magic() + flags + stamp
    return bytecode[len(header) :] if bytecode.startswith(header) else None


def shape(value):
    # type: (Any) -> Any
    """All that decides what it does, without file names and line numbers. NaN equals itself."""
    if isinstance(value, CODE):
        return tuple(shape(getattr(value, "co_" + field, None)) for field in FIELDS)
    if isinstance(value, (tuple, frozenset)):
        return type(value), type(value)(shape(item) for item in value)
    return type(value), repr(value) if isinstance(value, (float, complex)) else value


def compiled(source, bytecode_path):
    # type: (bytes, bytes) -> Any
    if sys.version_info[0] == 2:
        return compile(source, "", "exec", 0, True)
    level = {b"opt-1": 1, b"opt-2": 2}.get(bytecode_path.split(b".")[-2], 0)
    return compile(source, "", "exec", dont_inherit=True, optimize=level)


def differs(source_path, bytecode_path):
    # type: (bytes, bytes) -> bool
    source = read(source_path)
    body = loaded_part(read(bytecode_path), source, source_path)
    try:
        return body is not None and bool(
            shape(marshal.loads(body)) != shape(compiled(source, bytecode_path))
        )
    except (EOFError, SyntaxError, TypeError, ValueError):
        return True


def find_encodings():
    # type: () -> None
    """For Python 2, virtualenv 20 leaves them with the base, and a source may name one."""
    with open(sys.prefix + "/pyvenv.cfg") as settings:
        for setting in settings:
            if setting.startswith("base-prefix"):
                base = setting.split("=", 1)[1].strip()
                sys.path = [entry.replace(sys.prefix, base, 1) for entry in sys.path if entry]
                __import__("encodings")


def main():
    # type: () -> None
    if sys.version_info[0] == 2 and "encodings" not in sys.modules:
        find_encodings()
    with open(sys.argv[1], "rb") as file:
        paths = file.read().split(b"\0")
    for number in range(int(sys.argv[2]), len(paths) // 2):
        sys.stdout.write("\n{}".format(number))
        sys.stdout.flush()
        if differs(paths[2 * number], paths[2 * number + 1]):
            sys.stdout.write("!")


main()
