"""Make the files of `tropism example stego`: scenes as a simulated camera records them."""

from pathlib import Path

import numpy as np
from scipy import ndimage

from tropism.vision.images import write_image
from tropism.vision.steganalysis import simulate

FOLDER = Path(__file__).parent.parent / "src/tropism/examples/stego"
SIDE = 128


def photo(seed):
    """Mottled patches under uneven light, with sensor noise and smooth colour."""
    random = np.random.default_rng(seed)

    def field(scale):
        values = ndimage.gaussian_filter(random.normal(size=(SIDE, SIDE)), scale)
        return values / values.std()

    patches = np.argmax([field(14) for _ in range(6)], axis=0)
    colours = random.uniform(60, 190, (6, 1)) + random.uniform(-35, 35, (6, 3))
    tint = ndimage.gaussian_filter(colours[patches], (1.5, 1.5, 0))
    grain = random.uniform(0, 9, 6)[patches] * field(1)
    light = 10 * field(10) + grain + random.normal(0, 1.5, (SIDE, SIDE))
    samples = tint + light[:, :, None] + random.normal(0, 0.2, tint.shape)
    return samples.round().clip(0, 255).astype(np.uint8)


def main():
    for name in ("covers", "suspects"):
        (FOLDER / name).mkdir(parents=True, exist_ok=True)
    for number in range(1, 7):
        write_image(FOLDER / f"covers/scene{number}.png", photo(number))
    write_image(FOLDER / "suspects/clean.png", photo(7))
    write_image(FOLDER / "suspects/embedded.png", simulate(photo(8), "s-uniward", 0.4, seed=0))
    write_image(FOLDER / "suspects/compressed.jpg", photo(9))
    marked, note = photo(10), b"The parcel is under the third bench by the harbour. Come alone.\0"
    bits = np.unpackbits(np.frombuffer(note, np.uint8))
    marked.flat[: len(bits)] = marked.flat[: len(bits)] & 254 | bits
    write_image(FOLDER / "suspects/message.png", marked)


if __name__ == "__main__":
    main()
