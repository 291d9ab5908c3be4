import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.fft import idctn

from benchmarks.vision.steganalysis import protocol
from benchmarks.vision.steganalysis.protocol import embed
from tropism.vision.images import read_image
from tropism.vision.steganalysis import Detector, detect, train
from tropism.vision.steganalysis.jpeg import contexts
from tropism.vision.steganalysis.jpeg.coefficients import compressed, read_coefficients
from tropism.vision.steganalysis.jpeg.embedding import simulate_jpeg


@pytest.fixture(scope="module")
def photos(data, tmp_path_factory):
    """Halves of Kodak photos as JPEG files: twelve to train on, and four that stay unseen."""
    folder = tmp_path_factory.mktemp("jpeg")
    for number, path in enumerate(sorted(data.glob("vision/kodak/*.png"))):
        target = folder / ("unseen" if number % 4 == 3 else "covers") / f"{number}.jpg"
        target.parent.mkdir(exist_ok=True)
        Image.fromarray(read_image(path)[:384, :512]).save(target, quality=75)
    return folder


@pytest.fixture(scope="module")
def jpeg_model(photos):
    train(photos / "covers").detector.save(photos / "model.npz")
    return photos / "model.npz"


def stegos_of(covers, tool, folder):
    folder.mkdir()
    for cover in sorted(covers.iterdir()):
        assert embed(tool, cover, folder / cover.name, 0.2, np.random.default_rng(0))
    return folder


def verdicts(folder, detector):
    return [each.verdict for each in detect(folder, detector).images]


@pytest.mark.parametrize("tool", ["steghide", "outguess"])
def test_simulation_teaches_a_detector_the_real_tools(program, photos, jpeg_model, tmp_path, tool):
    program(tool)
    detector = Detector.load(jpeg_model)
    assert verdicts(photos / "unseen", detector) == ["cover"] * 4
    assert verdicts(stegos_of(photos / "unseen", tool, tmp_path / "s"), detector) == ["stego"] * 4


def test_real_stegos_are_paired_by_name(cli, program, photos, tmp_path):
    program("steghide")
    stegos = stegos_of(photos / "covers", "steghide", tmp_path / "s")
    words = ["stego", "train", photos / "covers", "--stegos", stegos, "--out", "m.npz", "--json"]
    trained = cli(*words, "--crop", 256, "--report", "r.html").json
    assert trained["pairs"] == 24 and trained["error"] < 0.1
    (stegos / "0.jpg").unlink()
    assert "0.jpg: has no stego" in cli(*words).err


def test_another_quality_or_format_is_not_judged(cli, photos, jpeg_model):
    image = Image.open(photos / "unseen/3.jpg")
    image.save("fine.jpg", quality=92)
    image.save("lossless.png")
    image.convert("L").save("grey.jpg")
    image.save("coarse.jpg", quality=60)
    Image.open("coarse.jpg").save("twice.jpg", quality=75)
    outcome = cli(
        "stego",
        "detect",
        "fine.jpg",
        "lossless.png",
        "grey.jpg",
        "twice.jpg",
        "--model",
        jpeg_model,
        "--json",
    )
    assert outcome.status == 1
    for finding, words in zip(
        outcome.json["images"], ("quality", "no JPEG", "grey", "twice"), strict=True
    ):
        assert finding["verdict"] == "unsuitable" and words in finding["reason"]


def test_jpeg_features_are_saved_with_their_layout(cli, photos):
    assert (
        cli("stego", "features", photos / "unseen", "--kind", "jpeg", "--out", "f.npz").status == 0
    )
    saved = np.load("f.npz")
    assert saved["features"].shape == (4, saved["sizes"].sum()) == (4, 6120)


@pytest.mark.parametrize("options", [{}, {"progressive": True, "subsampling": 0, "quality": 90}])
def test_coefficients_decode_to_the_pixels_and_can_be_saved_alike(photos, options):
    image, packed = Image.open(photos / "unseen/3.jpg"), io.BytesIO()
    image.save(packed, "JPEG", **options)
    read, luma = read_coefficients(packed.getvalue()), Image.open(packed)
    luma.draft("L", luma.size)
    blocks = idctn(read.components[0] * read.tables[0], axes=(2, 3), norm="ortho")
    assert (
        abs((blocks.swapaxes(1, 2).reshape(384, 512) + 128).clip(0, 255) - np.array(luma)).max() < 2
    )
    assert all(map(np.array_equal, compressed(image, read).components, read.components))


@pytest.mark.parametrize("method", ["steghide", "outguess", "nsf5"])
def test_simulation_changes_as_many_coefficients_as_the_payload_needs(photos, method):
    cover = read_coefficients((photos / "unseen/3.jpg").read_bytes())
    stego = simulate_jpeg(cover, method, 0.2, np.random.default_rng(0))
    before, after = (
        np.concatenate([c.ravel() for c in each.components]) for each in (cover, stego)
    )
    rate = 0.0311 if method == "nsf5" else 0.12  # the entropy of 0.0311 is 0.2 bits
    assert (before != after).sum() == pytest.approx(rate * cover.nonzero_ac, rel=0.1)
    assert abs(before - after).max() == 1
    assert np.array_equal(np.sort(before), np.sort(after)) == (method != "nsf5")


@given(st.integers(0, 2**32).map(np.random.default_rng), st.integers(1, 3), st.integers(1, 3))
def test_contexts_are_counted_as_defined(random, rows, columns):
    blocks = random.laplace(0, 2, (rows, columns, 8, 8)).astype(np.int16)
    sizes = abs(blocks).clip(0, 8)
    sizes[..., 0, 0] = 0
    padded = np.pad(sizes, 1, "reflect")
    near = [
        (np.roll(padded, 1, n) + np.roll(padded, -1, n))[1:-1, 1:-1, 1:-1, 1:-1] for n in range(4)
    ]
    outer, inner = near[0] + near[1], near[2] + near[3]
    values = 6 + np.sign(blocks) * np.where(abs(blocks) > 6, 6 - blocks % 2, abs(blocks))
    joint, split = contexts.count_contexts(blocks)
    np.subtract.at(joint, (contexts.BANDS, contexts.JOINT_LEVELS[outer + inner], values), 1)
    levels = contexts.SPLIT_LEVELS
    np.subtract.at(split, (contexts.BANDS, levels[outer], levels[inner], values), 1)
    assert not joint.any() and not split.any()


def test_clean_files_of_another_source_are_seldom_accused(jpeg_model, tmp_path, data):
    tiles = [tile for photo in protocol.other_sources() for tile in protocol.tiles(photo, 256)]
    for number, tile in enumerate(tiles):
        Image.fromarray(tile).save(tmp_path / f"{number}.jpg", quality=75)
    assert verdicts(tmp_path, Detector.load(jpeg_model)).count("stego") <= 0.05 * len(tiles)
