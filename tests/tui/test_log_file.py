import io
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from triage.tui import log_file
from triage.tui.log_file import LogFile


def in_memory(data):
    return LogFile("log", lambda: io.BytesIO(data))


@given(st.lists(st.integers(0, 30), max_size=12))
def test_lines_are_bounded_lose_nothing_and_are_the_same_backwards(lengths):
    data = b"\n".join(b"x" * length for length in lengths)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(log_file, "BLOCK", 4)
        log, start, read = in_memory(data), 0, ""
        while start < log.size:
            text, following = log.line(start)
            assert len(text) <= 8
            assert {log.start_of(offset) for offset in range(start, following)} == {start}
            start, read = following, read + text
    assert len(read) == sum(lengths)


def test_finds_text_that_straddles_two_reads():
    assert in_memory(b"." * (2**20 - 3) + b"error").find_any(["error"]) == 2**20 - 3
    assert in_memory(b"fine").find_any(["error"]) is None


@given(st.text("ab\n", max_size=30), st.text("ab", min_size=1, max_size=3), st.integers(0, 30))
def test_search_goes_round_in_both_directions(text, wanted, start):
    start = min(start, len(text))
    places = [at for at in range(len(text)) if text.startswith(wanted, at)]
    ring = [at for at in places if at >= start] + [at for at in places if at < start] or [None]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(log_file, "_SEARCH_BYTES", 4)
        log = in_memory(text.upper().encode())
        assert (log.search(wanted, start, False), log.search(wanted, start, True)) == (
            ring[0],
            ring[-1],
        )
        if text:
            number = log.line_number(start)
            assert log.offset_of_line(number) == text.rfind("\n", 0, start) + 1


def test_a_huge_line_takes_little_memory(tmp_path):
    path = tmp_path / "compile.log"
    with path.open("wb") as file:
        file.seek(64 * 2**20)
        file.write(b"error: here")
    tracemalloc.start()
    log = LogFile("log", lambda: path.open("rb"))
    text, _ = log.line(log.start_of(log.find_any(["error: here"])))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    log.close()
    assert text.endswith("error: here") and peak < 4 * 2**20
