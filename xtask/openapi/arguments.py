"""Seeded arguments, made from nothing but a tool's published schema."""

import base64
import math
import re
import string
import uuid
from dataclasses import dataclass
from random import Random

from jsonschema import Draft202012Validator
from rstr.xeger import Xeger

from document import Json

# What must be escaped in a URL, a form, a cookie or JSON.
AWKWARD = " &+/?#%\"'"
FORMATS = {
    "date": "2024-02-29",
    "date-time": "2024-02-29T12:30:00+01:00",
    "time": "12:30:00Z",
    "duration": "P1D",
    "email": "ann@example.com",
    "hostname": "example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "uri": "https://example.com/a?b=c&d",
    "url": "https://example.com/a?b=c&d",
}
# How a description says that the schema leaves something out.
ABRIDGED = re.compile(r"It has the same shape as|It also takes:|One of \d+ values")


@dataclass
class Case:
    arguments: Json
    # Whether a value was made for a part that is published in less detail than it is enforced.
    is_guess: bool


def generate(schema: Json, seed: str, optional_share: float, is_ascii: bool) -> Case | None:
    """`None` if no try fits the schema."""
    validator, random = Draft202012Validator(schema), Random(seed)
    for _ in range(30):
        maker = Maker(random, optional_share, AWKWARD if is_ascii else AWKWARD + "é")
        arguments = maker.object(schema, 0)
        if validator.is_valid(arguments):
            return Case(arguments, maker.has_guessed)
    return None


@dataclass
class Maker:
    random: Random
    optional_share: float
    awkward: str
    has_guessed: bool = False

    def value(self, schema: Json, depth: int) -> Json:
        self.has_guessed |= bool(ABRIDGED.search(schema.get("description", "")))
        rest = {key: it for key, it in schema.items() if key not in ("allOf", "anyOf")}
        if "allOf" in schema or "anyOf" in schema:
            for union in schema.get("allOf", [schema]):
                rest = merged(rest, self.random.choice(union["anyOf"]))
            return self.value(rest, depth)
        if "enum" in schema:
            return self.random.choice(schema["enum"] or [None])
        kind = schema.get("type", "object" if "required" in schema else "string")
        match self.random.choice(kind) if isinstance(kind, list) else kind:
            case "object":
                self.has_guessed |= not {"properties", "additionalProperties"} & schema.keys()
                return self.object(schema, depth)
            case "array":
                return self.array(schema, depth)
            case "string":
                self.has_guessed |= "type" not in schema
                return self.text(schema)
            case "boolean":
                return self.random.random() < 0.5
            case "integer" | "number" as name:
                return self.number(schema, step=1 if name == "integer" else 0.25)
        return None

    def object(self, schema: Json, depth: int) -> Json:
        fields, share = schema.get("properties", {}), self.optional_share / (1 + depth)
        names = list(schema.get("required", []))
        for name, field in fields.items():
            is_needed = "Required if any field" in field.get("description", "")
            is_wanted = (share and is_needed) or self.random.random() < share
            if name not in names and (is_wanted or len(names) < schema.get("minProperties", 0)):
                names.append(name)
        others = schema.get("additionalProperties")
        if not fields and ((share and isinstance(others, dict)) or schema.get("minProperties")):
            names.append("key")
        others = others if isinstance(others, dict) else {}
        made = {name: self.value(fields.get(name, others), depth + 1) for name in names}
        if fields.keys() == {"content", "encoding", "filename", "media_type"}:
            made |= {"encoding": "text", "media_type": "text/plain"}
        return made

    def array(self, schema: Json, depth: int) -> Json:
        self.has_guessed |= not {"items", "prefixItems"} & schema.keys()
        first = schema.get("prefixItems", [])
        wanted = len(first) or self.random.randint(1, 2)
        count = min(max(wanted, schema.get("minItems", 0)), schema.get("maxItems", math.inf))
        items = (first + [schema.get("items", {})] * count)[:count]
        made = [self.value(item, depth) for item in items]
        return [it for at, it in enumerate(made) if it not in made[:at] or "minItems" in schema]

    def number(self, schema: Json, step: Json) -> Json:
        """Often one at a bound, where a bound that was published wrongly shows."""
        step = schema.get("multipleOf", step)
        lows = [math.ceil(schema[it] / step) for it in ["minimum"] if it in schema]
        lows += [int(schema[it] // step) + 1 for it in ["exclusiveMinimum"] if it in schema]
        highs = [int(schema[it] // step) for it in ["maximum"] if it in schema]
        highs += [math.ceil(schema[it] / step) - 1 for it in ["exclusiveMaximum"] if it in schema]
        low = max(*lows, -(10**6)) if lows else min([1, *highs])
        high = max(low, min([*highs, low + 2 * 10**6]))
        steps: int = self.random.choice([low, high, self.random.randint(low, high)])
        return step * steps

    def text(self, schema: Json) -> str:
        told = re.search("Must match the regular expression (.*)", schema.get("description", ""))
        if schema.get("format") in FORMATS:
            return FORMATS[schema["format"]]
        if schema.get("format") == "uuid":
            return str(uuid.UUID(int=self.random.getrandbits(128), version=4))
        if pattern := schema.get("pattern") or (told and told[1]):
            return self.matching(pattern, schema)
        if schema.get("contentEncoding") == "base64":
            return base64.b64encode(self.random.randbytes(12)).decode()
        letters = self.random.choices(string.ascii_letters, k=max(6, schema.get("minLength", 0)))
        if schema.get("maxLength", 6) >= 6:
            letters[2] = self.random.choice(self.awkward)
        return "".join(letters[: schema.get("maxLength")])

    def matching(self, pattern: str, schema: Json) -> str:
        """Of several tries, a short one that can stand in a path or a header."""

        def badness(text: str) -> tuple[bool, bool, int]:
            fits = schema.get("minLength", 1) <= len(text) <= schema.get("maxLength", math.inf)
            is_plain = text.isprintable() and text.strip(" .") == text
            return not (fits and re.search(pattern, text)), not is_plain, len(text)

        tries = []
        for _ in range(50):
            tries.append(Xeger(self.random).xeger(pattern))
            if not any(badness(tries[-1])[:2]):
                break
        return str(min(tries, key=badness))


def merged(outer: Json, variant: Json) -> Json:
    both = outer | variant
    if "properties" in outer and "properties" in variant:
        fields = outer["properties"]
        both["properties"] = fields | {
            name: merged(fields.get(name, {}), it) for name, it in variant["properties"].items()
        }
    if "required" in outer:
        both["required"] = sorted({*outer["required"], *variant.get("required", [])})
    return both
