"""The times of imported logs."""

import time
from datetime import UTC, datetime

import pytest

from tropism import Minimize, Real
from tropism.core.errors import InputError, InputWarning
from tropism.tuning.problem.space import Space
from tropism.tuning.reporting.logs import read_logs

SPACE = Space({"x": Real(0, 9)}, None, {"m": Minimize()})
ELEVEN = datetime(2025, 3, 14, 11, tzinfo=UTC).timestamp()


@pytest.fixture
def read(tmp_path):
    def call(header, *rows):
        lines = [f"{header},x,m", *(f"{row},1,2" for row in rows)]
        (tmp_path / "log.csv").write_text("\n".join(lines))
        return read_logs(tmp_path / "log.csv", SPACE)

    return call


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Date,Time", "2025-03-14,11:00:00"),
        ("Time,Day", "11:00 AM,14.03.2025"),
        ("date,time", "20250314,12:00 CET"),
        ("date,time", "45730,0.4583333333"),
        ("date,time", "2025-03-14,2025-03-14 11:00"),
        ("ts", "2025-03-14T11:00:00Z"),
        ("created_at", "2025-03-14T12:00:00+01:00"),
        ("@timestamp", "2025-03-14T11:00:00.000Z"),
        ("whenever", "14 March 2025 11:00"),
        ("time", "2025-03-14 03:00:00 PST"),
        ("time", "2025-03-14 4:00 AM PDT"),
        ("time", "2025-03-14 11:00 AM"),
        ("time", "Fri Mar 14 07:00:00 EDT 2025"),
        ("time", "2025-03-14 16:30:00 GMT+5:30"),
        ("time", "2025-03-14 19:00:00 +0800 CST"),
        ("time", "[14/Mar/2025:13:00:00 +0200]"),
        ("time", "3/14/25 11:00"),
        ("time", "20250314110000"),
        ("time", "1741950000"),
        ("timestamp_ms", "1741950000000"),
        ("Time (ns)", "1741950000000000000"),
        ("time", "45730.4583333333"),
    ],
)
def test_every_spelling_of_a_moment_is_the_same_row(read, header, row):
    records = read(header, row)
    assert [record.time for record in records.values()] == [ELEVEN]
    assert records == read("time", "2025-03-14 11:00:00")


def test_day_numbers_are_the_same_moments_in_every_zone(read, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        days = read("time", "45730.4583333333", "45730.4722222222")
    time.tzset()
    assert days == read("time", "2025-03-14 11:00", "2025-03-14 11:20")


@pytest.mark.parametrize(
    ("header", "row", "cause"),
    [
        ("time", "09:00:00", "a date too"),
        ("time", "Mar 14 09:00:00", "its year"),
        ("time", "14 Mar 09:00:00", "its year"),
        ("time", "March 2025", "its year"),
        ("time", "2025-03-14 09:00 IST", "offset such as"),
        ("time", "2099-01-01", "in the past"),
        ("began,ended", "2025-03-14,2025-03-15", "both hold times"),
    ],
)
def test_a_time_that_would_have_to_be_guessed_is_refused(read, header, row, cause):
    with pytest.raises(InputError, match=cause):
        read(header, row)


def test_a_log_without_times_is_said_to_count_as_new(read):
    with pytest.warns(InputWarning, match="measured now"):
        read("host", "web-1")
