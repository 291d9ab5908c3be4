"""Side-by-side measurements against peers. `python -m benchmarks [NAME ...]` runs them."""
