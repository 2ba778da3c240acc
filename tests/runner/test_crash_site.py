"""Reading traces and backtraces. `test_demo.py` has the real crash."""

from hypothesis import given
from hypothesis import strategies as st

from classifiers import classify, witness
from runner.follow_ups import CRASH_SITE
from runner.stages.crash_site import frames_in, last_dispatch
from tests.support import failing

GAP = "[... 1,024 bytes of output left out ...]"
STOPPED = 'Thread 1 "a" received signal SIGSEGV, Segmentation fault.\n'


@given(st.lists(st.integers(0, 99), max_size=4), st.booleans())
def test_the_last_dispatch_is_named_only_if_the_log_has_it(numbers, ended):
    sides = [
        f"=== e::d_{n} {side} ===\n2xf32=1 2" for n in numbers for side in ("inputs", "outputs")
    ]
    trace = "\n".join(sides if ended else sides[:-1])
    expected = f"{'after' if ended else 'in'} dispatch d_{numbers[-1]}" if numbers else ""
    assert last_dispatch(trace).partition(":")[0] == expected
    assert last_dispatch(f"{trace}\n{GAP}\n3 4") == ""


def test_a_backtrace_counts_only_if_it_is_of_the_same_signal():
    output = f"#9 is the program's\n{STOPPED}#0  0x00007f in ?? ()\n#1  main () at a.c:3\n"
    assert frames_in(output, "SIGSEGV") == ["#0 ?? ()", "#1 main () at a.c:3"]
    assert frames_in(output, "SIGABRT") == []


def test_a_debugger_changes_no_signature():
    site = f"{CRASH_SITE}\nBacktrace from gdb:\n#0 abort ()\n#1 iree_status_error: failed ()"
    for log in ("", "EXEC @main"):
        plain = failing("a", log, "run", exit_code=-11)
        located = failing("a", f"{log}\n{site}".strip(), "run", exit_code=-11)
        assert (classify(located), witness(located)) == (classify(plain), witness(plain))
