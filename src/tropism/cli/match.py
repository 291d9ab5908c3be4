"""`tropism match`."""

from pathlib import Path

from tropism.cli.conventions import Json, Report, print_facts, print_json, print_table


def match(
    a: Path,
    b: Path,
    /,
    *,
    method: str = "accurate",
    tilts: bool = True,
    pages: tuple[int, int] | None = None,
    report: Report = None,
    json: Json = False,
) -> None:
    """Find the homography between two pictures, or say that there is none. Both exit 0.

    Parameters
    ----------
    a
        The picture to map from.
    b
        The picture to map to.
    method
        The descriptor: accurate, fast or rsd-hog.
    tilts
        Try tilted views if the pictures do not match as they are.
    pages
        The page or frame of each picture, from 1.
    """
    from tropism.vision import descriptor
    from tropism.vision.images import read_image

    page_a, page_b = pages or (None, None)
    first, second = read_image(a, "L", page=page_a), read_image(b, "L", page=page_b)
    result = descriptor.match(first, second, method, tilts=tilts)
    if report:
        descriptor.write_match_report(report, result, first, second, (str(a), str(b)))
    if json:
        print_json(result)
        return
    facts = {"Keypoints": result.keypoints, "Matches": result.matches, "Inliers": result.inliers}
    if result.homography is None:
        print_facts(facts | {"Homography": f"none: {result.reason}"})
    else:
        print_facts(facts)
        rows = [[f"{value: .8g}" for value in row] for row in result.homography]
        print_table(["", "", ""], rows, "Homography")
