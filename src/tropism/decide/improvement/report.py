"""The HTML report of a plan."""

from collections.abc import Iterator, Sequence

import numpy as np
import plotly.graph_objects as go

from tropism.core import reports
from tropism.core.files import PathLike
from tropism.core.reports import Block, chart, facts, heading, table
from tropism.decide.improvement.planner import Objective, Plan
from tropism.decide.improvement.problem import Problem
from tropism.decide.improvement.worths import worth_terms

MOST_INTERACTIONS = 15


def write_report(
    path: PathLike,
    problem: Problem,
    found: Plan,
    curve: Sequence[Plan],
    objective: Objective = "net",
) -> None:
    """Write one HTML page: the plan, what it harms, the other choices and the Shapley values.

    Parameters
    ----------
    path
        The file to write.
    problem, found, curve
        The problem, and what `plan` and `trade_off` gave for it.
    objective
        The objective that they were given.
    """
    blocks = [
        *_plan(problem, found),
        *_curve(problem, found, curve, objective),
        *_shapley(problem, found),
    ]
    reports.write_report(path, "What to improve next", blocks)


def _plan(problem: Problem, found: Plan) -> Iterator[Block]:
    for doubt in problem.warnings or (problem.fit.warnings if problem.fit else ()):
        yield f"Warning: {doubt}."
    yield facts(
        {
            "Overall score now": found.score_before,
            "Expected after": found.score_after,
            "Value": found.value,
            "Worth": found.worth,
            "Feasibility": found.feasibility,
            "Loss": found.loss,
            "Cost": found.cost,
            "Budget": problem.budget,
            "Attitude": problem.attitude,
            "Proven best": found.optimal,
        }
    )
    yield heading("The plan")
    if not found.criteria:
        yield "No plan within the budget is better than doing nothing."
        return
    support, harm = problem.effects(found.actions)

    after, columns = problem.expected_scores(found.actions), ["Now", "Expected", "Support", "Harm"]

    def rows(names: Sequence[str]) -> list[tuple[str, float, float, float, float]]:
        return [
            (c, problem.criteria[c], after[c], support.get(c, 0), harm.get(c, 0)) for c in names
        ]

    yield table(["Improve", *columns], rows(found.criteria))
    taken = {name: problem.actions[name] for name in found.actions}
    yield table(
        ["Action", "Cost", "Supports", "Distracts"],
        [(name, each.cost, each.supports, each.distracts) for name, each in taken.items()],
    )
    yield heading("What it harms")
    if found.harmed:
        yield table(["Criterion", *columns], rows(list(found.harmed)))
    else:
        yield "No criterion is harmed more than it is supported."
    if found.outweighed:
        yield "These are harmed too, and the plan relies on their greater support:"
        yield table(["Criterion", *columns], rows(list(found.outweighed)))


def _curve(
    problem: Problem, found: Plan, curve: Sequence[Plan], objective: Objective
) -> Iterator[Block]:
    if not curve:
        return
    net = objective == "net"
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
            y=[each.worth / whole - each.loss * net for each in plans],
            hovertext=[", ".join(each.criteria) for each in plans],
            name=name,
            **style,
        )
    figure.update_xaxes(title="Feasibility (bold to safe)", range=[0, 1.05])
    figure.update_yaxes(title="Share of all worth" + ", less loss" * net, range=[0, 1.05])
    yield chart(figure)
    yield table(
        ["Feasibility", "Worth", "Loss", "Expected score", "Cost", "Criteria", "Actions", "Proven"],
        [
            (
                p.feasibility,
                p.worth,
                p.loss,
                p.score_after,
                p.cost,
                p.criteria,
                p.actions,
                p.optimal,
            )
            for p in reversed(curve)
        ],
    )


def _shapley(problem: Problem, found: Plan) -> Iterator[Block]:
    names, shapley = problem.capacity.names, problem.capacity.shapley
    yield heading("Shapley values")
    yield "Each criterion's share in the overall score. Those of the plan are blue."
    if problem.fit:
        yield f"They are fitted to ratings: {problem.fit.summary()}."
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
