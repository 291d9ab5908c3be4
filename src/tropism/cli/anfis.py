"""`tropism anfis`: fit and run fuzzy systems."""

from pathlib import Path
from typing import Literal

from cyclopts import App

from tropism.cli.conventions import (
    Json,
    Out,
    Report,
    Seed,
    print_facts,
    print_json,
    print_text,
)
from tropism.core.errors import InputError

app = App(name="anfis", help="Fit and run fuzzy systems.")


def column_names(listed: str | None) -> list[str] | None:
    """The names in `A,B`."""
    return [name.strip() for name in listed.split(",") if name.strip()] if listed else None


@app.command
def fit(
    table: Path,
    /,
    *,
    target: str,
    inputs: str | None = None,
    categories: str | None = None,
    test: Path | None = None,
    keep_strays: bool = False,
    max_rules: int = 16,
    max_conditions: int = 3,
    n_mfs: str | None = None,
    mf: Literal["gaussmf", "gbellmf"] = "gaussmf",
    epochs: int = 20,
    method: Literal["lm", "hybrid"] = "lm",
    ridge: float | Literal["auto"] = "auto",
    out: Out = None,
    report: Report = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Fit a fuzzy system to a table, score it beside linear regression, and save it as .fis.

    Parameters
    ----------
    table
        A CSV file or workbook.
    target
        The column to predict.
    inputs
        The columns to predict it from, as A,B. All other numbers and categories unless given.
    categories
        Columns to take as categories although they hold numbers, as A,B.
    test
        A table to score on. Without it, 30% of the rows are held out.
    keep_strays
        Train on rows that look mistyped, too.
    max_rules
        The most rules.
    max_conditions
        The most conditions in a rule.
    n_mfs
        Fit a grid of rules instead, with so many sets on each input: one number, or as 3,2.
    mf
        The shape of a grid's sets.
    epochs
        The most steps that the sets take.
    method
        For a grid: Levenberg-Marquardt, or Jang's hybrid rule.
    ridge
        For a grid: the pull of each rule towards one linear model; 0 for plain least squares.
    """
    from tropism.learn import anfis

    try:
        counts = [int(count) for count in n_mfs.split(",")] if n_mfs else []
    except ValueError:
        raise InputError(f'--n-mfs is "{n_mfs}"; expected whole numbers, as 3 or 3,2') from None
    sets = counts if len(counts) > 1 else next(iter(counts), None)
    settings = anfis.Settings(
        sets, mf, epochs, method, ridge, seed, max_rules, max_conditions, keep_strays
    )
    result = anfis.fit_table(
        table, target, column_names(inputs), test, settings, column_names(categories) or ()
    )
    if out:
        anfis.write_fis(result.system, out)
    if report:
        anfis.write_fit_report(result, report)
    if json:
        return print_json(result)
    print_facts(result.summary() | result.roles())


@app.command
def predict(
    model: Path,
    table: Path,
    /,
    *,
    inputs: str | None = None,
    extrapolate: bool = False,
    out: Out = None,
    json: Json = False,
) -> None:
    """Run a Sugeno system on each row of a table.

    Parameters
    ----------
    model
        A .fis file.
    table
        Columns are taken by the model's input names; in order only if that order is plain.
    inputs
        The table's column for each of the model's, in the model's order, as A,B.
    extrapolate
        Follow the rules' formulas however far a row is from those that the model has seen.
    """
    from tropism.core.tables import write_table
    from tropism.learn import anfis

    system = anfis.read_fis(model)
    predictions = anfis.predict_table(system, table, column_names(inputs), extrapolate=extrapolate)
    header = [each.name for each in system.outputs]
    rows = predictions.reshape(-1, len(header))
    if out:
        write_table(out, header, rows.tolist())
    if json:
        print_json({"predictions": predictions})
    elif not out:
        lines = ("\t".join(f"{value:.10g}" for value in row) for row in rows.tolist())
        print_text("\n".join(["\t".join(header), *lines]))


@app.command
def rules(model: Path, /, *, json: Json = False) -> None:
    """Print the rules of a Sugeno system as sentences.

    Parameters
    ----------
    model
        A .fis file.
    """
    from tropism.learn import anfis

    system = anfis.read_fis(model)
    if json:
        return print_json({"rules": system.describe(), "notes": system.notes()})
    print_text("\n".join([*system.describe(), *system.notes()]))
