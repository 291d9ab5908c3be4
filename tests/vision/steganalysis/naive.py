"""The definitions, written plainly, as twins of the compiled code."""

import numpy as np
import pywt
from scipy.signal import convolve2d, correlate2d


def residual_levels(planes, filters, thresholds):
    def levels(channel, taps):
        residuals = correlate2d(channel.astype(float), taps, "valid")
        return np.sign(residuals) * sum(abs(residuals) >= each for each in thresholds)

    channels = planes.swapaxes(0, 1)
    return np.array([np.stack([levels(c, taps) for c in channels], axis=1) for taps in filters])


def count_runs(maps, members, sign, limit, length, dead_zone):
    values = maps[members].min(axis=0) if sign > 0 else -maps[members].max(axis=0)
    values = np.sign(values) * np.clip(abs(values) - dead_zone, 0, limit)
    table = np.zeros((2 * limit + 1,) * length, int)
    for column in values.T:
        for start in range(len(column) - length + 1):
            table[tuple(column[start : start + length] + limit)] += 1
    return table.ravel()


def gradient_cosines(image):
    x = image.astype(float)
    gradients = np.stack([x[:-1, 1:] - x[:-1, :-1], x[1:, :-1] - x[:-1, :-1]])
    red, others = gradients[..., :1], gradients[..., 1:]
    lengths = np.linalg.norm(red, axis=0) * np.linalg.norm(others, axis=0)
    return (red * others).sum(axis=0) / np.where(lengths > 0, lengths, np.inf)


def cost_map(channel, method):
    low, high = pywt.Wavelet("db8").filter_bank[:2]
    mirrored, costs = np.pad(channel.astype(float), 15, "symmetric"), 0
    for taps in (np.outer(low, high), np.outer(high, low), np.outer(high, high)):
        coefficients = abs(convolve2d(mirrored, taps, "valid"))
        if method == "wow":
            costs += 1 / np.maximum(correlate2d(coefficients, abs(taps), "valid"), 1e-300)
        else:
            costs += correlate2d(1 / (1 + coefficients), abs(taps), "valid")
    return np.minimum(costs, 1e10)


def change_chances(channel, method, payload):
    """The chances of +1 and of -1 at each pixel."""
    costs, (low, high) = cost_map(channel, method), (1e-12, 1e6)
    for _ in range(60):
        middle = (low * high) ** 0.5
        weight = np.exp(-middle * costs)
        odds = np.stack([weight * (channel < 255), weight * (channel > 0), np.ones_like(weight)])
        chances = odds / odds.sum(axis=0)
        bits = -(chances * np.log2(np.maximum(chances, 1e-300))).sum(axis=0).mean()
        low, high = (middle, high) if bits > payload else (low, middle)
    return chances[:2]
