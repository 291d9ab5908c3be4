"""Boosted trees: grown by scikit-learn, then kept and run as plain arrays."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tropism.core.compiled import kernel
from tropism.core.errors import needs_extra

TREES, LEAVES, DEPTH, RATE = 140, 64, 8, 0.13
HOPELESS, TRIAL = -4.5, 25
"""A candidate whose log odds are below the first, after a multiple of the second, stops there."""
_BLOCK = 256


class Forest(NamedTuple):
    """The nodes of all trees. A leaf is its own child, and holds its log odds in `values`."""

    roots: NDArray[np.uint32]
    depths: NDArray[np.int64]
    features: NDArray[np.uint32]
    thresholds: NDArray[np.float64]
    children: NDArray[np.uint32]
    values: NDArray[np.float64]

    def chances(self, rows: NDArray[np.float32], hopeless: float = HOPELESS) -> NDArray[np.float64]:
        """The probability for each row of features."""
        return np.asarray(1 / (1 + np.exp(-_log_odds(self, rows, hopeless))))


def grow_forest(
    rows: NDArray[np.float32], right: NDArray[np.bool_], weights: NDArray[Any], seed: int
) -> Forest:
    """Fit trees that tell the `right` rows."""
    with needs_extra("text"):
        from sklearn.ensemble import HistGradientBoostingClassifier

    model = HistGradientBoostingClassifier(
        max_iter=int(np.clip(right.sum() // 20, 60, TREES)),
        max_leaf_nodes=int(np.clip(right.sum() // 300, 6, LEAVES)),
        max_depth=DEPTH,
        learning_rate=RATE,
        l2_regularization=10,
        max_features=0.4,
        max_bins=127,
        early_stopping=False,
        random_state=seed % 2**32,
    )
    return flatten(model.fit(rows, right, sample_weight=weights))


def flatten(model: Any) -> Forest:
    """The trees of a fitted binary `HistGradientBoostingClassifier`."""
    trees = [predictor.nodes for (predictor,) in model._predictors]
    sizes = [len(tree) for tree in trees]
    nodes, roots = np.concatenate(trees), np.cumsum([0, *sizes[:-1]])
    children = np.column_stack([nodes["left"], nodes["right"]]) + np.repeat(roots, sizes)[:, None]
    leaves = np.flatnonzero(nodes["is_leaf"])
    children[leaves] = leaves[:, None]
    values = nodes["value"].astype(np.float64)
    values[: sizes[0]] += model._baseline_prediction.item()
    return Forest(
        roots.astype(np.uint32),
        np.array([tree["depth"].max() for tree in trees], np.int64),
        nodes["feature_idx"].astype(np.uint32),
        nodes["num_threshold"].astype(np.float64),
        children.astype(np.uint32),
        values,
    )


@kernel
def _log_odds(forest: Forest, rows: NDArray[np.float32], hopeless: float) -> NDArray[np.float64]:
    """A block of rows goes down each tree in step, so that no row waits on a branch."""
    totals = np.zeros(len(rows), np.float64)
    running, nodes = np.zeros(_BLOCK, np.uint32), np.zeros(_BLOCK, np.uint32)
    for start in range(0, len(rows), _BLOCK):
        count = min(_BLOCK, len(rows) - start)
        for at in range(count):
            running[at] = start + at
        for tree in range(len(forest.roots)):
            for at in range(count):
                nodes[at] = forest.roots[tree]
            for _ in range(forest.depths[tree]):
                for at in range(count):
                    node = nodes[at]
                    side = rows[running[at], forest.features[node]] > forest.thresholds[node]
                    nodes[at] = forest.children[node, np.uint32(side)]
            bar, left = hopeless if (tree + 1) % TRIAL == 0 else -np.inf, 0
            for at in range(count):
                totals[running[at]] += forest.values[nodes[at]]
                running[left] = running[at]
                left += totals[running[at]] >= bar
            count = left
    return totals
