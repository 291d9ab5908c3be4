from pathlib import Path

import cv2
import numpy as np
import pytest

from benchmarks.vision.descriptor import protocol
from scripts.match_example import SLANT, poster
from tropism.vision.descriptor import geometry, match, matching, neighbours, write_match_report
from tropism.vision.images import Page, write_image, write_pages

CASES = Path(__file__).with_name("cases")


@pytest.fixture
def example(cli):
    assert cli("example", "match").status == 0
    return cli


@pytest.mark.parametrize("method", ["accurate", "fast", "rsd-hog"])
def test_the_command_finds_the_examples_homography_and_none_for_another_poster(example, method):
    found = example("match", "poster.png", "slanted.png", "--method", method, "--json").json
    assert list(found) == ["keypoints", "matches", "inliers", "homography"]
    assert min(found["keypoints"]) >= found["matches"] >= found["inliers"] > 50
    assert protocol.corner_error(found["homography"], SLANT, (360, 480)) < 1
    unrelated = example("match", "poster.png", "other.png", "--method", method, "--json")
    assert (unrelated.status, unrelated.json["homography"]) == (0, None)


@pytest.mark.parametrize("name", ["blank.png", "tiny.png"])
def test_a_picture_without_keypoints_has_no_homography(cli, name):
    outcome = cli("match", CASES / name, CASES / name, "--json", "--report", "r.html")
    assert outcome.status == 0
    assert outcome.json == {"keypoints": [0, 0], "matches": 0, "inliers": 0, "homography": None}
    assert "none: 0 distinct points" in cli("match", CASES / "opaque.png", CASES / name).out


@pytest.mark.parametrize("name", ["keypoints.csv", "missing.png", "."])
def test_a_file_that_is_no_picture_exits_2(cli, name):
    outcome = cli("match", CASES / "opaque.png", CASES / name, "--json")
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert str(CASES / name) in outcome.err


def test_a_report_never_replaces_a_picture(example):
    before = Path("other.png").read_bytes()
    assert example("match", "poster.png", "slanted.png", "--report", "other.png").status == 2
    assert Path("other.png").read_bytes() == before


def test_the_report_draws_matches_and_overlay_and_keeps_names_as_text(example, open_page):
    name = '"><img src=x onerror=alert(1)>.png'
    Path("poster.png").rename(name)
    assert example("match", name, "slanted.png", "--report", "r.html").status == 0
    page = open_page(Path("r.html"))
    assert name in page.inner_text("h1")
    assert page.evaluate("[...document.images].map(each => each.naturalWidth)") == [972, 480]


def test_a_very_long_strip_still_gets_its_report(cli):
    write_image("strip.png", np.zeros((2, 70_000), np.uint8))
    assert cli("match", "strip.png", "strip.png", "--report", "r.html").status == 0


def test_the_tilted_views_of_a_long_strip_stay_small():
    noise = np.random.default_rng(0).integers(0, 256, (2, 4, 1000), np.uint8)
    assert match(*(cv2.resize(each, (17_000, 24)) for each in noise)).homography is None


def test_a_real_change_of_viewpoint_is_found_within_four_pixels(cli, data):
    graf = data / "vision/sequences/graf"
    found = cli("match", graf / "img1.png", graf / "img3.png", "--json").json["homography"]
    assert protocol.corner_error(found, np.loadtxt(graf / "H1to3p"), (640, 800)) <= 4


def test_unrelated_photos_full_of_texture_have_no_homography(data):
    assert match(protocol.photo(data, 1), protocol.photo(data, 13)).homography is None


def test_a_shrunken_pictures_homography_is_in_its_own_pixels(monkeypatch):
    monkeypatch.setattr(matching, "WORKING_PIXELS", 200_000)
    result = match(poster(1), cv2.resize(poster(1), None, fx=3, fy=3))
    tripling = np.array([[3.0, 0, 1], [0, 3, 1], [0, 0, 1]])
    assert protocol.corner_error(result.homography, tripling, (360, 480)) < 0.7
    a, b = result.points[result.is_inlier].transpose(1, 0, 2)
    assert np.median(abs(3 * a + 1 - b)) < 0.5


def test_only_clear_mutual_neighbours_match_and_flat_rows_never():
    x, y, z, flat = np.eye(4, 3, dtype=np.float32)
    near_x = np.float32([0.96, 0, 0.28])
    i, j = neighbours.mutual_neighbours(
        np.array([flat, near_x, x, y]), np.array([y, y, flat, x, -z])
    )
    assert (i.tolist(), j.tolist()) == ([2], [3])


def test_many_keypoints_at_one_point_count_once():
    starts = np.array([[0, 0], [50, 0], [0, 1], [90, 90]])
    ends = np.array([[10, 10], [11, 10], [70, 70], [40, 40]])
    assert neighbours.distinct(starts, ends).tolist() == [True, False, False, True]


def test_a_fit_that_folds_its_inliers_or_rests_on_a_line_is_refused():
    points = np.random.default_rng(0).uniform(0, 100, (30, 2))
    horizon_at_200 = np.array([[1, 0, 0], [0, 1, 0], [-0.005, 0, 1]])
    assert geometry.objection(horizon_at_200, points, points) is None
    assert "folds" in geometry.objection(horizon_at_200, 3 * points, points)
    assert "mirrors" in geometry.objection(np.diag([-1, 1, 1]), points, points)
    assert "line" in geometry.objection(np.eye(3), points[:, [0, 0]], points)


def test_a_floor_matches_both_ways_with_its_horizon_in_view(tmp_path):
    plane = poster(1)
    outline = np.float32([[150, 260], [350, 260], [470, 410], [30, 410]])
    true = cv2.getPerspectiveTransform(np.float32(geometry.corners(plane.shape)), outline)
    floor = cv2.warpPerspective(plane, true, (500, 420), borderValue=128)
    assert np.ptp(np.sign(geometry.depths(np.linalg.inv(true), geometry.corners(floor.shape)))) == 2
    there, back = match(plane, floor), match(floor, plane)
    for found in (there.homography, np.linalg.inv(back.homography)):
        assert protocol.corner_error(found, true, plane.shape) < 2
    write_match_report(tmp_path / "r.html", back, floor, plane)


@pytest.mark.parametrize("seed", range(2))
def test_a_steep_plane_is_found_through_tilted_views(seed):
    plane = poster(1)
    slanted, true = protocol.changed(plane, np.random.default_rng(seed), tilt=80 / 60)
    assert match(plane, slanted, tilts=False).homography is None
    assert protocol.corner_error(match(plane, slanted).homography, true, plane.shape) <= 5


def test_twelve_bits_and_a_later_page_match_their_picture(cli):
    plane = poster(1)
    cv2.imwrite("deep.png", plane.astype(np.uint16) * 16)
    write_pages("two.tif", [Page(plane * 0), Page(plane)])
    found = cli("match", "deep.png", "two.tif", "--pages", 1, 2, "--json").json["homography"]
    assert protocol.corner_error(found, np.eye(3), plane.shape) < 1
