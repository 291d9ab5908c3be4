"""Fixtures for every test: public data, the command line, programs on PATH and a browser."""

import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tropism.cli.app import run

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("TROPISM_FAIL_ON_SKIP"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    if "TROPISM_DATA" not in os.environ:
        pytest.skip("TROPISM_DATA does not name the folder of public data")
    return Path(os.environ["TROPISM_DATA"]).resolve()


@pytest.fixture(scope="session")
def program():
    """`program("redis-server")` is its path; the test is skipped without it."""
    return lambda name: shutil.which(name) or pytest.skip(f"{name} is not on PATH")


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """`cli("pack", path, "--json")` runs a command line in this process, in `tmp_path`."""
    monkeypatch.chdir(tmp_path)

    def call(*words):
        capsys.readouterr()
        status = run([str(word) for word in words])
        return Outcome(status, *capsys.readouterr())

    return call


@pytest.fixture(scope="module")
def browser(program):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def open_page(browser):
    """`open_page(path or URL)` is a Playwright page. A script error or a dialog fails the test."""
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))

    def visit(target):
        page.goto(target.resolve().as_uri() if isinstance(target, Path) else target)
        return page

    yield visit
    page.close()
    assert not faults
