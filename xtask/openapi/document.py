"""An OpenAPI document's operations, read with no help from the crate."""

import hashlib
import json
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import unquote, urlsplit

import yaml

Json: TypeAlias = Any

METHODS = ["get", "put", "post", "delete", "options", "head", "patch", "trace"]


class Yaml12(yaml.CSafeLoader):
    """OpenAPI is YAML 1.2, where `on`, `=` and a date are text."""


Yaml12.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
Yaml12.add_constructor("tag:yaml.org,2002:value", lambda _, node: node.value)
Yaml12.add_constructor(
    "tag:yaml.org,2002:bool",
    lambda _, node: {"true": True, "false": False}.get(node.value.lower(), node.value),
)


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    id: str | None
    has_headers: bool


def load(file: Path) -> Json:
    text = file.read_bytes()
    return json.loads(text) if file.suffix == ".json" else yaml.load(text, Yaml12)


def resolved(document: Json, node: Json) -> Json:
    while isinstance(node, dict) and "$ref" in node:
        steps, node = unquote(node["$ref"]).split("/")[1:], document
        for step in steps:
            key = step.replace("~1", "/").replace("~0", "~")
            node = node[int(key) if isinstance(node, list) else key]
    return node


def base_path(*holders: Json) -> str:
    """That of the first holder that has `servers`."""
    server: Json = next((it["servers"][0] for it in holders if it.get("servers")), {"url": ""})
    url: str = re.sub(r"{(.*?)}", lambda it: server["variables"][it[1]]["default"], server["url"])
    return urlsplit(url).path.rstrip("/")


def operations(document: Json) -> dict[str, Operation]:
    """Each under the name that its tool should have."""

    def has_headers(*holders: Json) -> bool:
        listed = [it for holder in holders for it in holder.get("parameters", [])]
        return any(resolved(document, it)["in"] == "header" for it in listed)

    found = [
        Operation(method, path, operation.get("operationId"), has_headers(item, operation))
        for path, item in document["paths"].items()
        for method, operation in resolved(document, item).items()
        if method in METHODS
    ]
    counts = Counter(it.id for it in found)
    named = {tool_name(it, is_unique=counts[it.id] == 1): it for it in found}
    assert len(named) == len(found), "two operations would have one name"
    return named


def tool_name(operation: Operation, is_unique: bool) -> str:
    route = f"{operation.method} {operation.path.replace('{', ' by ')}"
    text = operation.id if operation.id and is_unique else f"{operation.id or ''} {route}"
    name = "_".join(re.findall(r"[A-Za-z0-9_-]+", text))
    if not re.match("[A-Za-z_]", name):
        name = f"_{name}"
    if len(name) > 64:
        name = f"{name[:57]}_{hashlib.sha256(name.encode()).hexdigest()[:6]}"
    return name
