"""Closed-loop cost and time a step beside do-mpc, and the offset when the gain is wrong.

Both get the same identified model, horizon, limits and costs, and that model is the plant. do-mpc
is also told the plant's exact state, which our controller must estimate from the outputs.
"""

import time
import warnings
from itertools import pairwise

import casadi
import numpy as np

from benchmarks.learn.control.plants import PLANTS, tank_step
from benchmarks.measure import duration
from tropism.learn.control import Controller, simulate_loop
from tropism.learn.identification import Stepper

with warnings.catch_warnings(action="ignore"):
    import do_mpc

SEED = 101


def equations(model, start):
    """The first state, and functions for the next state and for the outputs."""
    stepper = Stepper(model)
    rest = stepper.steady_state(start)
    if model.summary.kind == "greybox":
        constants = [each.value for each in model.summary.parameters.values()]

        def root(level):
            return casadi.sqrt(casadi.fmax(level, 1e-9))

        return (
            rest,
            lambda x, u: casadi.vertcat(*tank_step([x[0], x[1]], u[0], *constants, root)),
            lambda x: x[1],
        )
    # The input before is a state, because a reading is taken before the new input acts.
    A, B, C, D = map(casadi.DM, stepper.linearise(rest, start))
    n, outputs = len(rest), stepper.hold(rest, start)[0][0]
    return (
        np.zeros(n + len(start)),
        lambda x, u: casadi.vertcat(A @ x[:n] + B @ (u - start), u - start),
        lambda x: outputs + C @ x[:n] + D @ x[n:],
    )


def peer_run(controller, setpoints):
    """do-mpc's cost and its mean seconds a step."""
    model, roles, now = controller.model, controller.roles, [0]
    state, advance, read = equations(model, controller.start)
    plant = do_mpc.model.Model("discrete")
    x = plant.set_variable("_x", "x", (len(state), 1))
    u = casadi.vertcat(*(plant.set_variable("_u", name) for name in model.inputs))
    target = plant.set_variable("_tvp", "target", (len(model.outputs), 1))
    plant.set_rhs("x", advance(x, u))
    plant.setup()
    mpc = do_mpc.controller.MPC(plant)
    mpc.set_param(n_horizon=controller.horizon, t_step=1, store_full_solution=False)
    mpc.settings.supress_ipopt_output()
    miss = casadi.sumsqr(read(x) - target)
    mpc.set_objective(lterm=miss, mterm=miss)
    mpc.set_rterm(**controller.move_costs)
    for name, role in zip(model.inputs, roles, strict=True):
        mpc.bounds["lower", "_u", name], mpc.bounds["upper", "_u", name] = role.span
    targets = mpc.get_tvp_template()

    def present_targets(_):
        targets["_tvp", :, "target"] = setpoints[now[0]]
        return targets

    mpc.set_tvp_fun(present_targets)
    mpc.prepare_nlp()
    most = np.array([role.max_move for role in roles])
    inputs = [mpc.opt_p["_u_prev"], *(mpc.opt_x["_u", k, 0] for k in range(controller.horizon))]
    for before, after in pairwise(inputs):
        mpc.nlp_cons.append(after - before)
        mpc.nlp_cons_lb.append(-most)
        mpc.nlp_cons_ub.append(most)
    mpc.create_nlp()
    mpc.x0, mpc.u0 = state, controller.start
    mpc.set_initial_guess()
    cost, seconds, before = 0.0, 0.0, controller.start
    for now[0], wanted in enumerate(setpoints):
        began = time.perf_counter()
        chosen = mpc.make_step(np.reshape(state, (-1, 1))).ravel()
        seconds += time.perf_counter() - began
        cost += float(casadi.sumsqr(read(casadi.DM(state)) - wanted))
        cost += np.dot(list(controller.move_costs.values()), (chosen - before) ** 2)
        state, before = np.array(advance(casadi.DM(state), chosen)).ravel(), chosen
    return cost, seconds / len(setpoints)


def main():
    print("| Plant | Cost over do-mpc's | A step | do-mpc | Largest offset, gain ±20% |")
    print("|---|---|---|---|---|")
    for name, make in PLANTS.items():
        controller = Controller(*make(SEED))
        wrong = [simulate_loop(controller, gain=gain) for gain in (0.8, 1.2)]
        offset = max(abs(each) for run in wrong for each in run.offset.values())
        run = simulate_loop(controller)
        with warnings.catch_warnings(action="ignore"):
            cost, seconds = peer_run(controller, np.column_stack(list(run.setpoints.values())))
        step = f"{duration(run.step_seconds)} ({seconds / run.step_seconds:.0f}×)"
        print(f"| {name} | {run.cost / cost:.3f} | {step} | {duration(seconds)} | {offset:.0e} |")


if __name__ == "__main__":
    main()
