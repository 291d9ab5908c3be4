"""`tropism index`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter, validators

from tropism.cli.conventions import Json, Output, Seed, print_facts, print_json, print_table, say
from tropism.core.errors import InputError

app = App(name="index", help="Suggest subject headings for documents.")


@app.command
def train(
    corpus: list[Path],
    /,
    *,
    vocab: Path,
    out: Output,
    method: Literal["rerank", "usi"] = "rerank",
    language: str = "en",
    parents: list[str] | None = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Learn from documents that already have their subjects.

    Parameters
    ----------
    corpus
        TSV, CSV, JSON or JSON Lines files, or folders of .json files or of .txt files with .tsv or
        .key files.
    vocab
        The vocabulary: OBO, OBO Graphs JSON, SKOS, OWL, MeSH, or a table of URIs and labels.
    out
        The model to write (.npz). It holds the vocabulary.
    method
        rerank reads the text too; usi looks at similar documents' subjects alone.
    language
        The code of the language of labels and texts, such as en or fi.
    parents
        The relations that make parents, such as is_a,part_of.
    """
    from tropism.text.indexing import Indexer, read_corpus
    from tropism.text.indexing.model import check_model_path
    from tropism.text.ontology import Ontology

    check_model_path(out)
    relations = parents and [name for each in parents for name in each.split(",")]
    ontology = Ontology.read(vocab, language, relations)
    documents = [each for each in read_corpus(corpus, ontology) if each.subjects]
    subjects = [each.subjects for each in documents]
    indexer = Indexer(ontology, method, language, seed)
    indexer.fit([each.text for each in documents], subjects).save(out)
    summary = {
        "model": out,
        "method": method,
        "documents": len(documents),
        "subjects": len({id for ids in subjects for id in ids}),
        "concepts": len(ontology),
    }
    (print_json if json else print_facts)(summary)


@app.command
def suggest(
    files: list[Path],
    /,
    *,
    model: Path,
    top: Annotated[int | None, Parameter(validator=validators.Number(gte=1))] = None,
    json: Json = False,
) -> int:
    """Propose subjects for new documents.

    Parameters
    ----------
    files
        Text files (one document each), corpus files (one a row) or folders.
    model
        A model written by train.
    top
        Give this many subjects for each document, whatever their scores.
    """
    from tropism.text.indexing import Indexer, read_documents

    indexer, documents, errors = Indexer.load(model), [], []
    for path in files:
        try:
            documents += read_documents(path)
        except InputError as error:
            errors.append({"file": path, "error": str(error)})
            say(f"error: {error}")
    found = zip(documents, indexer.suggest([each.text for each in documents], top), strict=True)
    if json:
        listed = [{"id": document.id, "subjects": subjects} for document, subjects in found]
        print_json({"documents": listed} | ({"errors": errors} if errors else {}))
    else:
        rows = []
        for document, subjects in found:
            cells = [(each.label, f"{each.score:.2f}", each.id) for each in subjects]
            for order, row in enumerate(cells or [("(none)", "", "")]):
                rows.append(("" if order else document.id, *row))
        print_table(["document", "subject", "score", "id"], rows)
    return InputError.status if errors else 0


@app.command(name="eval")
def evaluate(corpus: list[Path], /, *, model: Path, json: Json = False) -> None:
    """Score a model on documents whose subjects are known.

    Parameters
    ----------
    corpus
        Indexed documents that the model was not trained on, in any format that train reads.
    model
        A model written by train.
    """
    from tropism.text.indexing import Indexer, read_corpus

    indexer = Indexer.load(model)
    documents = read_corpus(corpus, indexer.ontology)
    scores = indexer.evaluate([d.text for d in documents], [d.subjects for d in documents])
    (print_json if json else print_facts)(vars(scores))


@app.command
def serve(
    model: list[Path],
    *,
    host: str = "127.0.0.1",
    port: Annotated[int, Parameter(validator=validators.Number(gte=0, lte=65535))] = 5000,
    json: Json = False,
) -> None:
    """Serve models through Annif's REST API.

    Parameters
    ----------
    model
        Models written by train. Each is a project, whose id is its file's name without the ending.
    host
        The address to listen on. Like Annif's, the API asks for no credentials.
    port
        The port to listen on, or 0 for any.
    """
    from tropism.text.indexing.service import LOOPBACK, serve_models

    def announce(url: str, projects: list[str]) -> None:
        if json:
            print_json({"url": url, "projects": projects})
        say(f"Serving {', '.join(projects)} at {url}")
        if host not in LOOPBACK:
            say("warning: whoever can reach this address can ask for subjects")

    serve_models(model, host, port, announce)
