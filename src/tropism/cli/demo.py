"""`tropism demo`."""

from typing import Annotated

from cyclopts import Parameter, validators

from tropism.cli.conventions import Json, Report, Seconds, Seed, print_json, print_table


def demo(
    *,
    steps: Annotated[
        int, Parameter(help="Chunks of 2 MiB to compress.", validator=validators.Number(gte=12))
    ] = 900,
    seconds: Seconds = 50,
    seed: Seed = 0,
    report: Report = None,
    json: Json = False,
) -> None:
    """Tune a real zstd stage on this machine, and change the goal on the way."""
    from tropism.tuning.demo import run_demo
    from tropism.tuning.demo.report import COLUMNS, comparison_rows, write_report
    from tropism.tuning.reporting.charts import RULE_COLUMNS, rule_rows

    result = run_demo(steps, seconds, seed)
    if report:
        write_report(report, result)
    if json:
        return print_json(result)
    for number, phase in enumerate(result.phases, 1):
        print_table(COLUMNS, comparison_rows(phase), f"Goal {number}: {phase.title}")
    for phase in result.phases[1:]:
        print_table(RULE_COLUMNS, rule_rows(phase.rules), f'Rules learned for "{phase.title}"')
    return None
