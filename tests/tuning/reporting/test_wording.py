"""What a status and a refusal say."""

import pytest
from pydantic import ValidationError

from tropism import Integer, Minimize, Tuner
from tropism.core.documents import first_fault
from tropism.tuning.reporting.status import status_of
from tropism.tuning.service.bodies import Suggest


def test_the_ends_of_an_untried_stretch_are_not_said_to_be_untried():
    with Tuner({"workers": Integer(3, 15)}, None, {"m": Minimize()}) as tuner:
        for workers in (3, 15):
            tuner.learn(None, {"workers": workers}, {"m": 1})
        assert status_of(tuner).facts()["never tried"] == "workers between 3 and 15"


@pytest.mark.parametrize(
    ("value", "cause"),
    [(float("nan"), "a number between"), (1e308, "a number between"), ([1], "a single value")],
)
def test_a_bad_value_in_a_request_is_named_by_its_field(value, cause):
    with pytest.raises(ValidationError) as caught:
        Suggest(situation={"load": value})
    location, said = first_fault(caught.value)
    assert (location, cause in said) == (("situation", "load"), True)


def test_a_bad_store_is_named_once(cli, tmp_path):
    cli("init", "clients")
    file = tmp_path / "tuner.toml"
    file.write_text('store = "host=db dbname=x"\n' + file.read_text())
    assert "line 1: store: expected" in cli("status", file).err
