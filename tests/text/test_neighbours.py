import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse

from tropism.core.errors import InputError
from tropism.text.neighbours import Neighbours

vectors = arrays(np.int8, st.tuples(st.integers(1, 9), st.just(4)), elements=st.integers(0, 3))


@given(vectors, vectors, st.integers(1, 5), st.integers(0, 4), st.booleans())
def test_the_nearest_rows_are_those_of_a_dense_product(held, queries, k, floor, skip_own):
    index = Neighbours(sparse.csr_array(held))
    found = index.nearest(sparse.csr_array(queries), k, floor=floor, skip_own=skip_own)
    for query, products in enumerate(queries @ held.T):
        order = np.argsort(-products, kind="stable")
        best = [row for row in order if products[row] > floor and not (skip_own and row == query)]
        assert found.rows[query].tolist() == (best + [-1] * k)[:k]
        assert found.scores[query].tolist() == [*products[best], *[0] * k][:k]


def test_queries_of_another_width_are_refused():
    with pytest.raises(InputError, match="3 columns"):
        Neighbours(sparse.eye_array(2)).nearest(sparse.eye_array(3), 1)
