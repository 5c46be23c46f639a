"""The JSON Schemas of schema/json. Each is compiled when it is first needed, and only then."""

import json
from datetime import datetime
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[2] / "schema/json"
FILES = {path.name: json.loads(path.read_text()) for path in FOLDER.glob("*.schema.json")}
COMMANDS = {name for name in FILES["commands.schema.json"]["$defs"] if name.islower()}
# These may stand before a command's words, or among them.
TAKE_A_VALUE = {"--registry", "--root", "--token", "--trusted-host", "--grace", "--index-url"}


@cache
def validator(reference):
    import jsonschema_rs  # Not at the top, since the tools that only make wheels do without it.

    registry = jsonschema_rs.Registry([(f"file:///{name}", each) for name, each in FILES.items()])
    return jsonschema_rs.Draft202012Validator(
        {"$ref": f"file:///{reference}"}, registry=registry, validate_formats=True, offline=True
    )


def check(reference, document):
    """`reference` is a file's name, with any fragment. Returns the document."""
    if not validator(reference).is_valid(document):
        errors = validator(reference).iter_errors(document)
        faults = [f"at {error.instance_path}: {error.message[-300:]}" for error in errors]
        raise AssertionError("\n".join([f"this does not match {reference}:", *faults[:10]]))
    return document


def tool_table(lock):
    """A parsed lock's `[tool.tfget]`, which must match its schema."""
    as_json = json.dumps(lock["tool"]["tfget"], default=datetime.isoformat)
    return check("lock.schema.json", json.loads(as_json))


def schema_of_output(arguments, document):
    for key, name in [("error", "Error"), ("help", "Help")]:
        if isinstance(document, dict) and key in document:
            return f"commands.schema.json#/$defs/{name}"
    words = []
    for before, word in zip(["", *arguments], arguments, strict=False):
        if not word.startswith("-") and before not in TAKE_A_VALUE:
            words.append(word)
            if ".".join(words) in COMMANDS:
                return f"commands.schema.json#/$defs/{'.'.join(words)}"
    assert not words, f"commands.schema.json has no definition for `tfget {' '.join(words)}`"
    return "commands.schema.json#/$defs/Version"
