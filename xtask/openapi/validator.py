"""openapi-core, set up for one operation."""

import re
import warnings
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, unquote

from jsonschema_path import SchemaPath
from openapi_core.schema.parameters import get_style_and_explode
from openapi_core.testing import MockRequest
from openapi_core.validation.request.validators import V30RequestValidator, V31RequestValidator
from openapi_core.validation.schemas.exceptions import InvalidSchemaValue
from werkzeug.datastructures import MultiDict

import reading
from api import Request
from document import Json, Operation, base_path, resolved

# OpenAPI says to ignore parameters for these.
IGNORED_HEADERS = {"accept", "authorization", "content-type"}
FORMS = {"application/x-www-form-urlencoded", "multipart/form-data"}
SCALARS = {"string", "integer", "number", "boolean"}

# It warns of each deprecated parameter.
warnings.filterwarnings("ignore", module="openapi_core")


class Validator(V30RequestValidator):
    def __init__(self, document: Json, operation: Operation, reads_more: bool) -> None:
        """With `reads_more`, what openapi-core cannot read is read for it."""
        if not document["openapi"].startswith("3.0"):
            self.schema_validators_factory = V31RequestValidator.schema_validators_factory
            self.schema_casters_factory = V31RequestValidator.schema_casters_factory
        self.template = re.split("[?#]", operation.path)[0]
        item = resolved(document, document["paths"][operation.path])
        self.base_path = base_path(item[operation.method], item, document)
        self.reads_more = reads_more
        self.values: list[Json] = []
        self.sent_type = ""
        super().__init__(SchemaPath.from_dict(self.narrowed(document, item, operation.method)))

    def narrowed(self, document: Json, item: Json, method: str) -> Json:
        """The document with no other operation to match, and no credentials."""
        schemes = document.get("components", {}).get("securitySchemes", {}).values()
        ignored = {(it.get("in"), it.get("name", "").lower()) for it in schemes}
        ignored |= {("header", name) for name in IGNORED_HEADERS}

        def parameters(holder: Json) -> list[Json]:
            listed = [resolved(document, it) for it in holder.get("parameters", [])]
            return [it for it in listed if (it["in"], it["name"].lower()) not in ignored]

        own = item[method]
        own = own | {"parameters": parameters(own), "security": [], "servers": []}
        paths = {self.template: {"parameters": parameters(item), method: own}}
        return document | {"paths": paths, "servers": [{"url": f"http://api{self.base_path}"}]}

    def errors(self, request: Request) -> list[str]:
        """Afterwards, `values` has what was read from the request."""
        path, _, query = request.target.partition("?")
        self.sent_type = request.headers.get("content-type", "").partition(";")[0]
        cookies = [it.partition("=") for it in request.headers.get("cookie", "").split("; ")]
        adapted = MockRequest(
            "http://api",
            request.method,
            path,
            args=MultiDict(parse_qsl(query, keep_blank_values=True)),
            view_args=self.variables(path),
            headers=request.headers,
            cookies=MultiDict([(unquote(name), unquote(value)) for name, _, value in cookies]),
            data=request.body,
            content_type=request.headers.get("content-type", ""),
        )
        try:
            return [explained(error) for error in self.iter_errors(adapted)]
        except Exception as error:
            return [f"openapi-core raised {error!r}"]

    def variables(self, path: str) -> dict[str, str]:
        """What a web framework would pass. openapi-core looks under `;name*` and the like."""
        pieces = re.split("{(.*?)}", self.base_path + self.template)
        match = re.fullmatch("([^/]+)".join(map(re.escape, pieces[::2])), path)
        return {
            f"{prefix}{name}{suffix}": unquote(value)
            for name, value in zip(pieces[1::2], match.groups() if match else [], strict=False)
            for prefix in ("", ".", ";")
            for suffix in ("", "*")
        }

    def fits(self, schema: SchemaPath, value: Json) -> bool:
        try:
            super()._validate_schema(schema, value)
        except InvalidSchemaValue:
            return False
        return True

    def _validate_schema(self, schema: SchemaPath, value: Any) -> None:
        self.values.append(value)
        super()._validate_schema(schema, value)

    def _deserialise_style(
        self, param_or_header: SchemaPath, location: Mapping[str, Any], name: str | None = None
    ) -> Any:
        style, explode = get_style_and_explode(param_or_header)
        schema = param_or_header / "schema"
        if not self.reads_more or is_readable(style, explode, schema):
            return super()._deserialise_style(param_or_header, location, name)
        name = (param_or_header / "name").read_str()
        value = reading.parameter(name, style, explode, schema, location)
        value = reading.cast(value, [schema], self.fits)
        if isinstance(value, list) and len(value) == 1 and not self.fits(schema, value):
            return reading.cast(location[name], [schema], self.fits)
        return value

    def _deserialise_media_type(
        self, media_type: SchemaPath, mimetype: str, parameters: Mapping[str, str], value: bytes
    ) -> Any:
        # openapi-core picks its reader by the document's media type, which may be a range.
        if "*" in mimetype:
            mimetype = self.sent_type
        if mimetype.endswith("+json"):
            mimetype = "application/json"
        if self.reads_more and mimetype in FORMS and "schema" in media_type:
            return reading.form(media_type, value, parameters.get("boundary"), self.fits)
        read = super()._deserialise_media_type(media_type, mimetype, parameters, value)
        if "schema" not in media_type:
            self.values.append(read)
        return read


def is_readable(style: str, explode: bool, schema: SchemaPath) -> bool:
    """openapi-core goes by a schema's one `type`, and reads one level of a `deepObject`."""
    kind = schema.read_value().get("type")
    if not isinstance(kind, str) or reading.is_misread(style, explode, kind):
        return False
    inside = reading.inner(schema, "items") + reading.inner(schema, "additionalProperties")
    for name in reading.field_names(schema):
        inside += reading.inner(schema, "properties", name)
    is_flat = all(str(it.read_value().get("type")) in SCALARS for it in inside)
    return is_flat and (style != "deepObject" or kind == "object")


def explained(error: BaseException) -> str:
    cause = error.__cause__
    if isinstance(cause, InvalidSchemaValue):
        reasons: Json = cause.schema_errors
        return "; ".join(f"{it.json_path}: {it.message[-200:]}" for it in reasons)
    return f"{error} ({cause})"
