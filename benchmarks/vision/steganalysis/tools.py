"""What is found without a model: Stegano's outputs, LSB replacement, and false alarms.

Stegano asks for another OpenCV and Pillow, so install it without them:
`pip install --no-deps stegano==3.0.0 piexif crayons colorama`.
"""

import io
import string
from contextlib import suppress

import numpy as np
from PIL import Image
from stegano import exifHeader, lsb, rdh, red
from stegano.lsb import generators

from benchmarks.measure import header, row
from benchmarks.vision.steganalysis import protocol
from benchmarks.vision.steganalysis.protocol import findings, replaced, share

ALPHABETS = (
    list(string.ascii_lowercase + "     "),
    list(string.ascii_letters + string.digits + "+/"),
    list(string.printable[:95]),
    list("абвгдежзиклмнопрст   "),
)


def in_exif(image, text):
    cover, stego = io.BytesIO(), io.BytesIO()
    image.save(cover, "JPEG")
    exifHeader.hide(cover, stego, text)
    return stego.getvalue()


HIDERS = {
    "lsb": lsb.hide,
    "lsb, UTF-32": lambda image, text: lsb.hide(image, text, encoding="UTF-32LE"),
    "lsb, shifted": lambda image, text: lsb.hide(image, text, shift=len(text) + 7),
    "lsb, primes": lambda image, text: lsb.hide(image, text, generators.eratosthenes()),
    "lsb, composites": lambda image, text: lsb.hide(image, text, generators.composite()),
    "lsb, triangular": lambda image, text: lsb.hide(image, text, generators.triangular_numbers()),
    "lsb, LFSR": lambda i, text: lsb.hide(i, text, generators.LFSR(i.width * i.height)),
    "red": red.hide,
    "rdh": rdh.hide,
    "exifHeader": in_exif,
}


def stegano(photos, random):
    every = []
    for name, hide in HIDERS.items():
        stegos = []
        for number, photo in enumerate(photos):
            for length in (100, 200, 2000):
                text = "".join(random.choice(ALPHABETS[number % 4], length))
                if name == "red" and not text.isascii():
                    continue  # it would store no such character
                with suppress(AssertionError, IndexError, ValueError):  # the message does not fit
                    stegos.append(hide(Image.fromarray(photo), text))
        found = [each.verdict == "stego" for each in findings(stegos)]
        row(f"Stegano {name}: found", share(found))
        every += found
    row("All of Stegano's outputs of 100 to 2,000 characters: found", share(every))


def replacement(photos, random):
    cases = {f"at the start, {n:,} bytes": (n, False) for n in (100, 300, 1000, 10_000)}
    cases |= {f"scattered, {rate} bits a sample": (rate, True) for rate in (0.05, 0.1, 0.4)}
    for name, (amount, scattered) in cases.items():
        bits = [round(amount * photo.size) if scattered else 8 * amount for photo in photos]
        stegos = [
            replaced(photo, random.permutation(photo.size if scattered else n)[:n], random)
            for photo, n in zip(photos, bits, strict=True)
        ]
        found = findings(stegos)
        errors = [
            abs(8 * each.evidence[0].length / n - 1)
            for each, n in zip(found, bits, strict=True)
            if each.evidence
        ]
        figure = share([bool(each.evidence) for each in found])
        row(f"Random bits {name}: found", f"{figure}; length off by {np.median(errors):.0%}")


def main():
    photos, random = protocol.kodak() + protocol.other_sources(), np.random.default_rng(0)
    header()
    stegano(photos, random)
    replacement(photos, random)
    clean = [
        picture
        for photo in photos
        for picture in (
            photo,
            photo[:, :, 1],
            *protocol.tiles(photo, 256),
            *protocol.resized(photo),
            *protocol.once_jpeg(photo),
        )
    ]
    alarms = [each.verdict == "stego" for each in findings(clean)]
    row("False alarms on clean, grey, cut, resized and once-JPEG photos", share(alarms))


if __name__ == "__main__":
    main()
