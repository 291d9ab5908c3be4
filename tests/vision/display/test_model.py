import io
import json
import struct
import subprocess
import warnings
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms

from benchmarks.vision.display import protocol
from tropism.core.errors import InputError, InputWarning
from tropism.core.examples import EXAMPLES
from tropism.vision import display
from tropism.vision.display import DisplayModel, Measurements, delta_e, read_measurements
from tropism.vision.display.characterisation import held_out
from tropism.vision.display.colorimetry import SRGB, to_lab

CASES = Path(__file__).parent / "cases"
MONITOR = EXAMPLES / "display/monitor.ti3"
GREYS = np.outer(np.arange(256), np.ones(3)) / 255
COLOURS = np.random.default_rng(1).integers(0, 256, (500, 3)) / 255


def misses(model, rgb, xyz, white):
    return delta_e(to_lab(model.predict(rgb), white), to_lab(xyz, white))


def panel_misses(model):
    return misses(model, COLOURS, protocol.panel(COLOURS), protocol.panel(np.ones(3)))


def test_ciede2000_agrees_with_colour_science():
    with warnings.catch_warnings(action="ignore"), np.printoptions():
        from colour.blindness import CVD_MATRICES_MACHADO2010 as machado
        from colour.difference import delta_E_CIE2000
    from tropism.vision.display.deficiency import DICHROMATS

    first, second = np.random.default_rng(0).uniform([0, -90, -90], [100, 90, 90], (2, 2000, 3))
    assert np.allclose(delta_e(first, second), delta_E_CIE2000(first, second))
    for kind, name in zip(DICHROMATS, ("Protanomaly", "Deuteranomaly", "Tritanomaly"), strict=True):
        assert np.allclose(DICHROMATS[kind], machado[name][1.0])


def test_the_model_predicts_unseen_colours_of_a_panel_with_crosstalk(model):
    assert panel_misses(model).mean() < 0.1
    assert model.black_cdm2 == pytest.approx(0.25, rel=0.05)


@pytest.mark.parametrize(
    ("name", "argyll"), [("dell-p2417h", 0.318), ("dell-up2516d", 0.244), ("thinkpad-x61", 0.482)]
)
def test_real_monitors_are_fitted_better_than_by_argyll(data, name, argyll):
    patches = read_measurements(data / f"vision/displays/{name}.ti3")
    test, white = patches.only(held_out(patches, 0)), patches.reading(1)
    model = DisplayModel().fit_measurements(patches.only(~held_out(patches, 0)))
    assert misses(model, test.rgb, test.xyz, white).mean() < argyll
    profile = display.icc_profile(model)
    read = protocol.littlecms(profile, test.rgb)
    assert delta_e(read, protocol.adapted_lab(test.xyz, white)).mean() < 0.7
    curves = np.frombuffer(profile, ">u2", 768, profile.rindex(b"vcgt") + 18) / 65535
    assert np.allclose(curves, patches.calibration.ravel(), atol=1e-5)


def test_misread_and_disagreeing_patches_do_not_bend_the_model():
    rgb, xyz = protocol.panel_patches()
    xyz[[70, 120]] *= [[1.6], [0.0]]
    rgb, xyz = np.vstack([rgb, rgb[90:100]]), np.vstack([xyz, xyz[90:100] * 1.02])
    assert panel_misses(DisplayModel().fit(rgb, xyz)).max() < 1


@pytest.mark.parametrize("name", ["brighter-than-white", "zero-darks"])
def test_odd_readings_give_a_rising_grey_and_a_profile(cli, name):
    outcome = cli("display", "fit", CASES / f"{name}.ti3", "--icc", "p.icc", "--json")
    assert outcome.json["white_cdm2"] == pytest.approx(120, rel=0.01)
    assert None not in outcome.json["delta_e"].values()
    greys = DisplayModel.from_file(CASES / f"{name}.ti3").predict(GREYS)[:, 1]
    assert greys[0] >= 0 and (np.diff(greys) >= 0).all()
    assert ImageCms.getOpenProfile("p.icc").profile.device_class == "mntr"


def test_unreadable_patches_are_left_out_by_name(cli):
    outcome = cli("display", "fit", CASES / "failed-readings.ti3", "--json")
    assert outcome.json["patches"] == 82 and "patches 23, 41" in outcome.err


@pytest.mark.parametrize(
    ("fault", "independent", "constant"),
    [("none", True, True), ("sag", False, True), ("drift", True, False)],
)
def test_each_assumption_fails_on_its_own_fault(fault, independent, constant):
    rgb = np.indices((5, 5, 5)).reshape(3, -1).T / 4
    light = rgb**2.2
    if fault == "sag":
        light = light * (1 - 0.15 * np.roll(light, 1, axis=1))
    xyz = 0.2 + 200 * light @ SRGB.T
    if fault == "drift":
        xyz[:, 2] += 30 * light[:, 0] * (1 - light[:, 0])
    result = display.characterise(Measurements(rgb, xyz))
    assert result.channel_independence.holds == independent
    assert result.constant_chromaticity.holds == constant
    assert (result.paper_delta_e.mean < 0.01) == (fault == "none")


def test_without_ramps_only_the_papers_figures_are_missing():
    result = display.characterise(Measurements(COLOURS[:60], protocol.panel(COLOURS[:60])))
    assert result.paper_delta_e is None and result.delta_e.mean < 0.3


def test_littlecms_reads_the_profile_both_ways(model):
    profile = display.icc_profile(model, "Büro #2")
    opened = ImageCms.ImageCmsProfile(io.BytesIO(profile))
    assert struct.unpack(">I", profile[:4]) == (len(profile),)
    assert opened.profile.luminance[0][1] == pytest.approx(model.white_cdm2, abs=0.01)
    expected = protocol.adapted_lab(model.predict(COLOURS), model.predict(np.ones(3)))
    matrix_only = profile.replace(b"A2B0", b"none", 1)
    for each, most in ((profile, 0.35), (matrix_only, 0.6)):
        assert delta_e(protocol.littlecms(each, COLOURS), expected).mean() < most
    image, srgb = Image.fromarray(np.uint8(COLOURS[None] * 255)), ImageCms.createProfile("sRGB")
    codes = np.array(ImageCms.profileToProfile(image, srgb, opened, renderingIntent=1))[0]
    shown = protocol.adapted_lab(model.predict(codes / 255), model.predict(np.ones(3)))
    wanted = protocol.adapted_lab(
        display.colorimetry.srgb_to_linear(COLOURS) @ SRGB.T, SRGB.sum(axis=1)
    )
    assert delta_e(shown, wanted).mean() < 0.3


def test_argyll_reads_the_profile(program, tmp_path):
    display.write_icc(tmp_path / "p.icc", DisplayModel.from_file(MONITOR))
    command = [program("icclu"), "-v0", "-ir", "-pl", tmp_path / "p.icc"]
    answer = subprocess.run(command, input="1 1 1\n", text=True, capture_output=True, check=True)
    assert np.allclose(np.array(answer.stdout.split()[:3], float), [100, 0, 0], atol=0.05)


@pytest.mark.parametrize("name", ["model.json", "model.npz"])
def test_a_saved_model_predicts_the_same(model, tmp_path, name):
    model.save(tmp_path / name)
    assert (
        DisplayModel.from_file(tmp_path / name).predict(COLOURS) == model.predict(COLOURS)
    ).all()


@pytest.mark.parametrize("key", ["white", "levels", "correction", "doubt", "calibration"])
def test_a_damaged_model_is_refused(model, tmp_path, key):
    model.save(path := tmp_path / "model.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {key: [[1, 2]]}))
    with pytest.raises(InputError, match="damaged"):
        DisplayModel.from_file(path)


def test_a_ti3_may_have_any_columns_separators_and_name(tmp_path):
    clean = read_measurements(MONITOR)
    rows = [
        [*xyz[::-1], 0.5, '"patch #1"', *rgb * 100]
        for rgb, xyz in zip(clean.rgb, clean.xyz, strict=True)
    ]
    lines = ["CTI3", "# a note", 'NORMALIZED_TO_Y_100 "NO"', 'LUMINANCE_XYZ_CDM2 "9 9 9"']
    lines += ["BEGIN_DATA_FORMAT", "XYZ_Z XYZ_Y XYZ_X SPEC_380", "SAMPLE_NAME RGB_R RGB_G RGB_B"]
    lines += ["END_DATA_FORMAT", "BEGIN_DATA", *("\t".join(map(str, row)) for row in rows)]
    (path := tmp_path / "my #1 120cdm².ti3").write_bytes("\r\n".join([*lines, "END_DATA"]).encode())
    read = read_measurements(path)
    assert np.allclose(read.rgb, clean.rgb) and np.allclose(read.xyz, clean.xyz)


def test_normalised_readings_need_the_white_luminance(tmp_path):
    (path := tmp_path / "m.ti3").write_text(MONITOR.read_text().replace("LUMINANCE", "NO"))
    with pytest.raises(InputError, match="--white"):
        read_measurements(path)
    assert read_measurements(path, white=80).reading(1)[1] == pytest.approx(80)


@pytest.mark.parametrize("full", [1, 100, 255, 1023])
def test_a_table_gives_the_same_patches(tmp_path, full):
    rgb, xyz = protocol.panel_patches(70)
    rows = [";".join(map(str, row)).replace(".", ",") for row in np.hstack([rgb * full, xyz])]
    lines = ["Monitor 2", "", "Red;Green;Blue;X;Y;Z", *rows, "0;0;0;-nan(ind);nan;"]
    (path := tmp_path / "m.csv").write_text("\n".join(lines))
    with pytest.warns(InputWarning, match="row 74"):
        read = read_measurements(path)
    assert np.allclose(read.rgb, rgb) and np.allclose(read.xyz, xyz)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda lines: [*lines[:20], "END_DATA"], "too few patches"),
        (lambda lines: lines[:60], "cut short"),
        (lambda lines: [*lines[:-1], "9 255 0 0 1 1 1", "END_DATA"], 'RGB_R is "255"'),
        (lambda lines: [*lines[:-1], "9 0 0 1 1 1", "END_DATA"], "has 6 values"),
        (lambda lines: [line.replace("XYZ_Y", "LAB_L") for line in lines], 'column "XYZ_Y"'),
        (lambda lines: [*lines[:-1], *["9 0 0 0 1 1 1"] * 50_000, "END_DATA"], "limit of 50,000"),
        (lambda lines: [*lines, " " * 2**26], "limit of 64 MiB"),
    ],
)
def test_a_bad_ti3_is_one_line_and_exit_2(cli, change, cause):
    Path("m.ti3").write_text("\n".join(change(MONITOR.read_text().splitlines())))
    outcome = cli("display", "fit", "m.ti3")
    assert outcome.status == 2 and cause in outcome.err and outcome.err.count("\n") == 1


@pytest.mark.filterwarnings("ignore::tropism.core.errors.InputWarning")
@given(st.integers(0, 1500), st.integers(0, 60), st.text('0 1.-e"#\nna', max_size=6))
def test_a_mangled_ti3_is_read_or_refused(tmp_path, at, cut, text):
    whole = MONITOR.read_text()
    (path := tmp_path / "m.ti3").write_text(whole[:at] + text + whole[at + cut :])
    try:
        patches = read_measurements(path)
    except InputError as error:
        assert "m.ti3" in str(error)
    else:
        assert np.isfinite(patches.xyz).all() and 0 <= patches.rgb.min() <= patches.rgb.max() <= 1


def test_arrays_that_cannot_be_a_display_are_refused(model):
    rgb, xyz = protocol.panel_patches()
    for bad, cause in (
        ((rgb * 255, xyz), "from 0 to 1"),
        ((rgb, xyz[1:]), "twice"),
        ((rgb, xyz * 0), "no light"),
        ((rgb, xyz * 0 + 5), "does not grow"),
        ((GREYS, protocol.panel(GREYS)), "never vary apart"),
    ):
        with pytest.raises(InputError, match=cause):
            DisplayModel().fit(*bad)
    with pytest.raises(InputError, match="not fitted"):
        DisplayModel().predict(rgb)
