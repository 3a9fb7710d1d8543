"""Reads the parameters and forms that openapi-core cannot. Its schema checks still judge them."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from email import message_from_bytes
from functools import cache
from urllib.parse import parse_qsl

from jsonschema_path import SchemaPath
from openapi_core.deserializing.styles import style_deserializers
from werkzeug.datastructures import MultiDict

from document import Json

Fits = Callable[[SchemaPath, Json], bool]

# From the specification's table of style examples, for a parameter named `color`.
COLORS: dict[str, Json] = {"array": ["blue", "black"], "object": {"R": "100", "G": "200"}}
EXAMPLES = {
    ("form", True, "object"): "R=100&G=200",
    ("spaceDelimited", False, "array"): "color=blue%20black",
    ("spaceDelimited", False, "object"): "color=R%20100%20G%20200",
}


@cache
def is_misread(style: str, explode: bool, kind: str) -> bool:
    """Whether openapi-core gets the specification's own example wrong."""
    if (style, explode, kind) not in EXAMPLES:
        return False
    query = MultiDict(parse_qsl(EXAMPLES[style, explode, kind]))
    with suppress(KeyError, ValueError):
        return bool(style_deserializers[style](explode, "color", kind, query) != COLORS[kind])
    return True


def parts(schema: SchemaPath) -> Iterator[SchemaPath]:
    """The schema, and those that it is made of."""
    yield schema
    for keyword in ("allOf", "anyOf", "oneOf"):
        for part in schema / keyword if keyword in schema else []:
            yield from parts(part)


def kinds(schema: SchemaPath) -> list[str]:
    named = [(it / "type").read_value() for it in parts(schema) if "type" in it]
    return [name for it in named for name in (it if isinstance(it, list) else [it])]


def inner(schema: SchemaPath, *steps: str) -> list[SchemaPath]:
    found = list(parts(schema))
    for step in steps:
        found = [it / step for it in found if step in it]
    return [it for it in found if isinstance(it.read_value(), dict)]


def field_names(schema: SchemaPath) -> list[str]:
    return [name for it in inner(schema, "properties") for name in it.str_keys()]


def cast(value: Json, schemas: list[SchemaPath], fits: Fits) -> Json:
    """Text as the type that one of the schemas takes."""
    if isinstance(value, dict):
        items = [item for it in schemas for item in inner(it, "items")]
        if items and list(value) == [str(at) for at in range(len(value))]:
            return cast(list(value.values()), schemas, fits)
        others = [other for it in schemas for other in inner(it, "additionalProperties")]
        return {
            key: cast(
                field, [s for it in schemas for s in inner(it, "properties", key)] or others, fits
            )
            for key, field in value.items()
        }
    if isinstance(value, list):
        items = [item for it in schemas for item in inner(it, "items")]
        return [cast(item, items, fits) for item in value]
    if isinstance(value, str) and not any(fits(it, value) for it in schemas):
        with suppress(ValueError):
            return json.loads(value) if schemas else value
    return value


def parameter(name: str, style: str, explode: bool, schema: SchemaPath, sent: Json) -> Json:
    """Its value, in text. `KeyError` if it was not sent."""
    if style == "deepObject":
        return nested(name, sent)[name]
    if style == "form" and explode:
        if name not in sent and "object" in kinds(schema):
            fields = {key: sent[key] for key in field_names(schema) if key in sent}
            return fields or sent[name]
        return sent.getlist(name) if name in sent and "array" in kinds(schema) else sent[name]
    items = sent[name].split({"spaceDelimited": " ", "pipeDelimited": "|"}.get(style, ","))
    if "object" in kinds(schema):
        return dict(zip(items[::2], items[1::2], strict=True))
    return items if "array" in kinds(schema) else sent[name]


def nested(name: str, sent: Json) -> Json:
    tree: Json = {}
    for key, value in sent.items():
        if key == name or key.startswith(f"{name}["):
            *steps, last = [name, *re.findall(r"\[(.*?)\]", key[len(name) :])]
            node = tree
            for step in steps:
                node = node.setdefault(step, {})
            node[last] = value
    return tree


def form(content: SchemaPath, body: bytes, boundary: str | None, fits: Fits) -> Json:
    sent: Json = MultiDict(
        multipart(body, boundary) if boundary else parse_qsl(body.decode(), True)
    )
    encodings, schema = content.read_value().get("encoding", {}), content / "schema"
    fields = {}
    for name in field_names(schema):
        encoding, schemas = encodings.get(name, {}), inner(schema, "properties", name)
        style = encoding.get("style", "form")
        with suppress(KeyError):
            value = parameter(
                name, style, encoding.get("explode", style == "form"), schemas[0], sent
            )
            is_json = "json" in encoding.get("contentType", "") and not boundary
            fields[name] = json.loads(sent[name]) if is_json else cast(value, schemas, fits)
            # One value is the same on the wire as a list of one.
            if isinstance(value, list) and not any(fits(it, fields[name]) for it in schemas):
                fields[name] = cast(sent[name], schemas, fits)
    return fields


def multipart(body: bytes, boundary: str) -> Iterator[tuple[str, Json]]:
    head = f'Content-Type: multipart/form-data; boundary="{boundary}"\r\n\r\n'
    message: Json = message_from_bytes(head.encode() + body)
    for part in message.get_payload() if message.is_multipart() else []:
        name = part.get_param("name", header="content-disposition")
        content = part.get_payload(decode=True)
        yield name, content if part.get_filename() else content.decode()
