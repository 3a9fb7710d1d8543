"""Whether the request that a call made is the one that the document asks for."""

import base64
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from api import Request
from corrections import CORRECTIONS, corrected, null_variants
from document import Json, Operation
from validator import Validator

ACCEPTED = "accepted"
UNREAD = "openapi-core: cannot read this style, list of types or form"


class Fault(Exception):
    """What no category explains."""


@dataclass
class Judge:
    document: Json
    readings: dict[tuple[str, ...], Json] = field(default_factory=dict)

    def category(self, operation: Operation, arguments: Json, request: Request) -> str:
        errors = self.errors(operation, arguments, request, ())
        if not errors:
            return ACCEPTED
        excuses = [UNREAD, *CORRECTIONS]
        if remaining := self.errors(operation, arguments, request, tuple(excuses)):
            raise Fault(f"{remaining}\n    as it stands: {errors}\n    {request}")
        # The category is the excuse that, with those before it, is enough.
        return next(
            excuse
            for at, excuse in enumerate(excuses)
            if not self.errors(operation, arguments, request, tuple(excuses[: at + 1]))
        )

    @cached_property
    def as_meant(self) -> Json:
        return null_variants(self.document)

    def refuses_body(self, operation: Operation, arguments: Json) -> bool:
        """Whether the document too refuses the body that these arguments stand for."""
        validator = Validator(self.as_meant, operation, reads_more=False)
        item = validator.spec / "paths" / validator.template
        own = item / operation.method
        if "requestBody" not in own:
            return False
        taken = {it["name"] for it in [*(item / "parameters"), *(own / "parameters")]}
        fields = {name: it for name, it in arguments.items() if name not in taken}
        contents = [it for _, it in (own / "requestBody" / "content").items() if "schema" in it]
        body = fields["body"] if fields.keys() == {"body"} else fields
        return not any(validator.fits(it / "schema", body) for it in contents)

    def errors(
        self, operation: Operation, arguments: Json, request: Request, excuses: tuple[str, ...]
    ) -> list[str]:
        names = tuple(it for it in excuses if it != UNREAD)
        if names not in self.readings:
            self.readings[names] = corrected(self.document, names)
        validator = Validator(self.readings[names], operation, reads_more=UNREAD in excuses)
        # openapi-core passes over an optional value that it does not find.
        return validator.errors(request) or lost(arguments, validator.values)


def lost(arguments: Json, values: list[Json]) -> list[str]:
    arrived = {form for leaf in leaves(values) for form in forms(leaf)}
    return [f"{it!r} did not arrive" for it in leaves(arguments) if not arrived & forms(it)]


def leaves(value: Json) -> Iterator[Json]:
    if isinstance(value, dict) and value.get("encoding") == "text" and "content" in value:
        yield value["content"]
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    elif value is not None and value != "":
        yield value


def forms(leaf: Json) -> set[Json]:
    """A file is given as text or base64, and a URL does not tell `1` from `"1"`."""
    if isinstance(leaf, bytes):
        return {leaf.decode(errors="replace"), base64.b64encode(leaf).decode()}
    return {leaf} if isinstance(leaf, str) else {json.dumps(leaf).removesuffix(".0")}
