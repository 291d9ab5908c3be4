"""Plain twins of the kernels."""

import numpy as np
from scipy.ndimage import map_coordinates


def rsd_hog(patch):
    dy, dx = np.mgrid[-18:19, -18:19]
    filters = []
    for theta in np.radians(np.arange(0, 360, 5)):
        u = dx * np.cos(theta) + dy * np.sin(theta)
        v = dx * np.sin(theta) - dy * np.cos(theta)
        k = u * np.exp(-(u**2) / 2 - v**2 / 72)
        k *= (abs(u) <= 3 + 1e-9) & (v >= -1e-9) & (v <= 18 + 1e-9)
        k[abs(v) <= 1e-9] /= 2
        filters.append(np.where(k > 0, k / k[k > 0].sum(), k / -k[k < 0].sum()).ravel())
    around = np.lib.stride_tricks.sliding_window_view(np.pad(patch, 18, "edge"), (37, 37))
    responses = (around.reshape(41 * 41, -1) @ np.transpose(filters)).reshape(41, 41, 72)
    votes = np.zeros((2, 4, 4, 8))
    for y, x in np.ndindex(41, 41):
        q = responses[y, x]
        for half, angle in enumerate((q.argmax(), q.argmin())):
            votes[half, min(y // 10, 3), min(x // 10, 3), angle * 5 // 45] += q.max() - q.min()
    return votes.ravel() / np.linalg.norm(votes)


def sample(pyramid, frame, window):
    x, y, size, angle = frame
    step = size * window.width / window.side
    blurs = 2 ** ((np.arange(len(pyramid.levels)) - 1) / 2)
    nearest = abs(np.log(blurs / (step * window.blur))).argmin()
    start, height, width, stride = pyramid.levels[nearest]
    level = pyramid.pixels[start : start + height * width].reshape(height, width)
    down, right = (np.mgrid[: window.side, : window.side] - (window.side - 1) / 2) * step
    places = (x + 1j * y + (right + 1j * down) * np.exp(1j * angle)) / stride
    return map_coordinates(level, [places.imag, places.real], order=1, mode="nearest")


def histogram(patch, cells):
    gradients = patch[1:-1, 2:] - patch[1:-1, :-2] + 1j * (patch[2:, 1:-1] - patch[:-2, 1:-1])
    places = (np.arange(len(gradients)) + 0.5) * cells / len(gradients) - 0.5
    near = (1 - abs(places - np.arange(cells)[:, None])).clip(0)
    turns = np.angle(gradients[..., None] / np.exp(1j * np.pi / 4 * np.arange(8)))
    votes = (1 - abs(turns) / (np.pi / 4)).clip(0) * np.sqrt(abs(gradients))[..., None]
    pooled = np.einsum("ry,cx,yxk->rck", near, near, votes).ravel()
    return np.sqrt(pooled / pooled.sum())


def project(rows, mean, axes):
    vectors = (rows - mean) @ axes.T
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
