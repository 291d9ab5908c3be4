"""BoTorch on the made-up families. It needs `pip install botorch`, and minutes for each run.

usage: python -m benchmarks.tuning.botorch_peer SEEDS FAMILY ...

There is a `SingleTaskGP` for each metric, over situation and setting, so that it too keeps its
history when the goal changes. It plays the upper confidence bound of the goal's weighted sum.
"""

import sys
import warnings

import numpy as np
import torch
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from gpytorch.mlls import ExactMarginalLogLikelihood

from benchmarks.tuning.families import FAMILIES, problems
from benchmarks.tuning.unseen import UNSEEN

FIRST_RANDOM_STEPS, MOST_POINTS, DEVIATIONS = 10, 400, 1.0
STEPS_PER_FIT, STEPS_PER_UPDATE = 100, 5


def encoded(situations, settings):
    situations = np.broadcast_to(situations, (len(settings), 4))
    return torch.tensor(np.c_[situations, settings[:, :6], settings[:, 6:] == np.arange(3)])


def models_of(inputs, metrics, earlier, refit):
    models = [SingleTaskGP(inputs, torch.tensor(column[:, None])) for column in metrics.T]
    for model, before in zip(models, earlier, strict=False):
        model.covar_module.load_state_dict(before.covar_module.state_dict())
        model.likelihood.load_state_dict(before.likelihood.state_dict())
        model.mean_module.load_state_dict(before.mean_module.state_dict())
    for model in models if refit else ():
        likelihood = ExactMarginalLogLikelihood(model.likelihood, model)
        fit_gpytorch_mll(likelihood, optimizer_kwargs={"options": {"maxiter": 40}})
    return [model.eval() for model in models]


def best_bound(models, weights, situation, candidates):
    with torch.no_grad():
        posteriors = [model.posterior(encoded(situation, candidates)) for model in models]
        mean = sum(w * each.mean for w, each in zip(weights, posteriors, strict=True))
        variance = sum(w * w * each.variance for w, each in zip(weights, posteriors, strict=True))
    return candidates[int((mean + DEVIATIONS * variance.sqrt()).argmax())]


def play(problem):
    rng, models = np.random.default_rng(problem.seed), []
    played, metrics = np.empty((problems.STEPS, 7)), np.empty((problems.STEPS, 2))

    def anywhere(count):
        return problems.snap(np.c_[rng.random((count, 6)), rng.integers(3, size=count)])

    def near(settings, spread):
        moves = np.c_[rng.normal(0, spread, (len(settings), 6)), np.zeros(len(settings))]
        return problems.snap(settings + moves)

    for step, (situation, alpha) in enumerate(zip(problem.situations, problem.alpha, strict=True)):
        if step < FIRST_RANDOM_STEPS:
            played[step] = anywhere(1)[0] if step else problems.DEFAULT
        else:
            if step % STEPS_PER_UPDATE == 0:
                older = rng.permutation(max(step - MOST_POINTS // 4, 0))[: 3 * MOST_POINTS // 4]
                rows = np.r_[older, np.arange(step)[-MOST_POINTS // 4 :]]
                refit = step % (STEPS_PER_FIT if step > STEPS_PER_FIT else 10) == 0
                inputs = encoded(problem.situations[rows], played[rows])
                models = models_of(inputs, metrics[rows], models, refit)
            known = near(played[rng.integers(step, size=63)], 0.05)
            candidates = np.r_[anywhere(64), known, played[step - 1 : step]]
            best = best_bound(models, (alpha, 1 - alpha), situation, candidates)
            candidates = np.r_[best[None], near(np.tile(best, (95, 1)), 0.08)]
            played[step] = best_bound(models, (alpha, 1 - alpha), situation, candidates)
        metrics[step] = problem.response(situation, played[step]) + problem.noise[step]
    return problem.score(played)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    for name in sys.argv[2:]:
        runs = [play((FAMILIES | UNSEEN)[name](seed)) for seed in range(int(sys.argv[1]))]
        means = {key: round(float(np.mean([run[key] for run in runs])), 1) for key in runs[0]}
        print(name, means, flush=True)
