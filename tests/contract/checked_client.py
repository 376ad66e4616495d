"""Holds what any `Client` sends to the spec. conftest.py does so for every test.

For a script in a process of its own: python -m tests.contract.checked_client SCRIPT [ARGUMENT...]
"""

import csv
import json
import runpy
import sys
from contextlib import contextmanager
from email import message_from_bytes
from functools import wraps
from pathlib import Path
from unittest.mock import patch

from jsonschema import Draft202012Validator

from horizonless_client import ApiError, Client
from horizonless_client.shared.transport import TABLE_PATH, Transport
from tests.contract.spec import SPEC, check_request

TABLE = SPEC["paths"][TABLE_PATH]["post"]
PARAMETERS = {each["name"]: each["schema"] for each in TABLE["parameters"]}
# The command that runs a script in that way, from the root of the repository.
CHECKED_PYTHON = [sys.executable, "-m", "tests.contract.checked_client"]


def from_text(text, schema):
    """A parameter's value, as the type that the spec gives it."""
    if schema.get("type") == "array":
        return [from_text(each, schema["items"]) for each in next(csv.reader([text]))]
    return json.loads(text.lower()) if schema.get("type") in ("boolean", "integer", "number") else text


def check_form(data, content_type):
    bodies = TABLE["requestBody"]["content"]
    form = message_from_bytes(f"Content-Type: {content_type}\r\n\r\n".encode() + data)
    files = bodies[form.get_content_type()]["schema"]
    parts = [(part.get_param("name", header="Content-Disposition"), part) for part in form.get_payload()]
    assert set(files["required"]) <= dict(parts).keys()
    for name, part in parts:
        if name in files["properties"]:
            assert part.get_content_type() in bodies
        else:
            schema = PARAMETERS[name]
            Draft202012Validator(schema).validate(from_text(part.get_payload(decode=True).decode(), schema))


def check(path, data, headers):
    if path == TABLE_PATH:
        check_form(data, headers["Content-Type"])
    else:
        check_request("GET" if data is None else "POST", path, data and json.loads(data))


class CheckedTransport(Transport):
    """A request may break the spec only if the service refuses it for that, as tests of bad input want."""

    def __init__(self, inner):
        self.inner = inner
        self.host = inner.host

    def close(self):
        self.inner.close()

    def send(self, path, data=None, headers=None):
        try:
            reply = self.inner.send(path, data, headers)
        except ApiError as error:
            if error.status == 422 and error.code != "invalid_request":
                check(path, data, headers)
            raise
        check(path, data, headers)
        return reply


@contextmanager
def clients_checked():
    plain_init = Client.__init__

    def init(client, *arguments, **keywords):
        plain_init(client, *arguments, **keywords)
        client._transport = CheckedTransport(client._transport)

    with patch.object(Client, "__init__", wraps(plain_init)(init)):
        yield


if __name__ == "__main__":
    # By its own name, so that a client that goes to another process can be unpickled there.
    from tests.contract import checked_client

    sys.argv = sys.argv[1:]
    sys.path.insert(0, str(Path(sys.argv[0]).parent))
    with checked_client.clients_checked():
        runpy.run_path(sys.argv[0], run_name="__main__")
