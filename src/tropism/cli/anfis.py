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
    test: Path | None = None,
    n_mfs: str = "3",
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
        The columns to predict it from, as A,B. All other numeric ones unless given.
    test
        A table to score on. Without it, 30% of the rows are held out.
    n_mfs
        Fuzzy sets on each input: one number, or one for each as 3,2.
    mf
        The shape of the sets.
    epochs
        The most steps that the sets take.
    method
        Levenberg-Marquardt, or Jang's hybrid rule.
    ridge
        The pull of each rule towards one linear model; 0 for plain least squares.
    """
    from tropism.learn import anfis

    try:
        counts = [int(count) for count in n_mfs.split(",")]
    except ValueError:
        raise InputError(f'--n-mfs is "{n_mfs}"; expected whole numbers, as 3 or 3,2') from None
    sets = counts if len(counts) > 1 else counts[0]
    settings = anfis.Settings(sets, mf, epochs, method, ridge, seed)
    result = anfis.fit_table(table, target, column_names(inputs), test, settings)
    if out:
        anfis.write_fis(result.system, out)
    if report:
        anfis.write_fit_report(result, report)
    if json:
        return print_json(result)
    print_facts(
        {
            "Rules": result.rules,
            "RMSE on the training rows": result.rmse["train"],
            "RMSE on the test rows": result.rmse["test"],
            "RMSE of linear regression there": result.rmse["linear"],
        }
    )


@app.command
def predict(model: Path, table: Path, /, *, out: Out = None, json: Json = False) -> None:
    """Run a Sugeno system on each row of a table.

    Parameters
    ----------
    model
        A .fis file.
    table
        Columns are taken by the model's input names if all are there, and else in order.
    """
    from tropism.core.tables import write_table
    from tropism.learn import anfis

    system = anfis.read_fis(model)
    predictions = anfis.predict_table(system, table)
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

    sentences = anfis.read_fis(model).describe()
    if json:
        return print_json({"rules": sentences})
    print_text("\n".join(sentences))
