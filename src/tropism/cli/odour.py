"""`tropism odour`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import App, Parameter, validators

from tropism.cli.conventions import Json, Report, print_json, print_table, print_text

if TYPE_CHECKING:
    from tropism.text.odour import Profiles

app = App(name="odour", help="Turn a panel's own words into odour profiles.")

Sheet = Annotated[
    Path, Parameter(help="A table with odour and term, and perhaps assessor and intensity.")
]
Taxonomy = Annotated[
    Path | None,
    Parameter(help="Your own taxonomy (OBO, SKOS). The built-in one is model-labelled."),
]
Language = Annotated[str, Parameter(help="The language of your taxonomy's labels.")]
Embeddings = Annotated[
    bool, Parameter(help="Guess at unknown terms with MiniLM, which is downloaded once.")
]

WIDEST_MATRIX = 10
NEAREST = 3


@app.command
def profile(
    panel: Sheet,
    /,
    *,
    taxonomy: Taxonomy = None,
    top: Annotated[int, Parameter(validator=validators.Number(gte=1))] = 5,
    embeddings: Embeddings = False,
    language: Language = "en",
    report: Report = None,
    json: Json = False,
) -> None:
    """Give each odour a few standard descriptors.

    Parameters
    ----------
    top
        The most descriptors for one odour.
    """
    from tropism.text import odour, ontology

    own = ontology.Ontology.read(taxonomy, language) if taxonomy else None
    result = odour.profile(panel, own, top, embeddings)
    if report:
        odour.write_odour_report(report, result)
    if json:
        return print_json(result)
    rows = []
    for each in result.odours:
        cells = [
            (c.label, f"{c.support:.2f}", f"{c.agreement:.2f}", f"{c.score:.3f}")
            for c in each.concepts
        ]
        for order, row in enumerate(cells or [("(no known term)", "", "", "")]):
            rows.append(("" if order else each.name, *row))
    print_table(["odour", "descriptor", "support", "agreement", "score"], rows)
    return _print_doubts(result)


@app.command
def compare(
    panel: Sheet,
    /,
    *,
    taxonomy: Taxonomy = None,
    embeddings: Embeddings = False,
    language: Language = "en",
    report: Report = None,
    json: Json = False,
) -> None:
    """Say how alike the odours are, from 0 to 1."""
    from tropism.text import odour, ontology

    own = ontology.Ontology.read(taxonomy, language) if taxonomy else None
    result = odour.compare(panel, own, embeddings)
    if report:
        odour.write_odour_report(report, result.profiles)
    if json:
        return print_json(result)
    names, rows = result.odours, []
    for at, scores in enumerate(result.similarity):
        if len(names) <= WIDEST_MATRIX:
            cells = [f"{score:.2f}" for score in scores]
        else:
            nearest = [each for each in (-scores).argsort()[: NEAREST + 1] if each != at][:NEAREST]
            cells = [", ".join(f"{names[n]} {scores[n]:.2f}" for n in nearest if scores[n])]
        rows.append([names[at], *cells])
    print_table(["odour", *(names if len(names) <= WIDEST_MATRIX else ["most alike"])], rows)
    return _print_doubts(result.profiles)


def _print_doubts(profiles: "Profiles") -> None:
    terms = profiles.terms
    guesses = (match for term in terms for match in term.matches if match.how != "label")
    for title, listed in {
        "Guessed": [f"{match.words} → {match.label} ({match.how})" for match in guesses],
        "Unknown": [clause for term in terms for clause in term.unknown],
        "Unknown beside a known word": [word for term in terms for word in term.ignored],
    }.items():
        if listed:
            print_text(f"\n{title}: {', '.join(dict.fromkeys(listed))}")
