"""Keeps the bytecode that a smoke test compiles, and compiles ahead of it. Python 3.7 or later.

Its folder has `sources`, whose first line is site-packages and whose others are the new modules in
it. Each that gets bytecode is added to `compiled`. The bytecode holds its source's hash, so Python
checks it at every import, and it is as good in any other environment.
"""

from __future__ import annotations

import importlib.machinery
import importlib.util
import marshal
import os
import signal
import sys

MYPY = False
if MYPY:
    from typing import Any, Iterator

CHECKED_HASH = (3).to_bytes(4, "little")
# Only those at the margin, which are sure to run.
IMPORT = rb"(?m)^(?:import +([\w.]+)|from +(\.*)([\w.]*) +import +(?:\(([^)]*)|([^\n#]*)))"


class Sources:
    def __init__(self, folder: str) -> None:
        with open(os.path.join(folder, "sources"), encoding="utf-8") as file:
            site, *names = file.read().split("\n")
        self.site, self.names = os.path.realpath(site), set(names)
        self.log = os.open(os.path.join(folder, "compiled"), os.O_WRONLY | os.O_APPEND)

    def name_of(self, path: str) -> str:
        """Empty unless it is one of the new modules."""
        real = os.path.realpath(path)
        name = real[len(self.site) + 1 :].replace(os.sep, "/")
        return name if real.startswith(self.site + os.sep) and name in self.names else ""

    def bytecode_path(self, name: str) -> str:
        return importlib.util.cache_from_source(os.path.join(self.site, name), optimization="")

    def save(self, name: str, source: bytes, code: Any) -> None:
        path = self.bytecode_path(name)
        draft = "{}.{}.pyc".format(path, os.getpid())
        header = importlib.util.MAGIC_NUMBER + CHECKED_HASH + importlib.util.source_hash(source)
        try:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(draft, "xb") as file:
                file.write(header + marshal.dumps(code))
            os.replace(draft, path)
            os.write(self.log, name.encode("utf-8") + b"\n")
        except (OSError, ValueError):
            if os.path.exists(draft):
                os.unlink(draft)

    def compile(self, name: str, save: Any) -> bytes:
        """Gives its source. One that does not compile is left for its import to report."""
        path = os.path.join(self.site, name)
        try:
            with open(path, "rb") as file:
                source = file.read()
            if not os.path.exists(self.bytecode_path(name)):
                save(name, source, compile(source, path, "exec", dont_inherit=True))
        except Exception:
            return b""
        return source

    def imported_by(self, name: str, source: bytes) -> Iterator[str]:
        import re

        package = name.split("/")[:-1]
        for plain, dots, module, enclosed, listed in re.findall(IMPORT, source):
            parts = package[: len(package) + 1 - len(dots)] if dots else []
            parts = parts + [part for part in (plain or module).decode().split(".") if part]
            paths = ["/".join(parts[:end]) for end in range(1, len(parts) + 1)]
            for member in re.findall(rb"(?:^|,)\s*(\w+)", enclosed or listed):
                paths.append("/".join([*parts, member.decode()]))
            for path in paths:
                yield from self.names.intersection([path + "/__init__.py", path + ".py"])


def compile_ahead(sources: Sources, pipe: int, number: int) -> None:
    """Follows the imports of each module that the test has compiled, from the far end."""
    import random

    def save_whole(*module: Any) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
        sources.save(*module)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])

    seen = set()
    for line in os.fdopen(pipe, "rb"):
        waiting = [line[:-1].decode("utf-8")]
        while waiting:
            name = waiting.pop()
            if name not in seen:
                seen.add(name)
                found = list(sources.imported_by(name, sources.compile(name, save_whole)))
                waiting += random.sample(found, len(found)) if number else found


def start_helper(sources: Sources, number: int) -> tuple[int, int]:
    reading, writing = os.pipe()
    helper = os.fork()
    if helper == 0:
        try:
            os.close(writing)
            for stream in (1, 2):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
            os.nice(19)
            compile_ahead(sources, reading, number)
        finally:
            os._exit(0)
    os.close(reading)
    os.set_blocking(writing, False)
    return helper, writing


def start(folder: str, idle_cores: int) -> Any:
    """Gives what to call when the test is over."""
    sources = Sources(folder)
    helpers = [start_helper(sources, each) for each in range(idle_cores * hasattr(os, "fork"))]
    loader: Any = importlib.machinery.SourceFileLoader
    to_code = loader.source_to_code

    def to_saved_code(self: Any, source: Any, path: Any, *more: Any, **options: Any) -> Any:
        code = to_code(self, source, path, *more, **options)
        name = sources.name_of(path) if type(self) is loader and isinstance(source, bytes) else ""
        if name and not options:
            sources.save(name, source, code)
            for _, pipe in helpers:
                try:
                    os.write(pipe, name.encode("utf-8") + b"\n")
                except OSError:
                    pass
        return code

    def stop() -> None:
        for helper, _ in helpers:
            try:
                os.kill(helper, signal.SIGTERM)
                os.waitpid(helper, 0)
            except OSError:
                pass

    loader.source_to_code = to_saved_code
    return stop


def compile_share(folder: str, share: int, shares: int) -> None:
    sources = Sources(folder)
    for name in sorted(filter(None, sources.names))[share::shares]:
        sources.compile(name, sources.save)


if __name__ == "__main__":
    compile_share(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
