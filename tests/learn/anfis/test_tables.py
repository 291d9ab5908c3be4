from pathlib import Path

import numpy as np
import polars as pl
import pytest

from tropism.core.errors import InputError
from tropism.learn.anfis import ANFISRegressor, Column, read_fis, write_fis
from tropism.learn.anfis.copies import originals
from tropism.learn.anfis.encoding import category_numbers


def cop(load, air):
    return 5.5 - ((load - 65) / 30) ** 2 - 0.06 * air


def pump(rows=150):
    load, air = np.random.default_rng(0).uniform([20, 5], [100, 35], (rows, 2)).round(1).T
    return pl.DataFrame({"load": load, "air": air, "cop": cop(load, air).round(2)})


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("anfis") / "pump.fis"
    write_fis(ANFISRegressor().fit(pump().drop("cop"), pump()["cop"]), path)
    return path


def predict(cli, model, text, *options):
    Path("new.csv").write_text(text + "\n")
    return cli("anfis", "predict", model, "new.csv", "--json", *options)


def fit(cli, table, *options):
    table.write_csv("t.csv")
    return cli("anfis", "fit", "t.csv", "--target", "cop", "--max-rules", 6, "--json", *options)


@pytest.mark.parametrize(
    "header", ["air,load_pct", "air_c,load_pct", "load,humidity", "cop,x", "aire,lod", "20,70"]
)
def test_a_named_column_never_goes_under_another_input(cli, model, header):
    assert predict(cli, model, f"{header}\n20,70").status == 2
    with pytest.raises(InputError):
        read_fis(model).predict(pl.DataFrame([[20, 70]], header.split(","), orient="row"))


@pytest.mark.parametrize(
    ("text", "options"),
    [("AIR (°C),Load [%]\n20,70", ""), ("air,duty\n20,70", "--inputs duty,air")],
)
def test_columns_are_found_past_their_units_or_as_told(cli, model, text, options):
    outcome = predict(cli, model, text, *options.split())
    assert outcome.json["predictions"] == pytest.approx([cop(70, 20)], abs=0.1)
    assert outcome.err == ""


def test_a_mistyped_row_is_named_and_its_answer_stays_near_what_was_seen(cli, model):
    outcome = predict(cli, model, "load,air\n70,20\n700,20")
    assert 'warning: new.csv, row 3: "load" is 700' in outcome.err
    assert 0 < outcome.json["predictions"][1] < 6
    assert predict(cli, model, "load,air\n700,20", "--extrapolate").json["predictions"][0] < -20


@pytest.mark.parametrize(
    ("column", "value", "cause"),
    [
        ("load", 700.0, "left out as mistyped"),
        ("cop", 430.0, "left out as mistyped"),
        ("cop", None, 'left out, since "cop" is empty'),
        ("cop", -999.0, '"cop" is -999, which is taken as an empty cell'),
        ("air", -999.0, '"air" is -999, which is taken as an empty cell'),
    ],
)
def test_one_bad_cell_is_named_and_does_not_spoil_the_fit(cli, column, value, cause):
    table = pump()
    table[4, column] = value
    found = fit(cli, table).json
    assert f"t.csv, row 6: {cause}" in found["warnings"][0]
    assert found["rmse"]["test"] < found["rmse"]["linear"] / 4


def test_a_large_row_whose_target_is_large_too_is_kept(cli):
    table = pump().with_columns(cop=pl.col("load") / 20)
    table[4, "load"], table[4, "cop"] = 700.0, 35.0
    assert not any("left out" in each for each in fit(cli, table).json["warnings"])


def test_each_column_says_its_role(cli):
    table = pump().with_row_index("id")
    table = table.with_columns(
        mode=pl.col("id") % 3,
        site=pl.Series(["north", "south"] * 75),
        remarks=pl.Series(["serviced", *[None] * 149]),
    )
    found = fit(cli, table, "--categories", "mode").json
    roles = ["left out", "number", "number", "target", "category", "category", "left out"]
    assert found["columns"] == dict(zip(table.columns, roles, strict=True))
    assert len(found["warnings"]) == 2


def test_a_model_that_predicts_nothing_is_called_bad(cli):
    outcome = fit(cli, pump().with_columns(cop=np.random.default_rng(1).normal(size=150)))
    assert "no better than the mean" in outcome.json["warnings"][0]
    assert outcome.err.startswith("warning:")


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("ambient,duty\n20,70", 2),  # the values suit the other order
        ("temp,pct\n25,30", 2),  # they suit both
        ("x1,x2\n10,70", 2),
        ("id,a,b\n50,30,20", 2),
        ("duty,ambient\n70,20", 0),
        ("x1,x2\n70,20", 0),
    ],
)
def test_columns_of_other_names_go_in_order_only_if_that_order_is_plain(cli, model, text, status):
    outcome = predict(cli, model, text)
    assert outcome.status == status
    if not status:
        assert outcome.json["predictions"] == pytest.approx([cop(70, 20)], abs=0.1)


def test_numbers_may_carry_a_unit_and_new_rows_may_not_carry_another(cli):
    marked = pump().with_columns(load=pl.format("{} kW", "load"), air=pl.format("{}°C", "air"))
    assert fit(cli, marked, "--out", "m.fis").json["rmse"] == fit(cli, pump()).json["rmse"]
    for text in ("load,air\n70 kW,20°C", "load,air\n70,20", "load (kW),air [C]\n70,20"):
        found = predict(cli, "m.fis", text).json["predictions"]
        assert found == pytest.approx([cop(70, 20)], abs=0.15)
    for text in ("load,air\n70,30°F", "load,air (°F)\n70,30", "load,air\nkW,°F\n70,30"):
        assert "is in °F, but the model was fitted in °C" in predict(cli, "m.fis", text).err


@pytest.mark.parametrize("mark", ["?", "-", "#DIV/0!", "-99.9"])
def test_marks_for_no_number_are_empty_cells(cli, mark):
    marked, empty = pump().cast({"air": str}), pump()
    marked[[3, 50, 90], "air"], empty[[3, 50, 90], "air"] = mark, None
    assert fit(cli, marked).json["rmse"] == fit(cli, empty).json["rmse"]


def test_copies_of_rows_do_not_make_noise_look_predictable(cli):
    noise = pump(40).with_columns(cop=np.random.default_rng(1).normal(size=40))
    found = fit(cli, pl.concat([noise] * 8)).json
    assert found["rmse"]["test"] > 0.8 * found["spread"]
    assert "training rows too" in fit(cli, noise, "--test", "t.csv").json["warnings"][0]


def test_repeated_measurements_that_agree_by_chance_are_no_copies():
    random = np.random.default_rng(0)
    setting, rating = random.integers(0, 10, 500), random.integers(0, 5, 500)
    assert originals([setting], rating.astype(float)).tolist() == list(range(500))


@pytest.mark.parametrize("column", ["load", "cop"])
def test_several_mistyped_rows_do_not_hide_each_other(cli, column):
    table = pump()
    table[[3, 50, 90], column] = [table[column].max() * factor for factor in (9, 10, 9.5)]
    found = fit(cli, table).json
    assert "row 5 (also 52, 92): left out as mistyped" in found["warnings"][0]
    assert found["rmse"]["test"] < 0.15
    assert "mistyped" not in fit(cli, table, "--keep-strays").err


def test_rare_values_that_a_category_explains_or_that_stand_among_zeros_are_kept(cli):
    table = pump(1200).with_columns(kind=pl.lit("plain"), rebate=0.0)
    table[[3, 50, 90], "cop"], table[[3, 50, 90], "kind"] = [50.0, 52.0, 54.0], "special"
    table[list(range(100, 125)), "rebate"] = 1000.0 + np.arange(25)
    assert "left out" not in fit(cli, table).err


def test_a_row_of_totals_with_no_label_is_left_out(cli):
    found = fit(cli, pl.concat([pump(), pump().sum()])).json
    assert "row 152: left out as the total" in found["warnings"][0]
    assert found["rmse"]["test"] < 0.15


def test_dropouts_of_the_target_are_named(cli):
    table = pump()
    table[[3, 50, 90], "cop"] = 0.0
    assert "row 5 (also 52, 92): the target is 0" in fit(cli, table).err


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("Notes", ["ok", "checked", None] * 50),
        ("Sample", range(1, 151)),
        ("Date", range(45_000, 45_150)),
        ("pump_id", range(900, 0, -6)),
        ("date", [f"{1 + day % 28:02}.{1 + day // 28:02}.2024" for day in range(150)]),
    ],
)
def test_remarks_labels_and_dates_are_no_inputs(cli, name, cells):
    assert fit(cli, pump().with_columns(pl.Series(name, cells))).json["columns"][name] == "left out"


def test_a_category_is_known_as_other_programs_spell_it():
    for seen, new in (
        (["True", "False"], ["1", "no"]),
        (["1", "2", "3"], ["1.0", "02"]),
        (["café", "gas"], ["CAFE\u0301", "Gas."]),
    ):
        column = Column("kind", None, tuple(seen))
        assert category_numbers(column, np.array([*new, "oil"])).tolist() == [0, 1, -1]


def test_usual_values_in_an_impossible_combination_are_named(cli):
    noise = np.random.default_rng(2).normal(size=150)
    fit(cli, pump().with_columns(amps=pl.col("load") / 2 + noise), "--out", "m.fis")
    assert predict(cli, "m.fis", "load,air,amps\n90,20,45\n30,20,16").err == ""
    said = predict(cli, "m.fis", "load,air,amps\n90,20,45\n90,20,15").err
    assert "row 3" in said
    assert "the row's other values suggest" in said
