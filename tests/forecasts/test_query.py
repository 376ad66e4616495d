"""A table's options, as a query or a command line holds them."""

from horizonless.forecasts.table_api.query import read_query
from tests.support import refusal


def test_two_priors_for_one_expert_are_refused_unless_they_agree():
    assert "gives 'a' two weights" in refusal(read_query, pairs=[("prior", "a=1"), ("prior", "a=5")]).detail
    assert "two weights" in refusal(read_query, pairs=[("prior", "a=1"), ("prior", "a=nan")]).detail
    assert read_query([("prior", "a=2"), ("prior", "b=5"), ("prior", "a=2.0")]).prior == {"a": 2, "b": 5}


def test_spaces_around_an_end_of_the_range_do_not_matter():
    assert read_query([("outcome_range", "none , 5 ")]).outcome_range == [None, 5]
