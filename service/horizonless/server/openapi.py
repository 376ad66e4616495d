"""The OpenAPI document, generated from the operations and their models."""

from collections.abc import Collection
from inspect import cleandoc
from typing import Any

import yaml
from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from horizonless.common.installation import INSTALLED_PARTS, Part
from horizonless.common.operation import Operation
from horizonless.common.warnings import SCHEMA_NAME, ApiWarning
from horizonless.server.catalogue import HEALTH, AlgorithmsReply
from horizonless.server.http.problems import PROBLEM_JSON, Problem
from horizonless.server.parts import operations

Schema = dict[str, Any]

FAULTS = {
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
SECURITY: list[dict[str, list[str]]] = [{}, {"bearer": []}]


# Browsers show it and client generators read it, and neither does so for application/yaml.
MEDIA_TYPE = "text/yaml"
_DESCRIPTION = (
    "Weights for a set of actions in the next round, with a proven limit on regret even when nobody knows how "
    "long the game will last. The server keeps nothing, so every call is safe to repeat. Requests refuse unknown "
    "fields, and null for an optional field means the same as leaving it out. Replies may gain fields. A reply "
    "echoes the header X-Request-ID."
)


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def normalize_name(self, name: str) -> str:
        return SCHEMA_NAME if name == ApiWarning.__name__ else super().normalize_name(name)

    def model_schema(self, schema: Any) -> Schema:
        """Say what `Model` does: a tag is required, and an optional field may be null."""
        model = super().model_schema(schema)
        for name, field in model["properties"].items():
            if "const" in field:
                del field["default"]
                model["required"] = [name, *model.get("required", ())]
            elif name not in model.get("required", ()):
                model["properties"][name] = _nullable(field)
        return model


def _nullable(field: Schema) -> Schema:
    notes: Schema = {key: field.pop(key) for key in ("description", "default") if key in field}
    default = notes.pop("default", None)
    if isinstance(default, dict):
        # Client generators take only plain values as defaults.
        notes["description"] += f" Default: {', '.join(f'{key} {value}' for key, value in default.items())}."
    elif default is not None:
        notes["default"] = default
    choices = field.get("anyOf", [field])
    return {"anyOf": [*(choice for choice in choices if choice != {"type": "null"}), {"type": "null"}], **notes}


def document(parts: Collection[Part] = INSTALLED_PARTS) -> Schema:
    served = operations(parts)
    types: list[Any] = [Problem, AlgorithmsReply, *(model for each in served for model in (each.request, each.reply))]
    posts = {operation.path: _post(operation) for operation in served}
    if "forecasts" in parts:
        from horizonless.forecasts.table_api.formats import TABLE_PATH
        from horizonless.forecasts.table_api.reply import TableReply

        types.append(TableReply)
        posts[TABLE_PATH] = table_post()
    _, definitions = TypeAdapter.json_schemas(
        [(model.__name__, "validation", TypeAdapter(model)) for model in types],
        ref_template="#/components/schemas/{model}",
        schema_generator=_Generator,
    )
    health = {"type": "object", "properties": {name: {"type": "string"} for name in HEALTH}, "required": list(HEALTH)}
    algorithms = _get(
        "algorithms", "Each algorithm's parameters, defaults, routes and source", reference(AlgorithmsReply)
    )
    algorithms["get"]["responses"]["401"] = fault_response("401")
    algorithms["get"]["security"] = SECURITY
    return {
        "openapi": "3.1.0",
        "info": {"title": "Horizonless", "version": HEALTH["version"], "description": _DESCRIPTION},
        "paths": {
            **posts,
            "/v1/algorithms": algorithms,
            "/healthz": _get("health", "Whether the service is up, and its version", health, example=HEALTH),
            "/metrics": _get("metrics", "Counts and latency, for Prometheus", {"type": "string"}, "text/plain"),
            "/openapi.yaml": _get("openapi", "This document", {}, MEDIA_TYPE),
        },
        "components": {
            "schemas": definitions["$defs"],
            "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}},
        },
    }


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def as_yaml(parts: Collection[Part] = INSTALLED_PARTS) -> str:
    return yaml.dump(document(parts), Dumper=_Dumper, sort_keys=False, width=110)


def _post(operation: Operation[Any, Any]) -> Schema:
    body = {"schema": reference(operation.request), "example": operation.example}
    answer = {"description": operation.summary, "content": {"application/json": {"schema": reference(operation.reply)}}}
    return {
        "post": {
            "operationId": operation.name,
            "summary": operation.summary,
            "description": cleandoc(operation.request.__doc__ or ""),
            "security": SECURITY,
            "requestBody": {"required": True, "content": {"application/json": body}},
            "responses": {"200": answer, **{status: fault_response(status) for status in FAULTS}},
        }
    }


def _get(name: str, summary: str, schema: Schema, media_type: str = "application/json", **more: Any) -> Schema:
    answer = {"description": summary, "content": {media_type: {"schema": schema, **more}}}
    return {
        "get": {"operationId": name, "summary": summary, "description": f"{summary}.", "responses": {"200": answer}}
    }


def reference(model: type) -> Schema:
    return {"$ref": f"#/components/schemas/{model.__name__}"}


def fault_response(status: str, faults: dict[str, str] = FAULTS) -> Schema:
    return {"description": faults[status], "content": {PROBLEM_JSON: {"schema": reference(Problem)}}}


_TABLE_FAULTS = FAULTS | {
    "400": "The body is damaged, or is not of its stated type.",
    "413": "The body, or the table in it, is over a limit.",
    "415": "The body is of another type, or is compressed in another way.",
}

_TABLE = (
    "Combine a table as it is. It is read by the same rules as at the command, and the reply says what each column was "
    "taken for. Rows with no outcome are the future. A body may be compressed, with `Content-Encoding: gzip`. There "
    "is no state, and no proven bound. The numbers may improve from release to release."
)


def table_post() -> Schema:
    from horizonless.forecasts.table_api import formats
    from horizonless.forecasts.table_api.options import TableOptions
    from horizonless.forecasts.table_api.query import TEXT_SCHEMAS
    from horizonless.forecasts.table_api.reply import TableReply

    summary = "Combine a table of forecasts, sent as a file"
    file = {"type": "string", "format": "binary"}
    columns = {"type": "object", "additionalProperties": {"type": "array", "items": {}}}
    rows = zip(*formats.EXAMPLE.values(), strict=True)
    lines = [",".join("" if cell is None else str(cell) for cell in row) for row in (formats.EXAMPLE, *rows)]
    form = {
        "type": "object",
        "description": "Any other part is a parameter, for those too long for a URL.",
        "properties": {"table": file, "future": file | {"description": "More forecasts, with no outcome yet."}},
        "required": ["table"],
    }
    bodies = {
        formats.JSON: {"schema": columns, "example": formats.EXAMPLE},
        formats.CSV: {"schema": {"type": "string"}, "example": "\n".join(lines)},
        formats.PARQUET: {"schema": file},
        formats.MULTIPART: {"schema": form},
    }
    answer = {
        "description": "By `Accept`: a report; or the rows sent, in their order, with the new columns. Parquet also "
        f"has the report, less its rows, in its metadata under `{formats.METADATA_KEY.decode()}`.",
        "headers": {
            formats.WARNINGS_HEADER: {"description": "The codes of any warnings.", "schema": {"type": "string"}}
        },
        "content": {
            formats.JSON: {"schema": reference(TableReply)},
            formats.CSV: {"schema": {"type": "string"}},
            formats.PARQUET: {"schema": file},
        },
    }
    parameters = TableOptions.model_json_schema()["properties"] | TEXT_SCHEMAS
    return {
        "post": {
            "operationId": "combine_table",
            "summary": summary,
            "description": _TABLE,
            "security": SECURITY,
            "parameters": [_parameter(name, schema) for name, schema in parameters.items()],
            "requestBody": {"required": True, "content": bodies},
            "responses": {
                "200": answer,
                **{status: fault_response(status, _TABLE_FAULTS) for status in sorted(_TABLE_FAULTS)},
            },
        }
    }


def _parameter(name: str, field: Schema) -> Schema:
    """A query has no null. An empty value is the same as none."""
    schema = next(each for each in field.get("anyOf", [field]) if each != {"type": "null"})
    schema = {key: value for key, value in schema.items() if key not in ("title", "description")}
    return {"name": name, "in": "query", "allowEmptyValue": True, "description": field["description"], "schema": schema}
