from itertools import chain

import pytest
import yaml

import horizonless
from horizonless.common.installation import ALL_PARTS
from horizonless.server.app import create_app
from horizonless.server.parts import PATHS, operations
from horizonless.server.settings import Settings
from horizonless_client import ApiError

EVERY_PATH = set(chain(*PATHS.values()))


@pytest.mark.parametrize("part", ALL_PARTS)
def test_a_server_has_the_routes_of_its_parts_and_names_the_part_of_any_other(part):
    http = create_app(Settings(parts=[part])).test_client()
    in_the_spec = yaml.safe_load(http.get("/openapi.yaml").text)["paths"]
    assert {path for path, methods in in_the_spec.items() if "post" in methods} == set(PATHS[part])
    assert set(chain(*(each["routes"] for each in http.get("/v1/algorithms").json["algorithms"]))) <= set(PATHS[part])
    for operation in operations([part]):
        assert http.post(operation.path, json=operation.example).status_code == 200
    for other in set(ALL_PARTS) - {part}:
        for path in PATHS[other]:
            reply = http.post(path, json={})
            assert (reply.status_code, reply.json["code"]) == (404, "not_found")
            assert f"the part {other}," in reply.json["detail"]


def test_the_default_is_every_part(http):
    assert yaml.safe_load(http.get("/openapi.yaml").text)["paths"].keys() >= EVERY_PATH


def test_the_local_client_refuses_an_unknown_path_as_the_server_does(http):
    expected = http.post("/v1/nothing", json={}).json
    # The wrapper that holds requests to the spec is left out, since this path is not in the spec.
    with pytest.raises(ApiError) as caught:
        horizonless.local_client()._transport.inner.send("/v1/nothing", b"{}")
    assert (caught.value.status, caught.value.code, caught.value.detail) == (404, "not_found", expected["detail"])
