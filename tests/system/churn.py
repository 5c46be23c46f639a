"""Imports and deletions, as work for the tests that kill things."""

import itertools
import random
import signal
import time

from kit import make_wheel, sha256


class Churn:
    """Imports three builds at a time and deletes one of them. Each command is first killed at a
    random moment, and then run until it succeeds."""

    def __init__(self, tfget, registry):
        self.tfget, self.registry, self.chance = tfget, registry, random.Random(19)
        self.batches, self.kept, self.deleted = [], set(), set()

    def carry_out(self, verb, *arguments):
        command = ["registry", verb, self.registry, *arguments]
        running = self.tfget.start(*command)
        time.sleep(self.chance.uniform(0, 0.2))
        running.send_signal(signal.SIGKILL)
        running.communicate()
        while (result := self.tfget(*command, code=None)).code != 0:
            assert result.code == 6, result.text
            time.sleep(0.2)

    def run(self, stopping):
        for number in itertools.takewhile(lambda _: not stopping.is_set(), itertools.count()):
            folder = self.tfget.folder / "imports" / str(number)
            names = [f"imported{each}" for each in range(3)]
            noise = {"noise": self.chance.randbytes(50_000)}
            doomed, *kept = (sha256(make_wheel(folder, name, str(number), noise)) for name in names)
            self.batches.append(set(kept))
            self.carry_out("import", folder)
            self.kept.update(kept)
            self.carry_out("delete", doomed, "--reason", "a test")
            self.deleted.add(doomed)

    def expect_whole_imports(self, listed):
        assert all(len(batch & listed) in (0, len(batch)) for batch in list(self.batches))

    def expect_outcome(self, listed, stored):
        assert self.deleted and self.kept <= listed and not self.deleted & listed
        assert not self.deleted & {name.rsplit("/", 1)[-1] for name in stored.names("blobs/")}
