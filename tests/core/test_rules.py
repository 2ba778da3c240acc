import pytest
from hypothesis import given
from hypothesis import strategies as st

import classifiers
from runner.errors import InputError
from tests.core.samples import CRASH, GRU, LSTM, RESIZE, RESULTS, members
from tests.support import failing
from triage import issue_map
from triage.buckets import Failure, Learned, classify_all, find_bucket, group, regroup
from triage.buckets.board import Board
from triage.buckets.facets import compare_facets
from triage.buckets.rule_report import report_rules
from triage.issue_map import IssueMap, rules
from triage.issue_map.draft import to_toml

CUBIC = ["resize_cubic_a", "resize_cubic_b"]


def entry(name, match="", **keys):
    lines = [f'id = "{name}"', *(f"{key} = {to_toml(value)}" for key, value in keys.items())]
    return "\n".join(["[[bucket]]", *lines, f"match = {match}" if match else "", ""])


def test_by_default_a_bucket_is_a_signature_and_the_largest_is_first():
    sizes = [(name, len(cases)) for name, cases in members().items()]
    assert sizes[:2] == [(RESIZE, 6), (LSTM, 2)]
    assert dict(sizes[2:]) == {GRU: 1, CRASH: 1}


@pytest.mark.parametrize(
    ("match", "cases"),
    [
        ('{ op = "onnx.Resize", attrs.mode = "cubic" }', CUBIC),
        ('{ OP = "resize", facets.attrs.mode = "Cubic" }', CUBIC),
        ('{ facets = { mode = ["cubic", "nearest"] } }', [*CUBIC, "resize_nearest"]),
        ('{ facets = { "attrs.mode" = "cu*" } }', CUBIC),
        ("""{ regex = 'mode = "c\\w+"' }""", CUBIC),
        ('{ stage = "Run" }', ["resnet[fp16]"]),
        ('{ cases = ["resnet[fp16]", "lstm_?"] }', ["lstm_a", "lstm_b", "resnet[fp16]"]),
        (f'{{ signatures = ["{GRU}", "{LSTM}"] }}', ["gru", "lstm_a", "lstm_b"]),
        ('[{ op = "GRU" }, { cases = "*_cubic_a" }]', ["gru", "resize_cubic_a"]),
        ('{ op = "GRU", stage = "run" }', None),
        ('{ cases = "lstm" }', None),
    ],
)
def test_a_rule_takes_what_it_matches(match, cases):
    assert members(entry("mine", match)).get("mine") == cases


def test_the_first_rule_wins_but_a_list_of_signatures_comes_last():
    text = entry("all", f'{{ signatures = "{RESIZE}" }}')
    text += entry("first", '{ cases = "*_a" }') + entry("second", '{ attrs.mode = "cubic" }')
    found = members(text)
    assert found["first"] == ["lstm_a", "resize_cubic_a", "resize_linear_a"]
    assert found["second"] == ["resize_cubic_b"]
    assert len(found["all"]) == 3


def test_a_split_wins_over_its_parent_and_takes_from_nobody_else():
    text = entry("parent", '{ op = "Resize" }', owners=["ada"])
    found = members(text + entry("child", '{ cases = "*_a" }', split_from="parent"))
    assert found["child"] == ["resize_cubic_a", "resize_linear_a"]
    assert found[LSTM] == ["lstm_a", "lstm_b"]


NAMES = [RESIZE, LSTM, GRU, "a", "b"]
MATCHES = ["", '{ cases = "*_a" }', '{ attrs.mode = "cubic" }', '{ stage = "compile" }']


@given(st.lists(st.tuples(*[st.sampled_from(s) for s in (MATCHES, NAMES, range(3))]), min_size=5))
def test_every_failure_is_in_one_bucket_however_merges_and_splits_are_tangled(choices):
    text = ""
    for name, (match, other, kind) in zip(NAMES, choices, strict=False):
        keys = [{}, {"merged_into": other}, {"split_from": other} if match else {}][kind]
        text += entry(name, match, **(keys if other != name else {}))
    try:
        found = members(text)
    except InputError as error:
        assert "merges form a loop" in str(error)
        return
    failed = sorted(result.case for result in RESULTS if result.status == "fail")
    assert sorted(case for cases in found.values() for case in cases) == failed
    assert not found.keys() & issue_map.parse(text).merged_into.keys()


def test_reports_rules_that_overlap_match_nothing_or_empty_an_owned_bucket(night):
    text = entry("first", '{ cases = ["*cubic_a", "gru"] }') + entry(GRU, owners=["ada"])
    text += entry("second", '{ op = "Resize" }') + entry("idle", '{ op = "Conv" }')
    text += entry("child", '{ attrs.mode = "linear" }', split_from="second")
    problems = {r.bucket: r.problem for r in report_rules(Board.of(night, issue_map.parse(text)))}
    assert problems == {
        "first": "",
        "second": "overlaps first (1 case), which wins",
        "idle": "matches nothing",
        "child": "",
        GRU: "overlaps first (1 case), which wins",
    }


def test_a_catastrophic_regex_is_stopped_and_named(monkeypatch):
    monkeypatch.setattr(rules, "SEARCH_SECONDS", 0.05)
    with pytest.raises(InputError, match=r"bucket 'slow': regex '\(a\|aa\)\+\$' timed out"):
        members(entry("slow", "{ regex = '(a|aa)+$' }"), [failing("x", "a" * 80 + "!")])


def test_a_regex_too_large_to_compile_is_refused():
    with pytest.raises(InputError, match="repeats too many times"):
        members(entry("huge", "{ regex = '((a{1000}){1000}){1000}' }"))


def test_owners_and_splits_follow_a_signature_that_was_renamed():
    text = entry("old-id", owners=["ada"], witness=classifiers.witness(RESULTS[0]))
    text += entry("cubic", '{ attrs.mode = "cubic" }', split_from="old-id")
    buckets = group(RESULTS, issue_map.parse(text))
    followed = find_bucket(buckets, "old-id")
    assert (followed.owners, followed.count) == (("ada",), 4)
    assert list(find_bucket(buckets, "cubic").cases) == CUBIC
    assert issue_map.parse(text).resolve(RESIZE) == "old-id"


def test_two_signatures_that_became_one_keep_both_owners_and_issues():
    text = entry("old", owners=["ada"], issues=["a/b#1"], witness=classifiers.witness(RESULTS[0]))
    bucket = group(RESULTS, issue_map.parse(text + entry(RESIZE, owners=["grace"])))[0]
    assert (bucket.id, bucket.count, bucket.owners) == (RESIZE, 6, ("grace", "ada"))
    assert list(map(str, bucket.issues)) == ["a/b#1"]


def test_a_rule_follows_the_signatures_it_lists():
    witnesses = {"old-gru": classifiers.witness(RESULTS[8])}
    assert members(entry("rnn", '{ signatures = "old-gru" }', witnesses=witnesses))["rnn"] == [
        "gru"
    ]


def test_what_is_learned_later_is_a_facet_and_a_layer_but_not_a_signature():
    *failures, crash = classify_all(RESULTS)
    failures.append(Failure(crash.result, crash.signature, Learned({"op": "onnx.Pad"}, "model")))
    bucket = find_bucket(regroup(failures, IssueMap()), CRASH)
    assert (bucket.op, bucket.layer, bucket.weak) == ("onnx.Pad", "model", True)
    ruled = regroup(failures, issue_map.parse(entry("pad", '{ op = "Pad" }')))
    assert find_bucket(ruled, "pad").cases == ("resnet[fp16]",)


def test_a_bucket_reports_its_commonest_stage_and_flags_a_mix():
    buckets = group(RESULTS, issue_map.parse(entry("mix", '{ cases = ["lstm*", "resnet*"] }')))
    bucket = find_bucket(buckets, "mix")
    assert (bucket.stage, bucket.mixed, buckets[0].mixed) == ("compile", True, False)


def test_says_what_failures_share_and_what_separates_them():
    failures = classify_all(RESULTS[:6])
    assert (
        compare_facets(failures).describe_values("attrs.mode") == "linear ×3, cubic ×2, nearest ×1"
    )
    shared = compare_facets(failures[2:5]).describe_shared()
    assert shared.startswith("all 3 have op=onnx.Resize") and "mode=linear" in shared


def test_finds_a_bucket_as_people_name_it():
    buckets = group(RESULTS, IssueMap())
    for typed in (RESIZE, RESIZE.upper(), RESIZE[:-3], RESIZE[-6:], "onnx.Resize", "resize"):
        assert find_bucket(buckets, typed).id == RESIZE
    with pytest.raises(InputError, match="fits 3 buckets"):
        find_bucket(buckets, "failed to legalize")
    # Half a word might be another op: `Conv` is not `ConvTranspose`.
    for typed in ("onnx.Res", ""):
        with pytest.raises(InputError, match="no bucket"):
            find_bucket(buckets, typed)


@pytest.mark.parametrize("typed", ["legalize onnx.LSTM", "legalize lstm", "onnx.LSTM"])
def test_words_of_a_title_find_a_bucket_with_or_without_the_dialect(typed):
    assert find_bucket(group(RESULTS, issue_map.parse("")), typed).id == LSTM


def test_a_retitled_or_merged_bucket_is_still_found_by_its_errors():
    text = entry(LSTM, title="Recurrent") + entry(GRU, merged_into=LSTM)
    buckets = group(RESULTS, issue_map.parse(text))
    assert find_bucket(buckets, "onnx.GRU").id == find_bucket(buckets, "lstm").id == LSTM


def test_one_known_layer_outweighs_many_that_are_unknown():
    wrong = classify_all([failing(name, "outputs differ", "compare") for name in "abc"])
    assert [bucket.layer for bucket in regroup(wrong, IssueMap())] == ["unknown"]
    wrong[2] = Failure(wrong[2].result, wrong[2].signature, Learned({}, "torch-mlir"))
    assert [(b.layer, b.mixed) for b in regroup(wrong, IssueMap())] == [("torch-mlir", True)]
