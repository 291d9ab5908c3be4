"""Growing a soft model tree: choosing its splits, and moving its gates."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from tropism.learn.anfis.leaves import Prior, Sample, blend, pose, relearn, solve
from tropism.learn.anfis.shapes import Floats
from tropism.learn.anfis.tree import Path, Tree

CRISP = 0.01
"""The width of a gate on a two-valued input, as a share of the step between its values."""


class Style(NamedTuple):
    """How gates start and move.

    `softness` is a new gate's width, in standard deviations of its input among the rule's rows.
    `roaming` is the spread of the prior on a gate's move in one stage, in widths.
    """

    softness: float
    roaming: float


@dataclass(frozen=True)
class Growth:
    """What steers a tree. The defaults were chosen on the `SETTINGS` tables of the benchmark.

    Attributes
    ----------
    max_rules, max_conditions
        The most rules, and the most inputs that one rule may have conditions on.
    steps
        The most evaluations for moving the gates, each time that the tree has grown.
    styles
        Cross-validation chooses among these: soft gates suit smooth data, and sharp ones steps.
    loyalty
        How hard each rule's formula is at first held to the blend of all rules, from 0 to 1.
    max_disloyalty
        Loyalty is raised until the strongest rule is this near to the blend, as a root mean
        square in standard deviations of the target.
    min_rows
        The fewest rows on either side of a new gate, unless the table is very short.
    thresholds
        The number of quantiles of an input at which a gate is tried.
    first_penalty
        The ridge penalty on departures from the plane, until the rows have set it.
    occam
        The weight of a split's complexity against its gain in fit; 1 is the marginal likelihood.
    max_local, max_gated
        Rules have slopes of their own in this many inputs, and conditions on any of that many.
    sample_rows
        The tree is grown on this many rows. The formulas are then fitted on all.
    caution
        A smaller tree wins if its cross-validated error is within this many standard errors.
    significance
        One plane wins unless the best tree beats it by this many standard errors.
    patience
        Growth ends after so many stages with no better cross-validated error.
    """

    max_rules: int = 16
    max_conditions: int = 3
    steps: int = 20
    styles: tuple[Style, ...] = (Style(0.35, 0.5), Style(0.17, 1.3))
    loyalty: float = 0.1
    max_disloyalty: float = 0.12
    min_rows: int = 10
    thresholds: int = 15
    first_penalty: float = 10.0
    occam: float = 0.3
    max_local: int = 20
    max_gated: int = 60
    sample_rows: int = 12_000
    caution: float = 0.2
    significance: float = 2.0
    patience: int = 3


class Grown(NamedTuple):
    """A tree with its prior, and each rule's slopes and constant."""

    tree: Tree
    prior: Prior
    coefficients: Floats


class _Split(NamedTuple):
    gain: float
    path: Path
    column: int
    threshold: float
    width: float


def _errors(grown: Grown, sample: Sample) -> Floats:
    return sample.target - blend(grown.tree, grown.coefficients, sample.rows)


def refit(grown: Grown, sample: Sample, growth: Growth) -> Grown:
    """Fit the formulas on all rows, as loyal as they must be for each to be true on its own."""
    tree, prior, _ = grown
    while True:
        grown = _settled(tree, sample, prior)
        loyal = _disloyalty(grown, sample.rows[: growth.sample_rows]) <= growth.max_disloyalty
        if loyal or prior.loyalty >= 1:
            return grown
        prior = _more_loyal(grown.prior)


def _settled(tree: Tree, sample: Sample, prior: Prior) -> Grown:
    equations = pose(tree, sample, prior)
    prior = relearn(equations, prior)
    return Grown(tree, prior, solve(equations, prior).coefficients)


def _more_loyal(prior: Prior) -> Prior:
    return replace(prior, loyalty=min(2 * prior.loyalty, 1))


def _disloyalty(grown: Grown, rows: Floats) -> float:
    """The root mean square distance of each row's strongest rule from the blend."""
    firing, answers = grown.tree.firing(rows), rows @ grown.coefficients.T
    misses = answers[np.arange(len(rows)), firing.argmax(axis=1)] - (firing * answers).sum(axis=1)
    return float(np.sqrt(np.mean(misses**2)))


class Grower:
    """Grows one tree on a sample. `groups` numbers the columns that share a prior."""

    def __init__(
        self, sample: Sample, groups: NDArray[np.intp], growth: Growth, style: Style
    ) -> None:
        self.sample, self.growth, self.style = sample, growth, style
        rows = sample.rows
        low, high = rows.min(axis=0), rows.max(axis=0)
        self.two_valued, self.spans = ((rows == low) | (rows == high)).all(axis=0), high - low
        ones = np.array([len(groups)])
        groups = np.append(groups, groups.max() + 1)
        prior = Prior(groups, ones, np.ones(len(groups)), np.ones(1), growth.loyalty)
        self.plane = _settled(Tree(), sample, prior)
        ranked = np.argsort(-self._relevance(), kind="stable")
        ranked = ranked[self.spans[ranked] > 0]
        self.gated, self.local = (
            ranked[: growth.max_gated],
            np.append(ranked[: growth.max_local], ones),
        )

    def stages(self) -> Iterator[Grown]:
        """Trees of 1, 2, 3, 4, 6, 8, 12, 16 … rules, or fewer where no split is left."""
        yield self.plane
        departures = np.full(len(self.local), self.growth.first_penalty)
        grown = self.plane._replace(
            prior=replace(self.plane.prior, local=self.local, departures=departures)
        )
        size = 1
        while size < self.growth.max_rules:
            size = min(size + max(2 ** size.bit_length() // 4, 1), self.growth.max_rules)
            tree = grown.tree
            for split in self._splits(grown)[: size - len(tree.paths)]:
                tree = tree.split(*split[1:])
            if tree is not grown.tree:
                prior = self._eased(grown)
                prior = relearn(pose(tree, self.sample, prior), prior, 1)
                grown = _settled(self._tuned(tree, prior), self.sample, prior)
                if _disloyalty(grown, self.sample.rows) > self.growth.max_disloyalty:
                    prior = _more_loyal(grown.prior)
                    grown = _settled(self._tuned(grown.tree, prior), self.sample, prior)
            yield grown

    def _eased(self, grown: Grown) -> Prior:
        """With little noise, loyalty is most of the loss, so it falls while the rules stay true."""
        prior, ample = grown.prior, 0.6 * self.growth.max_disloyalty
        if len(grown.tree.paths) == 1 or _disloyalty(grown, self.sample.rows) > ample:
            return prior
        return replace(prior, loyalty=max(prior.loyalty / 3, min(prior.loyalty, 2 * prior.noise)))

    def _relevance(self) -> Floats:
        """By input: the variance that its slope explains, and that of what is left, by octile."""
        rows, errors = self.sample.rows[:, :-1], _errors(self.plane, self.sample)
        relevance: Floats = self.plane.coefficients[0, :-1] ** 2 * rows.var(axis=0)
        edges = np.quantile(rows, np.arange(1, 8) / 8, axis=0)
        for column, values in enumerate(rows.T):
            bins = np.searchsorted(edges[:, column], values)
            explained = np.bincount(bins, errors) ** 2 / np.maximum(np.bincount(bins), 1)
            relevance[column] += explained.sum() / len(rows)
        return relevance

    def _splits(self, grown: Grown) -> list[_Split]:
        """Each rule's best split, the most promising first."""
        firing, errors = grown.tree.firing(self.sample.rows), _errors(grown, self.sample)
        found = [
            self._best_split(grown, path, shares, errors)
            for path, shares in zip(grown.tree.paths, firing.T, strict=True)
        ]
        return sorted((split for split in found if split), reverse=True)

    def _best_split(
        self, grown: Grown, path: Path, shares: Floats, errors: Floats
    ) -> _Split | None:
        """The gate under which departures on both sides make the errors most probable."""
        near = shares > 0.1
        rows, shares, errors = self.sample.rows[near], shares[near], errors[near]
        gates = list(self._gates(grown.tree, path, rows[shares > 0.5]))
        if not gates:
            return None
        columns, thresholds, widths = map(np.array, zip(*gates, strict=True))
        above = expit((rows[:, columns] - thresholds) / widths) * shares[:, None]
        table = np.column_stack([rows[:, self.local], errors])
        first, second = np.triu_indices(table.shape[1])
        products = table[:, first] * table[:, second]
        sums = above.T @ products
        grams = np.empty((2, len(gates), table.shape[1], table.shape[1]))
        grams[..., first, second] = grams[..., second, first] = [sums, shares @ products - sums]
        diagonal = np.arange(table.shape[1])
        grams[..., diagonal, diagonal] *= 1 + 1e-9
        grams[..., diagonal, diagonal] += np.append(grown.prior.departures, 1e-9)
        # The last pivot is the error left by ridge regression, and the others give its volume.
        pivots = np.linalg.cholesky(grams)[..., diagonal, diagonal] ** 2
        volumes = np.log(pivots[..., :-1] / grown.prior.departures).sum(axis=(0, 2))
        gains = (
            shares @ errors**2 - pivots[..., -1].sum(axis=0)
        ) / grown.prior.noise - self.growth.occam * volumes
        best = int(gains.argmax())
        return _Split(gains[best], path, *gates[best])

    def _gates(self, tree: Tree, path: Path, rows: Floats) -> Iterator[tuple[int, float, float]]:
        """The gates to try on a rule's own rows, as column, threshold and width."""
        growth, used = self.growth, sorted({column for column, _ in tree.bounds(path)})
        if len(rows) < 2 * growth.min_rows:
            return
        places = np.linspace(growth.min_rows, len(rows) - growth.min_rows, growth.thresholds)
        for column in used if len(used) >= growth.max_conditions else self.gated.tolist():
            values = np.sort(rows[:, column])
            ends = np.unique(np.searchsorted(values, values[places.astype(np.intp) - 1], "right"))
            ends = ends[ends <= len(rows) - growth.min_rows]
            width = self.style.softness * values.std()
            if self.two_valued[column]:
                width = CRISP * self.spans[column]
            for end in ends.tolist():
                yield column, (values[end - 1] + values[end]) / 2, width

    def _tuned(self, tree: Tree, prior: Prior) -> Tree:
        """Move the gates by L-BFGS, with the coefficients solved anew at each point."""
        free = np.flatnonzero(~self.two_valued[tree.columns])
        if not len(free) or not self.growth.steps:
            return tree
        stiffness = 1 / self.style.roaming**2

        def moved(step: Floats) -> Tree:
            thresholds, widths = tree.thresholds.copy(), tree.widths.copy()
            thresholds[free] += step[: len(free)] * widths[free]
            widths[free] *= np.exp(step[len(free) :] / 2)
            return tree.moved(thresholds, widths)

        def cost(step: Floats) -> tuple[Any, Floats]:
            trial = moved(step)
            coefficients, loss = solve(pose(trial, self.sample, prior), prior)
            by_shift, by_stretch = gate_gradient(trial, coefficients, self.sample, prior.loyalty)
            slopes = np.append((by_shift * tree.widths)[free], by_stretch[free] / 2)
            return (
                loss / prior.noise + stiffness * step @ step,
                slopes / prior.noise + 2 * stiffness * step,
            )

        options = {"maxfun": self.growth.steps, "maxls": 5, "ftol": 1e-4}
        limits = [(-4, 4)] * (2 * len(free))
        found = minimize(
            cost, np.zeros(len(limits)), jac=True, method="L-BFGS-B", bounds=limits, options=options
        )
        return moved(found.x)


def gate_gradient(
    tree: Tree, coefficients: Floats, sample: Sample, loyalty: float
) -> tuple[Floats, Floats]:
    """How the loss changes with each gate's threshold, and with the logarithm of its width."""
    firing, distances = tree.firing(sample.rows), tree.distances(sample.rows)
    misses = sample.rows @ coefficients.T - sample.target[:, None]
    blended = (firing * misses).sum(axis=1, keepdims=True)
    by_share = 2 * (1 - loyalty) * blended * misses + loyalty * misses**2
    by_log = firing * (by_share - (firing * by_share).sum(axis=1, keepdims=True))
    above = expit(distances)
    by_distance = (by_log @ tree.sides[1].T) * (1 - above) - (by_log @ tree.sides[0].T) * above
    return -by_distance.sum(axis=0) / tree.widths, -(by_distance * distances).sum(axis=0)
