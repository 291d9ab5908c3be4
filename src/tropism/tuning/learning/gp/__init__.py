"""The model: a Gaussian process for each metric. `docs/method.md` has the equations."""
