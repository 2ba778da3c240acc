import pytest

from runner.errors import InputError
from tests.history.nights import EXPAND, write_night, write_nights
from triage import issue_map
from triage.history.choosing import find_timeline
from triage.history.index import open_index
from triage.history.timeline_text import timeline_lines


def timeline(workspace, text):
    index = open_index(workspace)
    return find_timeline(index, text, index.snapshots)


def landmarks(found):
    points = (found.first_seen, found.last_good, found.first_bad, found.fixed_in)
    return (*(point and point.snapshot.id for point in points), found.flips)


@pytest.mark.parametrize(
    ("story", "expected"),
    [
        ("...", ("n0", "n2", None, None, 0)),
        ("EE", ("n0", None, "n0", None, 0)),
        (" ..ERE", ("n1", "n2", "n3", None, 1)),
        (".E.EE..", ("n0", "n2", "n3", "n5", 4)),
        (". sE", ("n0", "n0", "n3", None, 1)),
        (".cD", ("n0", "n0", "n2", None, 1)),
        (".Dc", ("n0", "n0", "n1", None, 1)),
        ("ss", ("n0", None, None, None, 0)),
    ],
)
def test_a_case(workspace, story, expected):
    write_nights(workspace, m=story)
    assert landmarks(timeline(workspace, "m")) == expected


@pytest.mark.parametrize(
    ("story", "expected"),
    [
        ("..EE", ("n2", "n1", "n2", None, 1)),
        ("DEE.", ("n1", "n0", "n1", "n3", 2)),
        (".EIE", ("n1", "n0", "n1", None, 1)),  # Hidden by an import failure, not fixed.
        (".EI", ("n1", "n0", "n1", None, 1)),
        ("  E", ("n2", None, "n2", None, 0)),
    ],
)
def test_a_bucket(workspace, story, expected):
    write_nights(workspace, m=story)
    assert landmarks(timeline(workspace, EXPAND)) == expected


def test_a_rerun_is_shown_but_moves_no_landmark(workspace):
    write_nights(workspace, m=".E")
    write_night(workspace, 2, {"m": "."}, partial=True)
    write_night(workspace, 3, {"other": "."}, partial=True)
    found = timeline(workspace, "m")
    assert [point.snapshot.id for point in found.points] == ["n0", "n1", "n2"]
    assert landmarks(found) == ("n0", "n0", "n1", None, 1)


def test_the_text_names_the_versions_and_folds_quiet_stretches(workspace):
    write_nights(workspace, m="...EE")
    lines = [" ".join(line.split()) for line in timeline_lines(timeline(workspace, "m"))]
    assert "last good n2 2026-01-03 iree-compiler 3.2.0" in lines
    assert "iree-compiler: 3.2.0 → 3.3.0" in lines
    assert lines[-2:] == [
        "n0 … n2 (3) iree-compiler 3.0.0 pass",
        f"n3 … n4 (2) iree-compiler 3.3.0 fail [compile] {EXPAND}",
    ]


def test_what_people_type(workspace):
    write_nights(workspace, **{"onnx/models/AlexNet": "E..", "x'; DROP TABLE runs;--": ".R."})
    write_night(workspace, 9, {"z": "."}, suite="other")
    assert timeline(workspace, "alexnet").name == "onnx/models/AlexNet"
    assert timeline(workspace, "x'; DROP TABLE runs;--").flips == 2
    bucket = timeline(workspace, "expand")
    assert timeline(workspace, bucket.name) == bucket
    with pytest.raises(InputError, match="fits 2 buckets"):
        timeline(workspace, "legalize")
    with pytest.raises(InputError, match="did you mean 'onnx/models/AlexNet'"):
        timeline(workspace, "onnx/models/AlxNet")


def test_a_merged_bucket_answers_to_its_former_id(workspace):
    write_nights(workspace, a="E.", b=".R")
    expand, resize = (timeline(workspace, op).name for op in ("expand", "resize"))
    workspace.issue_map.write_text(
        f'[[bucket]]\nid = "{expand}"\nmerged_into = "{resize}"\n[[bucket]]\nid = "{resize}"\n'
    )
    found = timeline(workspace, expand)
    assert found.name == issue_map.load(workspace).resolve(expand) == resize
    assert [point.count for point in found.points] == [1, 1]


def test_failing_since(workspace):
    latest = write_nights(workspace, a="EEEE", b="E.EE", c="ERRE", d=".E E", e="EEE.")[-1]
    index = open_index(workspace)
    since = {case: snapshot.id for case, snapshot in index.failing_since(latest).items()}
    assert since == {"a": "n0", "b": "n2", "c": "n3", "d": "n1"}
    assert list(index.failing_since(latest, ["b", "e", "unknown"])) == ["b"]
