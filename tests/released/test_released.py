"""A program written against a release keeps working: things may come, and none may go."""

import tomllib
from pathlib import Path

import pytest

from tests.github_sync.conftest import hub, proxy, running_emulator  # noqa: F401
from tests.released import declared, printed

RELEASES = {
    file.stem: tomllib.loads(file.read_text()) for file in Path(__file__).parent.glob("*.toml")
}


def breaks(then, now):
    """What a program that knew `then` would trip over. A requirement may go, and may not come."""
    for subject, facts in then.items():
        if subject not in now:
            yield f"{subject}: gone"
            continue
        for fact in sorted(set(facts) ^ set(now[subject])):
            if fact.startswith("requires "):
                if fact not in facts:
                    yield f"{subject}: now {fact}"
            elif fact in facts:
                yield f"{subject}: lost {fact}"


def assert_kept(part, now):
    recorded = {release: parts[part] for release, parts in RELEASES.items() if part in parts}
    assert recorded
    found = [f"{one} (since {r})" for r, then in recorded.items() for one in breaks(then, now)]
    assert not found, "\n".join(found)


def test_commands_keep_their_options_and_arguments():
    assert_kept("commands", declared.commands())


def test_python_names_keep_their_parameters_and_fields():
    assert_kept("python_names", declared.python_names())


@pytest.mark.parametrize(
    "scenario", [printed.stored_run, printed.nights, printed.whole_night, printed.experiments]
)
def test_json_keeps_its_keys(scenario, workspace):
    assert_kept(scenario.__name__, scenario(workspace.root))


def test_plans_for_github_keep_their_keys(workspace, hub):  # noqa: F811
    assert_kept("github", printed.github(workspace.root, hub))


def test_every_command_that_prints_json_is_run_in_each_record():
    for parts in RELEASES.values():
        offered = {name for name, usage in parts["commands"].items() if "--json" in usage}
        lines = (line for part in parts.values() for line in part if "--json" in line)
        assert offered == {" ".join(line.split()[:2]) for line in lines}


@pytest.mark.parametrize(
    ("now", "found"),
    [
        ({"run": ["-j VALUE", "--new"], "new": ["requires argument 1"]}, []),
        ({"run": ["-j", "requires argument 1"]}, ["run: lost -j VALUE"]),
        ({"run": ["-j VALUE", "requires -j"]}, ["run: now requires -j"]),
        ({"walk": ["-j VALUE", "requires argument 1"]}, ["run: gone"]),
    ],
)
def test_only_losses_and_new_requirements_are_breaks(now, found):
    assert list(breaks({"run": ["-j VALUE", "requires argument 1"]}, now)) == found


def test_a_nested_key_is_missed_even_where_its_name_lives_on():
    then = printed.key_paths([{"id": 1, "old": {"id": 2}, "facets": {"mode": "cubic"}}])
    now = printed.key_paths([{"id": 1, "old": {}, "facets": {}}])
    assert list(breaks({"diff": list(then)}, {"diff": list(now)})) == ["diff: lost .[].old.id"]
