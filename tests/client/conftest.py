import pytest

import horizonless
from horizonless_client import Client


@pytest.fixture(params=["over HTTP", "in-process"])
def client(request):
    is_local = request.param == "in-process"
    with horizonless.local_client() if is_local else Client(request.getfixturevalue("server").url) as connected:
        yield connected
