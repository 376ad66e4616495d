"""Each public function and method has types, describes its parameters, and has an example that runs."""

import doctest
import inspect
import sys

import pytest

import horizonless
from horizonless.server.parts import operations
from horizonless_client import Client, Combination, Learner
from horizonless_client.shared.table_keywords import CombineKeywords
from tests.support import refusal

FUNCTIONS = [each for name in horizonless.__all__ if inspect.isfunction(each := getattr(horizonless, name))]
METHODS = [
    method
    for owner in (Client, Learner, Combination, horizonless.Ball)
    for name, method in vars(owner).items()
    if inspect.isfunction(method) and not name.startswith("_")
]
each_public = pytest.mark.parametrize("public", [*FUNCTIONS, Client, *METHODS], ids=lambda each: each.__qualname__)


@each_public
def test_each_parameter_has_a_type_and_a_description(public):
    for name, parameter in inspect.signature(public).parameters.items():
        if name != "self":
            assert parameter.annotation is not parameter.empty
            for described in CombineKeywords.__annotations__ if name == "keywords" else [name]:
                assert f"\n    {described}: " in inspect.getdoc(public)


@each_public
def test_the_example_runs(public, client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # A counter is in the metrics once there has been a request.
    client.algorithms()
    names = vars(sys.modules[public.__module__]) | {"client": client}
    example = doctest.DocTestParser().get_doctest(public.__doc__, names, public.__qualname__, None, None)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert (failed, attempted > 0) == (0, True)


@pytest.mark.parametrize("operation", [x for x in operations() if x.name != "combine"], ids=lambda each: each.name)
def test_a_function_has_its_routes_fields_and_refuses_others_as_the_route_does(operation):
    function = getattr(horizonless, operation.name)
    assert inspect.signature(function).parameters.keys() == {"max_seconds", *operation.request.model_fields}
    unknown = refusal(function, **operation.example, colour=1)
    assert (unknown.code, unknown.errors[0][0]) == ("invalid_request", "/colour")
    refusal(function)


def test_the_example_of_ml_poly_runs():
    from horizonless.learners.kernels import ml_poly

    assert doctest.testmod(ml_poly) == (0, 5)
