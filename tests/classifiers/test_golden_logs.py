import json
import re
from pathlib import Path

import pytest
from msgspec.structs import replace

from classifiers import classify, current_id, witness
from classifiers.rules import rules
from tests.classifiers.golden import GOLDEN
from tests.support import failing, legalize_error

RELEASED = Path(__file__).with_name("released_ids.jsonl")


@pytest.mark.parametrize("name", GOLDEN)
def test_a_golden_log_has_its_signature(name):
    _, expected, result = GOLDEN[name]
    signature = classify(result)
    assert signature.title == expected["title"]
    assert signature.id == expected["id"]
    assert signature.layer == expected["layer"]
    assert signature.weak == (expected["weak"] == "yes")
    assert re.fullmatch(r"[a-z0-9][a-z0-9-]{0,47}", signature.id)
    assert current_id("an-older-id", witness(result)) == signature.id


def test_every_released_id_still_leads_to_its_failure():
    """Never edit `released_ids.jsonl`, only add to it: people's maps hold these ids."""
    for released in map(json.loads, RELEASED.read_text().splitlines()):
        now = classify(GOLDEN[released["log"]].result).id
        assert current_id(released["id"], released["witness"]) == now
        assert current_id(released["id"], None) == now, "add the old id to [renamed] in rules.toml"


def test_a_witness_is_one_short_line_without_folders():
    for golden in GOLDEN.values():
        text = witness(golden.result)
        assert "\n" not in text and len(text) < 1500, golden.name
    log = "/home/ada/models/" + legalize_error("Expand")
    assert "ada" not in witness(failing("a", log))


@pytest.mark.parametrize(
    "damaged", [None, "", "{", "[]", '{"v":2}', '{"v":1,"stage":"x"}', "\ud800"]
)
def test_an_id_without_a_usable_witness_stays_as_it_is(damaged):
    assert current_id("some-id", damaged) == "some-id"


def test_a_renamed_id_is_followed_without_a_witness(monkeypatch):
    monkeypatch.setitem(rules().renamed, "old-name", "new-name")
    assert current_id("old-name", None) == "new-name"


def test_one_id_has_one_title_kind_and_strength():
    seen = {}
    for golden in GOLDEN.values():
        signature = classify(golden.result)
        shared = (signature.title, signature.kind, signature.weak)
        assert seen.setdefault(signature.id, shared) == shared


def test_the_causal_line_is_found_in_the_evidence_as_stored():
    result = GOLDEN["stack-allocation-limit"].result
    dressed = "starting\r\n\r\n" + result.evidence.replace("\n", "\r\n")
    signature = classify(replace(result, evidence=dressed))
    assert signature.message in dressed.split("\n")[signature.line]


def test_families_are_well_formed():
    names = [family.name for family in rules().families]
    assert len(set(names)) == len(names)
    for family in rules().families:
        assert re.fullmatch(r"[a-z0-9-]+", family.name)
        known = {"op", *family.pattern.compiled.groupindex}
        assert set(re.findall(r"\{(\w+)\}", family.title)) <= known
