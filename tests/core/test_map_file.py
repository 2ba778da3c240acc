import codecs
import json
import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

import classifiers
from runner.errors import InputError, TriageError
from tests.support import failing, legalize_error
from triage import issue_map
from triage.github.map_edits import add_tracker
from triage.issue_map import Decisions, Edit, IssueRef, edits
from triage.issue_map.draft import Draft, to_toml
from triage.issue_map.github_schema import Tracker

MAP = '''\
# Our map. Café rules.
version = 1

[[bucket]]
id = "one"   # the first
owners = [
    "ada",  # on leave
]
[bucket.match]
op = "Abs"

# Where issues go.
[[route]]
repo = "acme/compiler"

# About two.
[[bucket]]
id = "two"
note = """
[[bucket]]
# not a comment"""

# Settings.
[sync]
auto_close = true
'''
ONE, TWO, NEW = Decisions("one"), Decisions("two"), Decisions("new", "A title")
REF = IssueRef("acme/compiler", 7)


@pytest.fixture
def path(workspace):
    workspace.issue_map.write_text(MAP)
    return workspace.issue_map


def test_edits_touch_only_their_own_lines(workspace, path):
    edits.set_owners(ONE, ["ada", "@grace"]).save(workspace)
    edits.set_issues(TWO, [REF]).save(workspace)
    edits.set_owners(NEW, ["lin"]).save(workspace)
    added = '\nissues = ["acme/compiler#7"]\n\n[[bucket]]\nid = "new"\ntitle = "A title"\n'
    assert path.read_text() == MAP.replace("on leave\n", 'on leave\n    "grace",\n').replace(
        'comment"""\n', f'comment"""{added}owners = ["lin"]\n'
    )


def test_a_new_table_keeps_those_that_stand_apart_in_their_order(workspace, path):
    add_tracker(Tracker("acme/compiler#1")).save(workspace)
    assert path.read_text() == MAP + '\n[[tracker]]\nissue = "acme/compiler#1"\n'


@pytest.mark.parametrize(
    ("mark", "encoding", "end"),
    [
        (codecs.BOM_UTF8, "utf-8", "\r\n"),
        (codecs.BOM_UTF16_BE, "utf-16-be", "\r\n"),
        (codecs.BOM_UTF16_LE, "utf-16-le", "\r\n"),
        (codecs.BOM_UTF32_BE, "utf-32-be", "\n"),
        (b"", "cp1252", "\n"),
        (b"", "utf-8", "\r"),
    ],
)
def test_the_file_keeps_its_encoding_mark_and_line_ends(workspace, path, mark, encoding, end):
    def saved(text):
        return mark + text.replace("\n", end).encode(encoding)

    path.write_bytes(saved(MAP))
    edits.set_owners(TWO, ["lin"]).save(workspace)
    assert path.read_bytes() == saved(MAP.replace('comment"""\n', 'comment"""\nowners = ["lin"]\n'))
    issue_map.undo(workspace)
    assert path.read_bytes() == saved(MAP)


@pytest.mark.parametrize("start", [MAP.encode(), MAP.encode("utf-8-sig"), MAP.encode("cp1252")])
def test_bytes_that_are_not_text_outlast_an_edit(workspace, path, start):
    data = start + b"# \x81 and \xff\n# cut: \xe2\x80\n"
    path.write_bytes(data)
    edits.set_owners(TWO, ["lin"]).save(workspace)
    assert path.read_bytes() == data.replace(b'comment"""\n', b'comment"""\nowners = ["lin"]\n')
    issue_map.undo(workspace)
    assert path.read_bytes() == data


def test_mixed_line_ends_stay_as_they_are(workspace, path):
    path.write_bytes(b'version = 1\n[[bucket]]\r\nid = "two"\r\n')
    edits.set_owners(TWO, ["lin"]).save(workspace)
    assert path.read_bytes() == b'version = 1\n[[bucket]]\r\nid = "two"\r\nowners = ["lin"]\r\n'


@pytest.mark.parametrize(
    "text",
    [
        '[[Bucket]]\nID = "two"\nOwners = "@ada"',
        '[bucket]\nid = "two"\nowners = "ada"\n',
        '  [[ "bucket" ]] # ours\n  id = " two "\n  owners = ["https://github.com/ada/", "ADA"]\n',
    ],
)
def test_a_map_typed_loosely_is_read_and_edited(workspace, text):
    workspace.issue_map.write_text(text)
    edits.set_owners(TWO, ["grace, lin"], "add").save(workspace)
    edits.set_owners(NEW, ["lin"]).save(workspace)
    owners = {bucket.id: bucket.owners for bucket in issue_map.load(workspace).buckets}
    assert owners == {"two": ("ada", "grace", "lin"), "new": ("lin",)}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("owners = [", "not valid TOML"),
        ('onwers = ["ada"]', r":3: unknown key 'onwers'; did you mean 'owners'"),
        ('owners = ["a, b!"]', "bucket 'x': 'b!' is not a GitHub login"),
        ('owners = ["Ada Lovelace"]', "'Ada Lovelace' is not a GitHub login"),
        ('issues = ["12"]', "bucket 'x': '12' is not an issue"),
        ('layer = "torch"', "did you mean 'torch-mlir'"),
        ('match = { stage = "compil" }', "did you mean 'compile'"),
        ("match = { regex = '(' }", r"regex '\(' is not valid"),
        ("muted =\u00a0true", "retype the no-break space"),
        ("note = \u201chi\u201d", "retype the left double quotation mark"),
        ("match = {}", "no condition"),
        ('merged_into = "y"', "which has no"),
        ('merged_into = "x"', "loop"),
        ('split_from = "y"', "needs a `match`"),
        ('[[bucket]]\nid = "x"', "is there twice"),
        ("<<<<<<< HEAD\nmuted = true\n=======\n>>>>>>> theirs", ":3: a git merge conflict"),
    ],
)
def test_a_broken_map_is_named_and_left_alone(workspace, body, message):
    text = f'[[bucket]]\nid = "x"\n{body}\n'
    workspace.issue_map.write_text(text)
    with pytest.raises(InputError, match=rf"issue_map\.toml.*{message}"):
        edits.set_owners(NEW, ["ada"]).save(workspace)
    assert workspace.issue_map.read_text() == text


def test_an_edit_that_changes_nothing_writes_nothing(workspace):
    assert not edits.set_owners(NEW, []).save(workspace)
    assert not workspace.issue_map.exists()


def test_writers_at_the_same_time_lose_nothing(workspace):
    names = [f"b{number}" for number in range(8)]
    with ThreadPoolExecutor(8) as pool:
        list(
            pool.map(lambda name: edits.set_owners(Decisions(name), [name]).save(workspace), names)
        )
    assert sorted(bucket.owners[0] for bucket in issue_map.load(workspace).buckets) == names


def test_an_editor_that_saves_during_an_edit_wins(workspace, path):
    def change(draft, _):
        draft.append("bucket", {"id": "late"})
        path.write_text("# saved just now\n")

    with pytest.raises(TriageError, match="changed just now"):
        Edit("race", change).save(workspace)
    assert path.read_text() == "# saved just now\n"


def test_undo_and_redo_restore_each_state_to_the_byte(workspace, path):
    states = [path.read_text()]
    for edit in (
        edits.set_owners(ONE, []),
        edits.merge(NEW, [ONE, TWO]),
        edits.set_issues(NEW, [REF], managed=True),
        edits.set_note(NEW, "only this"),
    ):
        assert edit.save(workspace)
        states.append(path.read_text())
    for state in reversed(states[:-1]):
        issue_map.undo(workspace)
        assert path.read_text() == state
    with pytest.raises(TriageError, match="nothing to undo"):
        issue_map.undo(workspace)
    for state in states[1:]:
        issue_map.redo(workspace)
        assert path.read_text() == state


def test_undo_keeps_what_was_edited_by_hand_since(workspace, path):
    edits.set_owners(NEW, ["lin"]).save(workspace)
    edits.set_issues(TWO, [REF]).save(workspace)
    path.write_text(path.read_text().replace("Our map", "The map").replace('"ada"', '"bo"'))
    issue_map.undo(workspace)
    issue_map.undo(workspace)
    assert path.read_text() == MAP.replace("Our map", "The map").replace('"ada"', '"bo"')


def test_undo_keeps_an_entry_that_someone_added_to(workspace, path):
    edits.set_owners(NEW, ["lin"]).save(workspace)
    path.write_text(path.read_text().replace('["lin"]\n', '["lin"]\nnote = "mine"\n'))
    issue_map.undo(workspace)
    kept = issue_map.load(workspace).decisions("new")
    assert (kept.owners, kept.note) == ((), "mine")


def test_undo_refuses_to_overwrite_a_hand_edit_and_can_pass_over_it(workspace, path):
    edits.set_issues(TWO, [REF]).save(workspace)
    edits.set_owners(TWO, ["lin"]).save(workspace)
    path.write_text(edited := path.read_text().replace('"lin"', '"bo"'))
    with pytest.raises(TriageError, match="`owners` of bucket 'two' was changed"):
        issue_map.undo(workspace)
    assert path.read_text() == edited
    issue_map.undo(workspace, skip=True)
    issue_map.undo(workspace)
    kept = issue_map.load(workspace).decisions("two")
    assert (kept.owners, kept.issues) == (("bo",), ())


def test_removing_an_owner_or_link_reaches_the_entries_that_were_merged(workspace, path):
    edits.set_issues(ONE, [REF], managed=True).save(workspace)
    edits.merge(TWO, [ONE]).save(workspace)
    merged = issue_map.load(workspace).decisions("one")
    assert (merged.id, merged.owners, merged.managed) == ("two", ("ada",), REF)
    edits.set_issues(TWO, [IssueRef("ACME/compiler", 7)], "remove").save(workspace)
    edits.set_owners(TWO, ["ADA"], "remove").save(workspace)
    (bucket,) = issue_map.load(workspace).buckets
    assert (bucket.owners, bucket.issues, bucket.managed) == ((), (), None)


TEXT = st.text(st.sampled_from("ab \n\t\"'\\#[]{}=é\x1b\x7f\u2028"), max_size=20)


@given(TEXT, TEXT)
def test_any_text_is_stored_exactly_and_disturbs_no_other_table(first, second):
    draft = Draft(f"[[bucket]]\nid = {to_toml(first)}\nwitness = {to_toml(second)}\n" + "[sync]\n")
    draft.tables("bucket")[0].set("note", second)
    draft.tables("bucket")[0].set("note", first)
    assert str(Draft(str(draft))) == str(draft)
    entry = {"id": first, "witness": second, "note": first}
    assert tomllib.loads(str(draft)) == {"bucket": [entry], "sync": {}}


def test_kept_answers_about_witnesses_hold_only_for_their_witness_and_version(workspace):
    def write(result):
        witness = json.dumps(classifiers.witness(result))
        workspace.issue_map.write_text(
            f'version = 1\n[[bucket]]\nid = "old"\nwitness = {witness}\n'
        )
        return classifiers.classify(result).id

    store = workspace.ensure_state() / "lineages"
    for op in ("Expand", "Resize"):
        now = write(failing("a", legalize_error(op)))
        assert [issue_map.load(workspace).follow("old") for _ in "12"] == [now, now]
    kept = store.read_bytes()
    assert now.encode() in kept
    other = kept.replace(now.encode(), b"x" * len(now))
    for spoiled in (other.replace(classifiers.VERSION.encode(), b"0" * 12), kept[:20]):
        store.write_bytes(spoiled)
        assert issue_map.load(workspace).follow("old") == now
