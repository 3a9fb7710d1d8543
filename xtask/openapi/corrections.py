"""The reading that is meant, where a document contradicts itself or openapi-core misjudges it.

Each correction is given every object of the document, to change in place. A request is counted
under one only if openapi-core refuses it without that change, and accepts it with it.
"""

import re
from collections.abc import Callable

from document import Json


def overlapping_one_of(schema: Json) -> None:
    """A value that is exactly one variant's also fits another, which `oneOf` forbids."""
    if isinstance(schema.get("oneOf"), list) and "anyOf" not in schema:
        schema["anyOf"] = schema.pop("oneOf")


def void_nullable(schema: Json) -> None:
    """It says `nullable`, and an `enum` or a part of it refuses `null` all the same."""
    if schema.get("nullable") is True and schema.keys() & {
        "enum",
        "allOf",
        "anyOf",
        "oneOf",
        "$ref",
    }:
        rest = dict(schema)
        schema.clear()
        schema["anyOf"] = [rest, {"nullable": True, "enum": [None]}]


def unfit_default(schema: Json) -> None:
    """openapi-core puts in a default for what was not sent, and then refuses that default."""
    if isinstance(schema.get("type"), str):
        schema.pop("default", None)


def empty_enum(schema: Json) -> None:
    """No value at all would fit."""
    if schema.get("enum") == []:
        del schema["enum"]


def unmapped_discriminator(schema: Json) -> None:
    """With no `mapping` a tag must be its variant's name, but the variant lists another tag."""
    discriminator = schema.get("discriminator")
    if isinstance(discriminator, dict) and "mapping" not in discriminator:
        del schema["discriminator"]


def binary_string(schema: Json) -> None:
    """In 3.1, openapi-core reads a file as bytes, and then refuses them as no `string`."""
    if schema.get("format") == "binary":
        schema.pop("type", None)


def undeclared_variables(node: Json) -> None:
    """A path has a variable that no parameter declares, so openapi-core does not read it."""
    for path, item in node["paths"].items() if node.keys() >= {"openapi", "paths"} else []:
        # Where a name comes twice, openapi-core takes the first.
        item["parameters"] = item.get("parameters", []) + [
            {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
            for name in re.findall("{(.*?)}", path)
        ]


def read_only_parameters(node: Json) -> None:
    """A parameter shares the schema of a `readOnly` field, so openapi-core refuses every value."""
    if node.keys() >= {"openapi", "paths", "components"}:
        schemas = node["components"].get("schemas", {})
        for parameter in node["components"].get("parameters", {}).values():
            shared = schemas.get(parameter.get("schema", {}).get("$ref", "").rpartition("/")[2])
            if shared and shared.get("readOnly"):
                parameter["schema"] = shared | {"readOnly": False}


CORRECTIONS: dict[str, Callable[[Json], None]] = {
    "document: `oneOf` variants overlap": overlapping_one_of,
    "document: `nullable` beside what refuses null": void_nullable,
    "document: a default breaks its own schema": unfit_default,
    "document: a path's variable is not declared": undeclared_variables,
    "document: a parameter is `readOnly`": read_only_parameters,
    "document: an `enum` is empty": empty_enum,
    "document: a discriminator lacks its mapping": unmapped_discriminator,
    "openapi-core: takes no file as a 3.1 string": binary_string,
}


def corrected(node: Json, names: tuple[str, ...]) -> Json:
    if isinstance(node, list):
        return [corrected(it, names) for it in node]
    if isinstance(node, dict):
        node = {key: corrected(it, names) for key, it in node.items()}
        for name in names:
            CORRECTIONS[name](node)
    return node


def null_variants(node: Json) -> Json:
    """Generators write `{"nullable": true}` as the variant for `null`, though anything fits it."""
    if isinstance(node, list):
        return [
            it | {"enum": [None]} if it == {"nullable": True} else null_variants(it) for it in node
        ]
    if isinstance(node, dict):
        return {key: null_variants(it) for key, it in node.items()}
    return node
