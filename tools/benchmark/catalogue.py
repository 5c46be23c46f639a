"""What benchmarks fill a registry with: large wheels, and more builds than could be published."""

import base64
import hashlib
import json
import os
import sqlite3
import zipfile
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives.serialization import load_pem_private_key
from kit import make_wheel

MODEL_NAME = "model"
MODEL_VERSION = "987.654"


def large_wheel(folder: Path, name: str, megabytes: int) -> Path:
    wheel: Path = make_wheel(folder, name)
    with (
        zipfile.ZipFile(wheel, "a") as archive,
        archive.open(f"{name}/noise", "w", force_zip64=True) as member,
    ):
        for _ in range(megabytes):
            member.write(os.urandom(10**6))
    return wheel


def list_copies(
    registry: Path,
    key_file: Path,
    releases: Iterable[tuple[str, str]],
    change: Callable[[dict[str, Any]], None] = lambda statement: None,
) -> None:
    """Lists a signed copy of the registry's one build, the model, under each name and version.

    They go straight into the catalogue, and readers see them after `tfget registry renew`.
    """
    key: Any = load_pem_private_key(key_file.read_bytes(), None)
    with closing(sqlite3.connect(f"{registry}.state/catalog.sqlite")) as catalog, catalog:
        publisher, stored = catalog.execute("SELECT publisher, envelope FROM builds").fetchone()
        envelope = json.loads(stored)
        text = base64.b64decode(envelope["payload"]).decode()
        kind = envelope["payloadType"].encode()
        for number, (name, version) in enumerate(releases):
            digest = hashlib.sha256(b"%d" % number).hexdigest()
            statement = json.loads(text.replace(MODEL_NAME, name).replace(MODEL_VERSION, version))
            statement["subject"][0]["digest"]["sha256"] = digest
            change(statement)
            payload = json.dumps(statement, separators=(",", ":")).encode()
            signature = key.sign(b"DSSEv1 %d %s %d %s" % (len(kind), kind, len(payload), payload))
            envelope["payload"] = base64.b64encode(payload).decode()
            envelope["signatures"][0]["sig"] = base64.b64encode(signature).decode()
            catalog.execute(
                "INSERT INTO builds (sha256, project, publisher, published, envelope) "
                "VALUES (?, ?, ?, 0, ?)",
                (digest, name, publisher, json.dumps(envelope)),
            )
            catalog.execute(
                "REPLACE INTO targets (name, outdated) VALUES (?, 1)", (f"projects/{name}.json",)
            )
