"""Mackey–Glass from several starts, and the long race on 20,000 rows."""

from statistics import median

from benchmarks.learn.anfis.problems import jang, mackey_glass, smooth
from benchmarks.learn.anfis.speed import race_fits
from benchmarks.measure import header, row
from tropism.learn.anfis import ANFISRegressor, rmse


def ndei(problem, **settings):
    X, y, new, actual = problem
    return rmse(actual, ANFISRegressor(2, **settings).fit(X, y).predict(new)) / actual.std()


def main():
    header()
    row("Mackey–Glass, NDEI", f"{ndei(jang()):.4f}", target="0.010")
    row("The same, by the paper's training", f"{ndei(jang(), method='hybrid', ridge=0):.4f}")
    others = [ndei(mackey_glass(start / 10)) for start in range(3, 16)]
    spread = f"median {median(others):.4f}, worst {max(others):.4f}"
    row("From 13 other starts, 0.3 to 1.5", spread, target="0.010")
    race_fits("81 rules, 20,000 rows, 20 epochs", smooth(20_000), 3, 20)


if __name__ == "__main__":
    main()
