import contextlib
import io
import re
import struct
import zipfile
import zlib
from base64 import b64encode

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, PngImagePlugin

from benchmarks.vision.steganalysis import protocol
from scripts.stego_example import photo
from tropism.core.errors import InputError
from tropism.vision.images import FORMATS, encode_image
from tropism.vision.steganalysis.evidence import evidence_in_file, replacement
from tropism.vision.steganalysis.evidence.text_runs import text_runs

PHOTO = np.vstack([np.hstack([photo(n), photo(n + 1)]) for n in (1, 3)])
SMALL = PHOTO[:19, :21]
TEXT = "The quick brown fox is at the harbour by noon, with 12 crates. " * 2 + "Come alone."
NOISE = np.random.default_rng(0).bytes(300)


def saved(pixels, kind, **options):
    packed = io.BytesIO()
    Image.fromarray(pixels).save(packed, kind, **options)
    return packed.getvalue()


def archive():
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as files:
        files.writestr("plan.txt", TEXT)
    return packed.getvalue()


def evidence(picture):
    (finding,) = protocol.findings([picture])
    assert (finding.verdict == "stego") == bool(finding.evidence)
    return finding.evidence


def chunk(name, content):
    return struct.pack(">I", len(content)) + name + content + zlib.crc32(name + content).to_bytes(4)


def second_page():
    return {"save_all": True, "append_images": [Image.fromarray(SMALL[::-1])]}


FILES = {ending: encode_image(SMALL, ending) for ending in FORMATS} | {
    "progressive": saved(SMALL, "JPEG", progressive=True, restart_marker_blocks=1),
    "with a preview": saved(SMALL, "MPO", **second_page()),
    "animated GIF": saved(SMALL, "GIF", comment="made by hand", **second_page()),
    "animated PNG": saved(SMALL, "PNG", **second_page()),
    "two pages": saved(SMALL, "TIFF", compression="tiff_lzw", **second_page()),
    "BigTIFF": saved(SMALL, "TIFF", big_tiff=True),
}


@pytest.mark.parametrize("raw", FILES.values(), ids=FILES)
def test_bytes_after_the_end_are_found_with_their_place_and_kind(raw):
    assert not evidence(raw) and not evidence(raw + bytes(99) + b"\n")
    (found,) = evidence(raw + archive())
    assert (found.kind, found.offset + found.length) == ("appended", len(raw + archive()))
    assert not raw[found.offset :].strip(b"\0") and "ZIP" in found.description


def test_an_archive_is_found_after_a_picture_too_deep_to_judge():
    assert evidence(saved(SMALL[:, :, 0].astype(np.uint16), "PNG") + archive())


def test_odd_chunks_are_named_and_ordinary_captions_are_not():
    png, jpeg = FILES[".png"], FILES[".jpg"]
    caption, encoded = PngImagePlugin.PngInfo(), PngImagePlugin.PngInfo()
    caption.add_text("Comment", TEXT)
    encoded.add_text("Comment", b64encode(NOISE).decode(), zip=True)
    header = struct.pack(">II", 21, 10) + png[24:29]
    odd = {
        "'stEg' chunk": png[:-12] + chunk(b"stEg", NOISE) + png[-12:],
        "Base64": saved(SMALL, "PNG", pnginfo=encoded),
        "576 bytes beyond": png[:8] + chunk(b"IHDR", header) + png[33:],
        "follow the compressed": png[:-12] + chunk(b"IDAT", NOISE) + png[-12:],
        "'comment' chunk": saved(SMALL, "JPEG", comment=archive()),
        "'APP9' chunk": jpeg[:2]
        + b"\xff\xe9"
        + (len(archive()) + 2).to_bytes(2)
        + archive()
        + jpeg[2:],
    }
    for words, raw in odd.items():
        assert words in evidence(raw)[0].description
    assert not evidence(saved(SMALL, "PNG", pnginfo=caption, dpi=(72, 72)))
    assert not evidence(saved(SMALL, "JPEG", comment=TEXT))


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=300)
@given(st.sampled_from(list(FILES)), st.integers(0, 400), st.binary(max_size=3), st.booleans())
def test_a_damaged_file_gives_evidence_within_it_or_our_error(name, place, patch, cut):
    raw = FILES[name][:place] + patch + (b"" if cut else FILES[name][place + len(patch) :])
    with contextlib.suppress(InputError):
        assert all((each.offset or 0) <= len(raw) for each in evidence_in_file(raw, "a"))


def in_lowest_bits(content, places):
    """As Stegano's `lsb` writes: three bits a pixel, at the given places along the rows."""
    bits = np.unpackbits(np.frombuffer(content, np.uint8))
    stego, samples = PHOTO.copy(), (3 * np.array(places)[:, None] + range(3)).ravel()[: len(bits)]
    stego.flat[samples] = stego.flat[samples] & 254 | bits
    return stego


@pytest.mark.parametrize(
    ("content", "places"),
    [
        (TEXT.encode(), range(9000)),
        (b"A" * 100, range(9000)),
        (b"A" * 100, range(77, 9000)),
        (NOISE, range(9000)),
        (TEXT.encode("utf-32-le"), range(9000)),
        ("Встреча в полдень у причала".encode(), range(9000)),
        (TEXT.encode(), [n for n in range(2, 3000) if all(n % k for k in range(2, n))]),
        (TEXT.encode()[:100], np.arange(300).cumsum()),
    ],
    ids=["text", "repeats", "shifted", "binary", "wide", "cyrillic", "primes", "triangular"],
)
def test_a_message_that_follows_its_length_is_found(content, places):
    (found,) = evidence(in_lowest_bits(b"%d:" % len(content) + content, places))
    assert (found.kind, found.length) == ("message", len(content))


def test_a_file_in_the_bits_text_in_the_red_values_and_a_packed_caption_are_found():
    assert "ZIP" in evidence(in_lowest_bits(bytes(4) + archive(), range(9000)))[0].description
    stego = PHOTO.copy()
    stego[0, : len(TEXT) + 1, 0] = [len(TEXT), *TEXT.encode()]
    assert evidence(stego)[0].length == len(TEXT)
    exif = Image.Exif()
    exif[270] = zlib.compress(b64encode(TEXT.encode()))
    assert "ImageDescription" in evidence(saved(SMALL, "JPEG", exif=exif))[0].description


@pytest.mark.parametrize("bit_order", ["big", "little"])
@pytest.mark.parametrize(
    ("view", "start", "place"),
    [
        (lambda a: a, 0, "RGB, along the rows"),
        (lambda a: a, 100_003, "RGB, along the rows"),
        (lambda a: a[:, :, ::-1], 0, "BGR"),
        (lambda a: a[:, :, 2], 32, "blue"),
        (lambda a: a.swapaxes(0, 1), 0, "down the columns"),
        (lambda a: a[::-1], 0, "from the last row"),
    ],
)
def test_text_is_read_from_the_lowest_bits_in_any_plain_order(view, start, place, bit_order):
    stego = PHOTO.copy()
    bits = np.unpackbits(np.frombuffer(f"{TEXT}\0".encode(), np.uint8), bitorder=bit_order)
    samples = view(stego).flat
    samples[start : start + len(bits)] = samples[start : start + len(bits)] & 254 | bits
    (found,) = evidence(stego)
    assert place in found.description and "quick brown" in found.description
    assert len(TEXT) <= found.length <= len(TEXT) + 3


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("bits", "span"), [(24_000, 24_000), (50_000, PHOTO.size)])
def test_random_bits_are_found_with_their_length(seed, bits, span):
    random = np.random.default_rng(seed)
    (found,) = evidence(protocol.replaced(PHOTO, random.permutation(span)[:bits], random))
    assert found.kind == "lsb-replacement" and found.length == pytest.approx(bits / 8, rel=0.15)


def test_bits_in_alpha_are_found_and_a_soft_edge_or_a_frame_is_not():
    def with_alpha(alpha):
        return saved(np.dstack([PHOTO, alpha.astype(np.uint8)]), "PNG")

    bits = np.random.default_rng(0).integers(2, size=PHOTO.shape[:2])
    assert "254 or 255" in evidence(with_alpha(254 + bits))[0].description
    bits[4:] = 1
    assert "rows 0 to 3" in evidence(with_alpha(254 + bits))[0].description
    fading = (400 - 3 * np.hypot(*np.indices(bits.shape) - 128)).clip(0, 255)
    framed = np.pad(np.full((254, 254), 255), 1, constant_values=254)
    assert not evidence(with_alpha(fading)) and not evidence(with_alpha(framed))


def test_clean_photos_ramps_and_pages_show_nothing(data):
    y, x = np.mgrid[:200, :300]
    ramps = [np.dstack([x * k, y * k, np.hypot(x, y) / k]).astype(np.uint8) for k in (0.3, 0.7, 1)]
    page = Image.new("RGB", (300, 200), "#f1f3f5")
    ImageDraw.Draw(page).text((0, 0), f"{TEXT}\n" * 15, "#224")
    photos = [path.read_bytes() for path in sorted(data.glob("vision/covers/*"))[::3]]
    assert {each.verdict for each in protocol.findings([*ramps, page, PHOTO, *photos])} == {"cover"}


@pytest.mark.parametrize("seed", range(3))
def test_noise_that_is_clipped_at_black_is_no_replacement(seed):
    shadows = np.random.default_rng(seed).normal(np.full((300, 300, 3), (40, 20, 5)), 8)
    assert not evidence(shadows.clip(0, 255).astype(np.uint8))


@pytest.mark.parametrize("grey", [40, 99, 120])
def test_a_grey_border_on_a_red_photo_is_no_text(grey):
    door = np.random.default_rng(0).normal(np.full((64, 300, 3), (170, 45, 30)), 2).astype(np.uint8)
    door[0] = grey
    assert not evidence(door)


def test_the_command_needs_no_model_and_exits_1_for_what_it_did_not_judge(cli, tmp_path):
    for name, raw in {
        "a.png": FILES[".png"] + archive(),
        "b.png": FILES[".png"],
        "c.jpg": FILES[".jpg"],
    }.items():
        (tmp_path / name).write_bytes(raw)
    assert [cli("stego", "detect", name).status for name in ("a.png", "b.png", "c.jpg")] == [
        1,
        0,
        1,
    ]
    (finding,) = cli("stego", "detect", "a.png", "--json", "--report", "r.html").json["images"]
    assert finding["evidence"][0]["offset"] == len(FILES[".png"]) and "ZIP" in finding["reason"]


@given(st.integers(0, 2**32), st.integers(0, 7))
def test_probing_finds_the_runs_that_a_full_scan_does(seed, shift):
    random = np.random.default_rng(seed)
    pieces = [
        b"\0" * random.integers(1, 40) + TEXT.encode()[: random.integers(90)] for _ in range(5)
    ]
    stream = b"".join(pieces) + b"\0"
    packed = np.packbits(
        np.r_[np.zeros(shift, np.uint8), np.unpackbits(np.frombuffer(stream, np.uint8)), [0] * 8]
    )
    expected = [run.span() for run in re.finditer(rb"[ -~]{40,}", stream)]
    assert text_runs(packed, shift, np.arange(256, dtype=np.uint8), 9) == expected


@given(st.integers(0, 2**32).map(np.random.default_rng))
def test_the_weighted_estimate_is_its_plain_formula(random):
    planes = random.integers(100, 110, (3, 18, 40), np.uint8)
    windows = np.lib.stride_tricks.sliding_window_view(planes, (3, 3), axis=(1, 2)).astype(float)
    predicted = np.einsum("cyxij,cij->yx", windows, replacement._predictor(planes, 1))
    spread, own = windows[1][..., [0, 1, 1, 2], [1, 0, 2, 1]].var(axis=-1), planes[1, 1:-1, 1:-1]
    weights = (spread > 0) / (5 + spread)
    estimates = 2 * (own - (own ^ 1).astype(int)) * (own - predicted)
    for sums in replacement._sums(planes, 1):
        totals = sums.reshape(-1, sums.shape[-1]).sum(axis=0)[:2]
        assert totals == pytest.approx([weights.sum(), (weights * estimates).sum()], abs=0.01)
