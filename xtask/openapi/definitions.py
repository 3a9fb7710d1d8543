"""What hosts ask of a tool's definition."""

import re
from collections.abc import Iterator

from jsonschema import Draft202012Validator

from document import Json
from gateway import size

MAX_BYTES = 16 * 1024
TOOL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")
ARGUMENT_NAME = re.compile(r"[A-Za-z0-9_.-]{1,64}")
METASCHEMA = Draft202012Validator(Draft202012Validator.META_SCHEMA)


def faults(tool: Json) -> Iterator[str]:
    schema = tool["inputSchema"]
    if size(tool) > MAX_BYTES:
        yield f"its definition takes {size(tool)} bytes"
    if not TOOL_NAME.fullmatch(tool["name"]):
        yield "hosts refuse its name"
    for name in schema.get("properties", {}):
        if not ARGUMENT_NAME.fullmatch(name):
            yield f"hosts refuse the name of its argument {name!r}"
    if schema.get("type") != "object":
        yield "its arguments are no object"
    for error in METASCHEMA.iter_errors(schema):
        yield f"its schema is invalid at {error.json_path}: {error.message}"
