"""Replications against a SimPy model of the same rules, and the commands from cold."""

from benchmarks.measure import best_time, cold_command, duration, header, race, row
from tests.design.interop import naive
from tropism.core.examples import EXAMPLES
from tropism.design import interop

RESCUE = EXAMPLES / "interop/rescue.yaml"


def race_simpy(work, model):
    ours = best_time(lambda: interop.simulate(model, 30, jobs=1))
    draws = naive.Independent(0)
    theirs = best_time(lambda: naive.replicate(model, draws))
    race(f"One replication of {work}, one core", ours / 30, "SimPy", theirs, "5×")


def main():
    header()
    model = interop.load(RESCUE)
    race_simpy("`rescue.yaml`", model)
    race_simpy("the same, ten times as long", model.model_copy(update={"horizon": 32_000}))
    race_simpy("two queues, 300 jobs", interop.Model.model_validate(naive.tandem(300)[0]))
    interop.check(model)
    for command, *options in (["impact"], ["impact", "--replications=3000"], ["check"]):
        seconds, peak = cold_command("interop", command, RESCUE, *options)
        work = f"`interop {' '.join([command, *options])}`, cold"
        row(work, f"{duration(seconds)}, {peak:.0f} MB")


if __name__ == "__main__":
    main()
