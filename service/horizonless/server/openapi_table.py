"""The spec of /v1/combine/table, whose bodies and parameters are not one JSON model."""

from horizonless.forecasts.table_api import formats
from horizonless.forecasts.table_api.options import TableOptions
from horizonless.forecasts.table_api.query import TEXT_SCHEMAS
from horizonless.forecasts.table_api.reply import TableReply
from horizonless.server.openapi_shared import FAULTS, SECURITY, Schema, fault_response, reference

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
