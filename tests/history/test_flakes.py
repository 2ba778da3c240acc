import pytest

from tests.history.nights import changes, last_diff, write_night, write_nights
from triage.history.flakes import WINDOW
from triage.history.index import open_index


@pytest.mark.parametrize(
    ("story", "expected"),
    [
        (".D.D", "regressed"),  # Mended once, and broken again.
        (".D.D.D", "flaky"),
        (".D.D.", "flaky"),
        (".D.", "fixed"),
        (".D.D.E", "regressed"),  # A flaky case is no cover for another failure.
        (".DDD.DDD.D", "regressed"),
        (".D.D.DDD.", "fixed"),
        (".D.D.DD", None),
        (".D.D.DDD", "regressed"),
        (".D.D.DDDD", None),
        (".DDD", None),
        (".Ds D.D", "regressed"),  # Nights without a verdict end no spell.
        (".D.D" + "." * WINDOW + "D", "regressed"),
        ("EDEDED", "flaky"),
        ("EEEDEEEDE", "flaky"),
        (".D.DI", "moved"),
        (".D.D.DE", "regressed"),  # It broke while the flake made it look like a known failure.
        (".E.E.ED", "regressed"),
    ],
)
def test_flakes_seen_in_history(workspace, story, expected):
    write_nights(workspace, m=story)
    assert changes(last_diff(workspace)).get("m") == expected


@pytest.mark.parametrize(
    ("story", "expected"),
    [
        (".,", "flaky"),
        ("D,", "flaky"),
        (",.", None),
        (",D", "flaky"),
        (",.D", "flaky"),
        (",E", "regressed"),  # Chance does not cause a diagnostic.
        (",DD", None),
        (",DDD", "regressed"),
        (".d", "regressed"),  # Its attempts differed, but none passed.
        ("d.", "fixed"),
        ("Ed", "flaky"),
        ("dE", "moved"),
    ],
)
def test_flakes_seen_by_retries(workspace, story, expected):
    write_nights(workspace, m=story)
    assert changes(last_diff(workspace)).get("m") == expected


def test_outages_make_no_case_a_flake(workspace):
    write_nights(workspace, steady=0, m=".D.D.D", a=".D.D..", b=".D.D..")
    assert changes(last_diff(workspace)) == {"m": "regressed"}


def test_against_a_fixed_baseline_a_flake_that_stays_is_a_regression(workspace):
    nights = write_nights(workspace, m=".D.D.DDDD", known="DD.D.DDDD")
    index = open_index(workspace)
    found = [changes(index.diff(nights[0], night)) for night in nights[5:]]
    assert found == [{"m": "flaky"}] * 2 + [{"m": "regressed"}] * 2


def test_a_flag_that_breaks_a_case_is_not_put_down_to_its_history(workspace):
    nights = write_nights(workspace, m=".D.D.")
    flagged = write_night(workspace, 5, {"m": "D"}, config="flagged")
    assert changes(open_index(workspace).diff(nights[-1], flagged))["m"] == "regressed"
