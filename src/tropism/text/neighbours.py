"""Nearest neighbours among sparse vectors, in memory that is linear in the collection."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tropism.core.compiled import kernel
from tropism.core.errors import InputError


class Rows(NamedTuple):
    """A sparse matrix as kernels take it: row `i` is `starts[i]:starts[i + 1]` of the others."""

    starts: NDArray[np.int64]
    columns: NDArray[np.uint32]
    values: NDArray[np.float32]


def rows_of(matrix: Any) -> Rows:
    """Any SciPy sparse matrix, in the one set of types that kernels are compiled for."""
    held = sparse.csr_array(matrix)
    return Rows(
        held.indptr.astype(np.int64), held.indices.astype(np.uint32), held.data.astype(np.float32)
    )


class Nearest(NamedTuple):
    """Arrays of shape (queries, k), best first. A place left empty has row -1 and score 0."""

    rows: NDArray[np.int32]
    scores: NDArray[np.float32]


class Neighbours:
    """An inverted index of the rows of a sparse matrix. With unit rows, a score is a cosine.

    >>> vectors = sparse.csr_array([[1.0, 0.0], [0.6, 0.8], [0.0, 1.0]])
    >>> Neighbours(vectors).nearest(vectors, 2, skip_own=True).rows.tolist()
    [[1, -1], [2, 0], [1, -1]]
    """

    def __init__(self, vectors: Any) -> None:
        self.size, self.width = vectors.shape
        self._postings = rows_of(vectors.T)

    def nearest(self, queries: Any, k: int, *, floor: float = 0, skip_own: bool = False) -> Nearest:
        """For each query, the `k` rows of highest dot product above `floor`; ties go to the first.

        With `skip_own`, query `i` is row `i` of the collection and does not find itself.
        """
        count, width = queries.shape
        if width != self.width or k < 1:
            raise InputError(f"{k} neighbours in {width} columns; expected k > 0 and {self.width}")
        found = Nearest(np.full((count, k), -1, np.int32), np.zeros((count, k), np.float32))
        products = np.zeros(self.size, np.float32)
        _search(rows_of(queries), self._postings, float(floor), skip_own, products, found)
        return found


@kernel
def add_products(queries: Rows, query: int, postings: Rows, products: NDArray[np.float32]) -> None:
    """Add one row of `queries @ postings` to `products`."""
    for entry in range(queries.starts[query], queries.starts[query + 1]):
        term, weight = queries.columns[entry], queries.values[entry]
        for at in range(np.uint64(postings.starts[term]), np.uint64(postings.starts[term + 1])):
            products[postings.columns[at]] += weight * postings.values[at]


@kernel
def _search(
    queries: Rows,
    postings: Rows,
    floor: float,
    skip_own: bool,
    products: NDArray[np.float32],
    found: Nearest,
) -> None:
    rows, scores = found
    last = rows.shape[1] - 1
    for query in range(len(rows)):
        add_products(queries, query, postings, products)
        if skip_own and query < len(products):
            products[query] = 0
        bar = max(floor, 0.0)
        for row in range(len(products)):
            score = products[row]
            products[row] = 0
            if score > bar:
                at = last
                while at > 0 and scores[query, at - 1] < score:
                    rows[query, at], scores[query, at] = rows[query, at - 1], scores[query, at - 1]
                    at -= 1
                rows[query, at], scores[query, at] = row, score
                bar = max(bar, scores[query, last])
