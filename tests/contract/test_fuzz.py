"""schemathesis against real gunicorn. It is short here, and `make fuzz` runs it long."""

import os

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from horizonless.forecasts.table_api.formats import EXAMPLE, TABLE_PATH
from horizonless.server.parts import operations
from tests.contract.spec import SPEC

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "30"))
SCHEMA = schemathesis.openapi.from_dict(SPEC)
OPERATIONS = [SCHEMA[path][method.upper()] for path, methods in SPEC["paths"].items() for method in methods]
POSTS = [operation for operation in OPERATIONS if operation.method == "post"]

TABLE = SCHEMA[TABLE_PATH]["POST"]

EXAMPLE_OF = {route.path: route.example for route in operations()}

REPLY_CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
# A body that fits the schema may be refused for what it means, and never as invalid_request.
SEMANTIC_CODES = {
    "inconsistent_request",
    "impossible_state",
    "unsupported",
    "invalid_state",
    "round_mismatch",
    "horizon_passed",
    "too_much_work",
}

fuzzing = settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck))


def send(server, operation, data, mode):
    case = data.draw(operation.as_strategy(generation_mode=mode))
    if mode == GenerationMode.POSITIVE and operation.path in EXAMPLE_OF and case.body and data.draw(st.booleans()):
        # Fields that are all random seldom agree, so half the requests are the example with one of them.
        name = data.draw(st.sampled_from(sorted(case.body)))
        case.body = EXAMPLE_OF[operation.path] | {name: case.body[name]}
    response = case.call(base_url=server.url, timeout=60)
    case.validate_response(response, checks=REPLY_CHECKS)
    return case, response


def test_a_table_and_parameters_that_fit_the_schema(server):
    """A schema cannot say what text is a table, or a name in it, so any refusal that the spec lists will do."""
    statuses = []

    @fuzzing
    @given(case=TABLE.as_strategy(), is_example=st.booleans())
    def fuzz(case, is_example):
        if is_example:
            case.body, case.media_type, case.query = (
                EXAMPLE,
                "application/json",
                dict(list((case.query or {}).items())[:1]),
            )
        statuses.append((response := case.call(base_url=server.url, timeout=60)).status_code)
        case.validate_response(response, checks=REPLY_CHECKS)

    fuzz()
    assert 200 in statuses


@pytest.mark.parametrize(
    "operation", [x for x in OPERATIONS if x.path != TABLE_PATH], ids=lambda operation: operation.path
)
def test_a_request_that_fits_the_schema(server, operation):
    statuses = []

    @fuzzing
    @given(data=st.data())
    def fuzz(data):
        _, response = send(server, operation, data, GenerationMode.POSITIVE)
        assert response.status_code == 200 or response.json()["code"] in SEMANTIC_CODES
        statuses.append(response.status_code)

    fuzz()
    assert 200 in statuses


@pytest.mark.parametrize("operation", POSTS, ids=lambda operation: operation.path)
@fuzzing
@given(data=st.data())
def test_a_request_that_breaks_the_schema(server, operation, data):
    case, response = send(server, operation, data, GenerationMode.NEGATIVE)
    case.validate_response(response, checks=[checks.negative_data_rejection])
