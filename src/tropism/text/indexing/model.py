"""A trained indexer's parts, and the file that holds them."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tropism.core.errors import InputError
from tropism.core.files import PathLike, read_model, suffix, write_model
from tropism.text.indexing.evidence import Evidence
from tropism.text.indexing.forest import Forest
from tropism.text.indexing.lexicon import Lexicon
from tropism.text.indexing.mentions import Labels
from tropism.text.indexing.ranker import Ranker
from tropism.text.ontology import Ontology
from tropism.text.ontology.hierarchy import Lists

KIND, VERSION = "indexer", 1


@dataclass(frozen=True)
class Model:
    """All that suggesting needs. `ranker` is None for USI and for a small corpus."""

    ontology: Ontology
    method: str
    lexicon: Lexicon
    pairs: NDArray[np.int64]
    labels: Labels
    evidence: Evidence
    ranker: Ranker | None


def check_model_path(path: PathLike) -> None:
    """Refuse a name under which a model cannot be saved."""
    if suffix(path) == ".json":
        raise InputError(f"{path}: an indexer is saved as an archive of arrays; name it .npz")


def _flat(name: str, value: Any) -> dict[str, Any]:
    """Sparse matrices and named tuples as arrays with dotted names."""
    if sparse.issparse(value):
        value = {part: getattr(value, part) for part in ("data", "indices", "indptr", "shape")}
    elif hasattr(value, "_asdict"):
        value = value._asdict()
    if not isinstance(value, dict):
        return {name: value}
    return {k: v for part, item in value.items() for k, v in _flat(f"{name}.{part}", item).items()}


def save_model(model: Model, path: PathLike) -> None:
    """Write the model, with its vocabulary, as one npz file."""
    check_model_path(path)
    content = {
        "method": model.method,
        "language": model.lexicon.language,
        "vocabulary": model.ontology.state(),
        "stems": list(model.lexicon.numbers),
        "pairs": model.pairs,
        **_flat("labels", model.labels),
        **_flat("evidence", {f.name: getattr(model.evidence, f.name) for f in fields(Evidence)}),
        **_flat("ranker", vars(model.ranker) if model.ranker else {}),
    }
    content["evidence.linear_weights"] = model.evidence.linear_weights.astype(np.float16)
    write_model(path, KIND, VERSION, content)


def load_model(path: PathLike) -> Model:
    """Read what `save_model` wrote."""
    saved = read_model(path, KIND, VERSION)

    def part(name: str) -> Any:
        if f"{name}.indptr" in saved:
            arrays = tuple(saved[f"{name}.{each}"] for each in ("data", "indices", "indptr"))
            return sparse.csr_array(arrays, shape=tuple(saved[f"{name}.shape"]))
        if f"{name}.items" in saved:
            return Lists(saved[f"{name}.starts"], saved[f"{name}.items"])
        return saved[name].astype(np.float32) if name.endswith("linear_weights") else saved[name]

    try:
        ranker = None
        if "ranker.names" in saved:
            forest = Forest(*(saved[f"ranker.forest.{name}"] for name in Forest._fields))
            ranker = Ranker(forest, saved["ranker.names"], saved["ranker.threshold"])
        return Model(
            Ontology.from_state(saved["vocabulary"]),
            saved["method"],
            Lexicon(saved["language"], saved["stems"]),
            saved["pairs"],
            Labels(*(part(f"labels.{name}") for name in Labels._fields)),
            Evidence(*(part(f"evidence.{field.name}") for field in fields(Evidence))),
            ranker,
        )
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: is damaged; train the model again") from error
