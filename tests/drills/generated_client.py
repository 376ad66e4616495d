"""`make generated-client`: generate a client from openapi.yaml with openapi-python-client, and call each route."""

import importlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests import servers
from tests.contract.spec import SPEC
from tests.support import ROOT

KEY = "drill"


def generate(folder):
    # The generator knows neither of the table's two file types.
    as_bytes = dict.fromkeys(["text/csv", "application/vnd.apache.parquet"], "application/octet-stream")
    (config := Path(folder, "config.json")).write_text(json.dumps({"content_type_overrides": as_bytes}))
    command = ["openapi-python-client", "generate", "--path", ROOT / "openapi.yaml", "--config", config]
    command += ["--meta", "none", "--fail-on-warning"]
    path = f"{servers.BIN}{os.pathsep}{os.environ['PATH']}"
    subprocess.run([*command, "--output-path", f"{folder}/generated"], check=True, env=os.environ | {"PATH": path})
    sys.path.insert(0, folder)
    return importlib.import_module("generated"), importlib.import_module("generated.models")


def call(client, models, operation):
    """Whether the route answered 200, and its typed reply holds all of the JSON."""
    route, arguments = importlib.import_module(f"generated.api.default.{operation['operationId']}"), {}
    if "requestBody" in operation:
        body = operation["requestBody"]["content"]["application/json"]
        name = body["schema"].get("$ref", "CombineTableJsonBody").rpartition("/")[2]
        arguments["body"] = getattr(models, name).from_dict(body["example"])
    response = route.sync_detailed(client=client, **arguments)
    if "application/json" in operation["responses"]["200"]["content"]:
        return response.status_code == 200 and response.parsed.to_dict() == json.loads(response.content)
    return response.status_code == 200 and bool(response.content)


def main():
    with tempfile.TemporaryDirectory() as folder, servers.horizonless(HORIZONLESS_API_KEY=KEY) as server:
        package, models = generate(folder)
        client = package.AuthenticatedClient(base_url=server.url, token=KEY)
        worked = {path: call(client, models, *methods.values()) for path, methods in SPEC["paths"].items()}
    for path, succeeded in worked.items():
        print(f"{'ok' if succeeded else 'FAILED':6} {path}")
    return all(worked.values())


if __name__ == "__main__":
    sys.exit(not main())
