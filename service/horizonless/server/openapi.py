"""The OpenAPI document, generated from the operations and their models."""

from collections.abc import Collection, Mapping
from inspect import cleandoc
from typing import Any

import yaml
from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from horizonless.common.installation import INSTALLED_PARTS, Part
from horizonless.common.operation import Operation
from horizonless.common.warnings import SCHEMA_NAME, ApiWarning
from horizonless.server.catalogue import ALGORITHMS_PATH, HEALTH, AlgorithmsReply
from horizonless.server.http.problems import PROBLEM_JSON, Problem
from horizonless.server.parts import operations

Schema = dict[str, Any]

# What each status of an error means, for the routes that take JSON.
_ERRORS = {
    "400": "The body is not JSON.",
    "401": "The service has an API key, and the bearer token is missing or wrong.",
    "408": "The body stalled.",
    "413": "The body is over the limit.",
    "414": "The URL is over the limit.",
    "422": "The request is refused; `code` says why.",
    "431": "The headers are over the limit.",
    "500": "A fault of the service.",
    "503": "Too many long requests or large replies are waiting. Try again after `Retry-After` seconds.",
}

# The key is optional: a service without one takes any caller.
_SECURITY: list[dict[str, list[str]]] = [{}, {"bearer": []}]


# The spec's own media type. Browsers show this one and client generators read it, unlike application/yaml.
MEDIA_TYPE = "text/yaml"
_DESCRIPTION = (
    "Weights for a set of actions in the next round, with a proven limit on regret even when nobody knows how "
    "long the game will last. The server keeps nothing, so every call is safe to repeat. Requests refuse unknown "
    "fields, and null for an optional field means the same as leaving it out. Replies may gain fields. A reply "
    "echoes the header X-Request-ID."
)
_TABLE_ERRORS = _ERRORS | {
    "400": "The body is damaged, or is not of its stated type.",
    "413": "The body, or the table in it, is over a limit.",
    "415": "The body is of another type, or is compressed in another way.",
}

_TABLE_DESCRIPTION = (
    "Combine a table as it is. It is read by the same rules as at the command, and the reply says what each column was "
    "taken for. Rows with no outcome are the future. A body may be compressed, with `Content-Encoding: gzip`. There "
    "is no state, and no proven bound. The numbers may improve from release to release."
)


class _SchemaGenerator(GenerateJsonSchema):
    """pydantic's generator, without the titles that only repeat a field's name, and with our rules for null."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def normalize_name(self, name: str) -> str:
        """Give `ApiWarning` the name that it has in the released spec, which generated clients rely on."""
        return SCHEMA_NAME if name == ApiWarning.__name__ else super().normalize_name(name)

    def model_schema(self, schema: Any) -> Schema:
        """Make a model's schema match what `Model` accepts.

        A tag such as `algorithm` has a default in Python, but a request must send it, so it becomes required. Every
        other optional field may also be null.
        """
        model = super().model_schema(schema)
        for name, field in model["properties"].items():
            if "const" in field:
                del field["default"]
                model["required"] = [name, *model.get("required", ())]
            elif name not in model.get("required", ()):
                model["properties"][name] = _nullable(field)
        return model


def _nullable(field: Schema) -> Schema:
    """A field's schema that also allows null, with its description and its default outside the alternatives."""
    annotations = {}
    if "description" in field:
        annotations["description"] = field.pop("description")
    default = field.pop("default", None)
    if isinstance(default, dict):
        # Client generators take only plain values as defaults, so an object is described in words.
        in_words = ", ".join(f"{key} {value}" for key, value in default.items())
        annotations["description"] += f" Default: {in_words}."
    elif default is not None:
        annotations["default"] = default
    return {"anyOf": [*_types_other_than_null(field), {"type": "null"}], **annotations}


def _types_other_than_null(field: Schema) -> list[Schema]:
    """The alternatives of a field's schema, without null. A schema with no `anyOf` is its own single alternative."""
    return [schema for schema in field.get("anyOf", [field]) if schema != {"type": "null"}]


def document(parts: Collection[Part] = INSTALLED_PARTS) -> Schema:
    """The spec of a server that serves those parts."""
    served = operations(parts)
    types: list[Any] = [Problem, AlgorithmsReply]
    for operation in served:
        types += [operation.request, operation.reply]
    posts = {operation.path: _post_path_item(operation) for operation in served}
    if "forecasts" in parts:
        from horizonless.forecasts.table_api.formats import TABLE_PATH
        from horizonless.forecasts.table_api.reply import TableReply

        types.append(TableReply)
        posts[TABLE_PATH] = _table_path_item()
    return {
        "openapi": "3.1.0",
        "info": {"title": "Horizonless", "version": HEALTH["version"], "description": _DESCRIPTION},
        "paths": posts | _get_paths(),
        "components": {
            "schemas": _schemas(types),
            "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}},
        },
    }


def _schemas(types: list[Any]) -> Schema:
    """The JSON schemas of those models and of all the models inside them, by name."""
    _, definitions = TypeAdapter.json_schemas(
        [(model.__name__, "validation", TypeAdapter(model)) for model in types],
        ref_template="#/components/schemas/{model}",
        schema_generator=_SchemaGenerator,
    )
    return definitions["$defs"]


def _get_paths() -> Schema:
    """The path items of the GET routes, which every server has. Only /v1/algorithms asks for the API key."""
    health = {"type": "object", "properties": {name: {"type": "string"} for name in HEALTH}, "required": list(HEALTH)}
    algorithms = _get_path_item(
        "algorithms", "Each algorithm's parameters, defaults, routes and source", _reference(AlgorithmsReply)
    )
    algorithms["get"]["responses"] |= _error_responses({"401": _ERRORS["401"]})
    algorithms["get"]["security"] = _SECURITY
    return {
        ALGORITHMS_PATH: algorithms,
        "/healthz": _get_path_item("health", "Whether the service is up, and its version", health, example=HEALTH),
        "/metrics": _get_path_item("metrics", "Counts and latency, for Prometheus", {"type": "string"}, "text/plain"),
        "/openapi.yaml": _get_path_item("openapi", "This document", {}, MEDIA_TYPE),
    }


class _Dumper(yaml.SafeDumper):
    """Writes a repeated object out in full. YAML's aliases are hard to read, and not every tool follows them."""

    def ignore_aliases(self, data: Any) -> bool:
        return True


def as_yaml(parts: Collection[Part] = INSTALLED_PARTS) -> str:
    return yaml.dump(document(parts), Dumper=_Dumper, sort_keys=False, width=110)


def _post_path_item(operation: Operation[Any, Any]) -> Schema:
    """The path item of a JSON operation."""
    body = {"schema": _reference(operation.request), "example": operation.example}
    success = {
        "description": operation.summary,
        "content": {"application/json": {"schema": _reference(operation.reply)}},
    }
    return {
        "post": {
            "operationId": operation.name,
            "summary": operation.summary,
            "description": cleandoc(operation.request.__doc__ or ""),
            "security": _SECURITY,
            "requestBody": {"required": True, "content": {"application/json": body}},
            "responses": {"200": success, **_error_responses(_ERRORS)},
        }
    }


def _get_path_item(
    name: str, summary: str, schema: Schema, media_type: str = "application/json", **more: Any
) -> Schema:
    """The path item of a GET that has no parameters.

    `more` has other keys of the reply's content, such as `example`.
    """
    success = {"description": summary, "content": {media_type: {"schema": schema, **more}}}
    return {
        "get": {"operationId": name, "summary": summary, "description": f"{summary}.", "responses": {"200": success}}
    }


def _reference(model: type) -> Schema:
    return {"$ref": f"#/components/schemas/{model.__name__}"}


def _error_responses(descriptions: dict[str, str]) -> Schema:
    """The spec's `responses` for errors, sorted by status.

    Each has its description, and a problem document as its body.
    """
    content = {PROBLEM_JSON: {"schema": _reference(Problem)}}
    return {status: {"description": descriptions[status], "content": content} for status in sorted(descriptions)}


def _table_path_item() -> Schema:
    """The path item of /v1/combine/table, whose bodies and parameters are not one JSON model.

    Its imports are here because the small install has no `forecasts`.
    """
    from horizonless.forecasts.table_api import formats
    from horizonless.forecasts.table_api.options import TableOptions
    from horizonless.forecasts.table_api.query import TEXT_SCHEMAS
    from horizonless.forecasts.table_api.reply import TableReply

    summary = "Combine a table of forecasts, sent as a file"
    file = {"type": "string", "format": "binary"}
    columns = {"type": "object", "additionalProperties": {"type": "array", "items": {}}}
    form = {
        "type": "object",
        "description": "Any other part is a parameter, for those too long for a URL.",
        "properties": {"table": file, "future": file | {"description": "More forecasts, with no outcome yet."}},
        "required": ["table"],
    }
    bodies = {
        formats.JSON: {"schema": columns, "example": formats.EXAMPLE},
        formats.CSV: {"schema": {"type": "string"}, "example": _as_csv(formats.EXAMPLE)},
        formats.PARQUET: {"schema": file},
        formats.MULTIPART: {"schema": form},
    }
    success = {
        "description": "By `Accept`: a report; or the rows sent, in their order, with the new columns. Parquet also "
        f"has the report, less its rows, in its metadata under `{formats.METADATA_KEY.decode()}`.",
        "headers": {
            formats.WARNINGS_HEADER: {"description": "The codes of any warnings.", "schema": {"type": "string"}}
        },
        "content": {
            formats.JSON: {"schema": _reference(TableReply)},
            formats.CSV: {"schema": {"type": "string"}},
            formats.PARQUET: {"schema": file},
        },
    }
    parameters = TableOptions.model_json_schema()["properties"] | TEXT_SCHEMAS
    return {
        "post": {
            "operationId": "combine_table",
            "summary": summary,
            "description": _TABLE_DESCRIPTION,
            "security": _SECURITY,
            "parameters": [_query_parameter(name, schema) for name, schema in parameters.items()],
            "requestBody": {"required": True, "content": bodies},
            "responses": {"200": success, **_error_responses(_TABLE_ERRORS)},
        }
    }


def _as_csv(columns: Mapping[str, Any]) -> str:
    """An example table as text. None of its cells needs quotes."""
    lines = [",".join(columns)]
    for row in zip(*columns.values(), strict=True):
        lines.append(",".join("" if cell is None else str(cell) for cell in row))
    return "\n".join(lines)


def _query_parameter(name: str, field: Schema) -> Schema:
    """The spec of one option of the table route. A query cannot hold null, so an empty value stands for null."""
    schema = _types_other_than_null(field)[0]
    schema = {key: value for key, value in schema.items() if key not in ("title", "description")}
    return {"name": name, "in": "query", "allowEmptyValue": True, "description": field["description"], "schema": schema}
