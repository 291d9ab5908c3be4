"""The HTML report of a plan."""

from collections.abc import Iterator, Sequence

import numpy as np
import plotly.graph_objects as go

from tropism.core import reports
from tropism.core.files import PathLike
from tropism.core.reports import Block, chart, facts, heading, table
from tropism.decide.improvement.planner import Plan
from tropism.decide.improvement.problem import Problem
from tropism.decide.improvement.worths import worth_terms

MOST_INTERACTIONS = 15


def write_report(path: PathLike, problem: Problem, found: Plan, curve: Sequence[Plan]) -> None:
    """The plan, what it harms, the curve that `trade_off` gives, and the Shapley values."""
    blocks = [*_plan(problem, found), *_curve(problem, found, curve), *_shapley(problem, found)]
    reports.write_report(path, "What to improve next", blocks)


def _plan(problem: Problem, found: Plan) -> Iterator[Block]:
    yield facts(
        {
            "Value": found.value,
            "Worth": found.worth,
            "Feasibility": found.feasibility,
            "Cost": found.cost,
            "Budget": problem.budget,
            "Attitude": problem.attitude,
            "Proven best": found.optimal,
        }
    )
    yield heading("The plan")
    if not found.criteria:
        yield "No plan within the budget improves a criterion that is worth improving."
        return
    support, harm = problem.effects(found.actions)

    def rows(names: Sequence[str]) -> list[tuple[str, float, float, float]]:
        return [(c, problem.criteria[c], support.get(c, 0), harm.get(c, 0)) for c in names]

    yield table(["Improve", "Present score", "Support", "Harm"], rows(found.criteria))
    taken = {name: problem.actions[name] for name in found.actions}
    yield table(
        ["Action", "Cost", "Supports", "Distracts"],
        [(name, each.cost, each.supports, each.distracts) for name, each in taken.items()],
    )
    yield heading("What it harms")
    if found.harmed:
        yield table(["Criterion", "Present score", "Support", "Harm"], rows(list(found.harmed)))
    else:
        yield "No criterion is harmed more than it is supported."


def _curve(problem: Problem, found: Plan, curve: Sequence[Plan]) -> Iterator[Block]:
    if not curve:
        return
    whole = sum(worth_terms(problem.capacity, problem.profile).values())
    yield heading("From bold to safe")
    yield "Each point is the most worth that can be had at its feasibility, within the budget."
    figure = go.Figure()
    for name, plans, style in (
        ("Most worth", curve, {"mode": "lines+markers", "line_shape": "hv", "marker_size": 9}),
        ("The plan", [found], {"mode": "markers", "marker": {"size": 16, "symbol": "star"}}),
    ):
        figure.add_scatter(
            x=[each.feasibility for each in plans],
            y=[each.worth / whole for each in plans],
            hovertext=[", ".join(each.criteria) for each in plans],
            name=name,
            **style,
        )
    figure.update_xaxes(title="Feasibility (bold to safe)", range=[0, 1.05])
    figure.update_yaxes(title="Share of all worth", range=[0, 1.05])
    yield chart(figure)
    yield table(
        ["Feasibility", "Worth", "Value", "Cost", "Criteria", "Actions", "Proven"],
        [
            (p.feasibility, p.worth, p.value, p.cost, p.criteria, p.actions, p.optimal)
            for p in reversed(curve)
        ],
    )


def _shapley(problem: Problem, found: Plan) -> Iterator[Block]:
    names, shapley = problem.capacity.names, problem.capacity.shapley
    yield heading("Shapley values")
    yield "Each criterion's share in the overall score. Those of the plan are blue."
    order = np.argsort(-shapley, kind="stable")
    bars = go.Bar(
        x=[names[i] for i in order],
        y=shapley[order].tolist(),
        marker_color=[reports.COLOURS[0 if names[i] in found.criteria else 6] for i in order],
    )
    yield chart(go.Figure(bars).update_xaxes(type="category").update_yaxes(title="Shapley value"))
    indices = np.triu(problem.capacity.interaction).round(6)
    pairs = sorted(zip(*indices.nonzero(), strict=True), key=lambda pair: -abs(indices[pair]))
    if pairs:
        yield table(
            ["Strongest interactions", "Index", "Meaning"],
            [
                (
                    [names[i], names[j]],
                    indices[i, j],
                    "both are needed" if indices[i, j] > 0 else "either will do",
                )
                for i, j in pairs[:MOST_INTERACTIONS]
            ],
        )
