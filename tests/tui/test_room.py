"""Panes give their room to what needs it."""

from tests.support import failing, legalize_error, passing, write_snapshot
from tests.tui.user import opened

LONG = "light_squeezenet_small_stack"


async def test_the_night_opens_after_a_rerun_with_long_names_whole(workspace):
    broken = [failing(case, legalize_error("Conv")) for case in (LONG, "other")]
    write_snapshot(workspace, "night", [*broken, passing("abs")])
    write_snapshot(workspace, "retry", [passing(LONG)], day=1, partial=True)
    async with opened(workspace, None) as user:
        await user.sees("night · IREE", "↻ 1 rerun", "rerun: passed in retry", "↻ passes")
        await user.sees("▌ light_squeezenet_ ", "▌ small_stack")
        await user.click("other")
        await user.sees("▌ other")


async def test_a_short_list_leaves_its_rows_to_the_error(workspace):
    async with opened(workspace, size=(120, 36)) as user:
        table = user.board.table
        assert table.room.height == table.length == 4 and user.board.detail.size.height > 20
        await user.press("/", ["lstm"], "enter")
        await user.settled()
        assert table.length == 1 and table.room.height == 4
        await user.press("F")
        await user.until(lambda: table.room.height > 25)
