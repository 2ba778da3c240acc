from tests.core.samples import CRASH, GRU, LSTM, RESIZE, RESULTS, buckets_in
from tests.core.test_suggest import NEW, OLD
from tests.overview.runs import write_runs
from tests.support import failing, write_snapshot
from tests.tui.user import WIDE, opened
from triage import issue_map
from triage.issue_map import edits

ROUTE = '[[route]]\nop = "Resize"\nrepo = "llvm/torch-mlir"\nowners = ["grace", "gerty"]\n'


async def test_assigns_links_undoes_and_redoes(workspace):
    workspace.issue_map.write_text("# Ours.\nversion = 1\n")
    async with opened(workspace) as user:
        await user.press("/", ["gru"], "enter", "a", ["@ada"], "enter", "l", ["12"], "enter")
        await user.sees("'12' is not an issue")
        await user.press("ctrl+u", ["a/b#12"], "enter", "n", ["Soon."], "enter")
        await user.press("t", "ctrl+u", ["Gates"], "enter", "L", ["model"], "enter")
        await user.sees("model Gates ada #12")
        bucket = buckets_in(workspace)[GRU]
        assert (bucket.owners, str(bucket.issues[0]), bucket.note) == (("ada",), "a/b#12", "Soon.")
        await user.press(["zzzzzz"])
        await user.is_told("nothing to undo")
        assert workspace.issue_map.read_text() == "# Ours.\nversion = 1\n"
        await user.press("Z", "a", ["x"], "escape")
        assert buckets_in(workspace)[GRU].owners == ("ada",)


async def test_an_owner_is_suggested_and_logins_and_repositories_complete(workspace):
    workspace.issue_map.write_text(ROUTE)
    async with opened(workspace) as user:
        await user.press("a")
        await user.sees("Suggested: grace, gerty")
        await user.press("enter", "j", "a", ["ge"], "tab", "enter", "l", ["35"], "tab", "enter")
        buckets = buckets_in(workspace)
        assert (buckets[RESIZE].owners, buckets[LSTM].owners) == (("grace",), ("gerty",))
        assert list(map(str, buckets[LSTM].issues)) == ["llvm/torch-mlir#35"]


async def test_a_bulk_edit_says_how_many_it_touches_and_is_one_undo(workspace):
    async with opened(workspace) as user:
        await user.press("a", ["old"], "enter", "space", "space", "a")
        await user.sees("2 buckets, 8 failures", "It replaces old")
        await user.press(["ada"], "enter")
        owners = {name: bucket.owners for name, bucket in buckets_in(workspace).items()}
        assert owners == {RESIZE: ("ada",), LSTM: ("ada",), GRU: (), CRASH: ()}
        await user.press("z", "/", ["stage:compile"], "enter", "*", "M")
        await user.sees("3 buckets, 9 failures")
        assert not any(bucket.muted for bucket in buckets_in(workspace).values())
        await user.press("enter", "escape")
        assert user.rows == [CRASH]
        await user.press("z")
        assert [bucket.owners for bucket in buckets_in(workspace).values()] == [
            ("old",),
            (),
            (),
            (),
        ]
        assert len(user.rows) == 4


async def test_keys_typed_ahead_see_the_effect_of_those_before(workspace):
    async with opened(workspace) as user:
        await user.press("M", "M")
        assert [b.id for b in buckets_in(workspace).values() if b.muted] == [RESIZE, LSTM]


async def test_merge_and_split_show_what_moves_before_saving(workspace):
    async with opened(workspace) as user:
        await user.press("j", "m", ["gru"], "enter")
        await user.sees("2 failures move", "to failed to legalize onnx.GRU", "lstm_a, lstm_b")
        await user.press("escape")
        assert not workspace.issue_map.exists()
        await user.press("space", "G", "space", "m", "enter", "enter")
        assert buckets_in(workspace)[LSTM].cases == ("gru", "lstm_a", "lstm_b")
        await user.press("g", "j", "U", "enter")
        assert GRU in buckets_in(workspace)
        await user.press("g", "d", ["=cubic"], "enter")
        await user.sees("2 failures move", "(2 of 6)", "resize_cubic_a, resize_cubic_b")
        await user.press("y")
        assert buckets_in(workspace)[f"{RESIZE}-mode-cubic"].count == 2
        await user.press("g", "d", ["regex"], "enter", ["absent"], "enter")
        await user.is_told("nothing would move")


async def test_accepts_and_rejects_suggestions(workspace):
    results = [*RESULTS, failing("mask0", OLD), failing("mask1", NEW)]
    async with opened(workspace, results, WIDE) as user:
        await user.press("6", "/", ["mask"], "enter")
        await user.sees("nearest", "+ accept")
        merge, *others = user.rows
        await user.press("-")
        assert issue_map.load(workspace).rejected[0].into and user.rows == others
        await user.press("z")
        await user.until(lambda: user.rows[0] == merge)
        await user.press("g", "+")
        await user.sees("1 failure moves")
        await user.press("enter")
        assert ("mask0", "mask1") in [b.cases for b in buckets_in(workspace, results).values()]


async def test_edits_made_elsewhere_while_a_dialog_is_open_are_kept(workspace):
    async with opened(workspace) as user:
        await user.press("a", ["ada"])
        edits.set_owners(buckets_in(workspace)[RESIZE], ["grace"]).save(workspace)
        await user.press("enter", "n", ["Mine."])
        edits.set_note(buckets_in(workspace)[RESIZE], "Theirs.").save(workspace)
        await user.press("enter")
        bucket = buckets_in(workspace)[RESIZE]
        assert (bucket.owners, bucket.note) == (("grace", "ada"), "Mine.\nTheirs.")
        await user.press("n", ["!"], "enter")
        assert buckets_in(workspace)[RESIZE].note == "Mine.\nTheirs.!"


async def test_follows_the_map_on_disk_and_outlives_a_broken_one(workspace):
    write_snapshot(workspace, "night", RESULTS)
    async with opened(workspace, None) as user:
        await user.press("j")
        workspace.issue_map.write_text(f'[[bucket]]\nid = "{RESIZE}"\nmuted = true\n')
        await user.sees("1 muted")
        assert user.board.table.current.key == LSTM
        workspace.issue_map.write_text("[[bucket")
        await user.sees("Showing the last good map. issue_map.toml: not valid TOML")
        await user.press("a", ["ada"], "enter")
        assert workspace.issue_map.read_text() == "[[bucket"
        workspace.issue_map.unlink()
        await user.sees("4 buckets")
        assert "last good map" not in user.screen


async def test_the_inbox_is_emptied_from_the_keyboard(workspace, monkeypatch):
    monkeypatch.setenv("TRIAGE_USER", "grace")
    async with opened(workspace) as user:
        await user.press("2", "G", "P", ["high"], "enter")
        await user.sees("Inbox (4)", "▾ high priority 1 bucket", " age ")
        await user.press("g", "j", "a", ["me"], "enter", "j", "j", "a", ["grac"], "enter")
        await user.sees("did you mean 'grace'?")
        await user.press("enter", "/", ["owner:me"], "enter")
        await user.sees("1 of 4 buckets")
        await user.press("escape", "*", "W", ["soon"], "enter")
        await user.sees("can't mute until 'soon'")
        await user.press("ctrl+u", ["growth"], "enter")
        await user.sees("Nothing needs attention.")
    decided = issue_map.load(workspace).buckets
    assert sorted(login for bucket in decided for login in bucket.owners) == ["grac", "grace"]
    assert sorted(b.muted_until.grows_past["zoo/default"] for b in decided) == [1, 1, 2, 6]


async def test_an_outage_is_not_in_the_inbox(workspace):
    write_runs(workspace, "cpu", "E.....", "EDDDDD")
    async with opened(workspace, None) as user:
        await user.press("2")
        await user.sees("Inbox (1)", "without 5 of an outage")
        await user.press("4")
        await user.sees("0 owners · without 5 of an outage")
