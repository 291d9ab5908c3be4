"""What the filters and the models are measured against: filterpy, ARX, nfoursid, SysIdentPy."""

import warnings

import numpy as np
import pandas as pd
from filterpy.kalman import ExtendedKalmanFilter, MerweScaledSigmaPoints, UnscentedKalmanFilter
from nfoursid.nfoursid import NFourSID
from sysidentpy.basis_function import Polynomial
from sysidentpy.model_structure_selection import FROLS
from sysidentpy.parameter_estimation import LeastSquares


def filterpy_ukf(f, h, y, u, x0, P0, Q, R):
    points = MerweScaledSigmaPoints(len(x0), alpha=1, beta=2, kappa=0)
    peer = UnscentedKalmanFilter(len(x0), len(R), 1, h, lambda x, _, u: f(x, u), points)
    peer.x, peer.P, peer.Q, peer.R = x0.copy(), P0.copy(), Q, R
    peer.sigmas_f, means = points.sigma_points(x0, P0), []
    for reading, inputs in zip(y, u, strict=True):
        peer.update(reading, u=inputs)
        means.append(peer.x)
        peer.predict(u=inputs)
    return np.array(means)


def filterpy_ekf(f, h, y, u, x0, P0, Q, R, F, H):
    peer, means = ExtendedKalmanFilter(len(x0), len(R)), []
    peer.x, peer.P, peer.Q, peer.R = x0.copy(), P0.copy(), Q, R
    peer.predict_x = lambda inputs: setattr(peer, "x", f(peer.x, inputs))
    for reading, inputs in zip(y, u, strict=True):
        peer.update(reading, H, h, args=inputs, hx_args=inputs)
        means.append(peer.x)
        peer.F = F(peer.x, inputs)
        peer.predict(inputs)
    return np.array(means)


def arx(u, y, order):
    """A function from inputs and first outputs to a free run."""

    def past(u, y, row):
        return np.r_[y[row - order : row].ravel(), u[row - order : row + 1].ravel(), 1]

    weights = np.linalg.lstsq([past(u, y, row) for row in range(order, len(u))], y[order:])[0]

    def predict(u, first):
        run = np.vstack([first, np.zeros((len(u) - len(first), y.shape[1]))])
        for row in range(len(first), len(u)):
            run[row] = past(u, run, row) @ weights
        return run

    return predict


def n4sid(u, y, order):
    """As `arx`. The initial state is the least-squares fit to the first outputs."""
    k, rest_u, rest_y = u.shape[1], u.mean(axis=0), y.mean(axis=0)
    frame = pd.DataFrame(np.hstack([u - rest_u, y - rest_y])).rename(columns=str)
    peer = NFourSID(frame, list(frame.columns[k:]), list(frame.columns[:k]), num_block_rows=15)
    peer.subspace_identification()
    plant = peer.system_identification(order)[0]

    def predict(u, first):
        forced, x = np.zeros((len(u), y.shape[1])), np.zeros(order)
        seen = [plant.c]
        for row, inputs in enumerate(u - rest_u):
            forced[row], x = plant.c @ x + plant.d @ inputs + rest_y, plant.a @ x + plant.b @ inputs
            seen.append(seen[-1] @ plant.a)
        head = np.vstack(seen[: len(first)])
        start = np.linalg.lstsq(head, (first - forced[: len(first)]).ravel(), rcond=1e-3)[0]
        return forced + np.array(seen[:-1]) @ start

    return predict


def relative_error(predict, u, y, warmup):
    """RMSE over standard deviation after the warm-up, averaged across outputs."""
    with np.errstate(all="ignore"):
        errors = (predict(u, y[:warmup]) - y)[warmup:]
        error = np.mean(np.sqrt(np.mean(errors**2, axis=0)) / y[warmup:].std(axis=0))
    return float(error) if np.isfinite(error) else np.inf


def best_linear(u, y, warmup):
    """ARX or N4SID of order 1 to 10, chosen on the last 30% of the rows and refitted on all."""
    cut = int(0.7 * len(u))
    method, order = min(
        ((method, order) for method in (arx, n4sid) for order in range(1, 11)),
        key=lambda c: relative_error(c[0](u[:cut], y[:cut], c[1]), u[cut:], y[cut:], warmup),
    )
    return f"{method.__name__.upper()} {order}", method(u, y, order)


def narx(u, y, degree, lags):
    """As `arx`, with a polynomial NARX model of each output from SysIdentPy's FROLS."""
    centres, scales = (u.mean(axis=0), y.mean(axis=0)), (u.std(axis=0), y.std(axis=0))
    reach = list(range(1, lags + 1))

    def inputs(u):  # moved up by a row, so that the present input counts, as it does for the others
        return np.roll((u - centres[0]) / scales[0], -1, axis=0)

    models = []
    for column in ((y - centres[1]) / scales[1]).T:
        model = FROLS(
            ylag=lags, xlag=[reach] * u.shape[1] if u.shape[1] > 1 else lags, n_info_values=25,
            basis_function=Polynomial(degree=degree), estimator=LeastSquares(), info_criteria="bic",
        )  # fmt: skip
        models.append(model.fit(X=inputs(u), y=column[:, None]))

    def predict(u, first):
        skip, starts = len(first) - lags, ((first - centres[1]) / scales[1]).T
        pairs = zip(models, starts, strict=True)
        runs = [model.predict(X=inputs(u)[skip:], y=y0[skip:, None]) for model, y0 in pairs]
        return np.vstack([first[:skip], np.hstack(runs) * scales[1] + centres[1]])

    return predict


def best_narx(u, y, warmup):
    """The degree and lags that run best on the last 30% of the rows, refitted on all."""
    cut = int(0.7 * len(u))
    shapes = [(1, 3), (1, 6), (1, 10), (2, 3), (2, 5), *([(3, 3)] * (u.shape[1] < 3))]
    with warnings.catch_warnings(action="ignore"):
        shapes.sort(
            key=lambda s: relative_error(narx(u[:cut], y[:cut], *s), u[cut:], y[cut:], warmup)
        )
        for shape in shapes:  # a refit may diverge even on its own rows
            if relative_error(predict := narx(u, y, *shape), u, y, warmup) < 1:
                break
    return predict
