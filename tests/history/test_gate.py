import pytest

from runner.errors import InputError
from tests.history.nights import last_diff, write_night, write_nights
from triage.history.choosing import find_baseline
from triage.history.gate import judge
from triage.history.index import open_index


@pytest.mark.parametrize("story", [".E", "DE", "EI", ". ", "E ", ".s", ".c", "Dc", ".D.D.DDD"])
def test_what_blocks(workspace, story):
    write_nights(workspace, m=story)
    assert [change.case for change in judge(last_diff(workspace)).blocking] == ["m"]


@pytest.mark.parametrize("story", ["E.", "ED", "ER", " E", "Es", "s ", ".,", ".D.D.D"])
def test_what_is_only_reported(workspace, story):
    write_nights(workspace, m=story)
    verdict = judge(last_diff(workspace))
    assert verdict.passed
    assert [change.case for change in verdict.allowed] == ["m"]


@pytest.mark.parametrize(
    ("letters", "finished", "passed"),
    [
        ({"a": "."}, True, True),
        ({"a": "E"}, True, False),
        ({"a": "."}, False, False),
        ({}, True, False),
    ],
)
def test_allowing_missing_cases_excuses_nothing_else(workspace, letters, finished, passed):
    write_night(workspace, 0, {"a": ".", "b": "."})
    write_night(workspace, 1, letters, partial=True, finished=finished)
    assert not judge(last_diff(workspace)).passed
    assert judge(last_diff(workspace), allow_missing=True).passed is passed


def test_previous_looks_past_outages_and_reruns(workspace):
    nights = write_nights(workspace, steady=0, a="..D.", b="..DE")
    write_night(workspace, 2, {"a": "."}, name="rerun", partial=True)
    index = open_index(workspace)
    assert find_baseline(workspace, index, "previous", nights[3]) == nights[1]
    assert find_baseline(workspace, index, "previous", nights[0]) is None


def test_an_empty_baseline_is_refused(workspace):
    _, new = write_nights(workspace, steady=0, a=" E")
    with pytest.raises(InputError, match="no results"):
        find_baseline(workspace, open_index(workspace), "n0", new)
