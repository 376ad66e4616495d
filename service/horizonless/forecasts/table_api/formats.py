"""The path and the media types of /v1/combine/table, in a module that loads without pyarrow."""

TABLE_PATH = "/v1/combine/table"

JSON = "application/json"
CSV = "text/csv"
PARQUET = "application/vnd.apache.parquet"
MULTIPART = "multipart/form-data"
# What curl and others say when they are told nothing. The first bytes then tell the format.
UNSTATED = ("", "application/octet-stream", "application/x-www-form-urlencoded", "application/gzip")

# Of a Parquet reply's metadata: it holds the JSON reply, less its rows.
METADATA_KEY = b"horizonless"
WARNINGS_HEADER = "Horizonless-Warnings"

EXAMPLE = {
    "unique_id": ["north", "north", "north", "north", "south", "south", "south"],
    "ds": ["2024-12-01", "2024-12-02", "2024-12-03", "2024-12-04", "2024-12-02", "2024-12-03", "2024-12-04"],
    "y": [60.7, 61.5, 60.9, None, 7.9, 8.3, None],
    "gam": [61.2, 62.0, 60.5, 59.8, 8.1, 8.4, 8.0],
    "ar": [60.1, 61.5, 61.0, 60.2, 7.7, 8.0, None],
}
