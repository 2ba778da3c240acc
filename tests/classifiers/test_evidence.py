import io
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from classifiers import classify
from runner.evidence import excerpt, excerpt_text
from tests.classifiers.golden import GOLDEN
from tests.support import failing, legalize_error


class Trickle(io.BytesIO):
    """A pipe, which gives what it has."""

    def read(self, size=-1):
        return super().read(37)


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
def test_short_output_comes_back_whole_in_any_encoding(encoding):
    assert excerpt(Trickle(("naïve\r\n" * 30).encode(encoding))) == "naïve\n" * 30


@pytest.mark.parametrize("name", ["crash-convertatenviewop", "key-error", "stack-allocation-limit"])
def test_a_cause_in_the_middle_survives_noise_that_also_says_error(name):
    result = GOLDEN[name].result
    noise = "".join(f"step {n}: max error 0.{n}, 0 failed\n" for n in range(40_000))
    evidence = excerpt_text(f"first\n{noise}{result.evidence}{noise}last")
    assert evidence.startswith("first\n") and evidence.endswith("\nlast")
    assert "lines left out" in evidence
    assert classify(failing("a", evidence, result.stage)).id == classify(result).id


def test_a_window_continues_across_reads():
    data = ("noise\n" * 9000 + legalize_error("Pad") + "noise\n" * 9000).encode()
    assert legalize_error("Pad") in excerpt(Trickle(data))


def test_an_endless_line_loses_its_middle_in_bounded_memory():
    stream = io.BytesIO(b"start" + b"x" * 50_000_000 + b"end")
    tracemalloc.start()
    evidence = excerpt(stream)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert evidence.startswith("start") and evidence.endswith("end") and "[...]" in evidence
    assert peak < 16 * 2**20


@given(
    st.lists(st.binary(max_size=30) | st.sampled_from([b"\n", b"error: ", "é…".encode()])),
    st.integers(1, 200),
    st.integers(0, 4000),
)
def test_the_limit_holds_for_any_bytes(pieces, repeats, limit):
    assert len(excerpt(io.BytesIO(b"".join(pieces) * repeats), limit).encode()) <= limit


def test_an_excerpt_of_an_excerpt_is_the_same():
    evidence = excerpt_text("".join(f"error: kind {'x' * (n % 900)}\n" for n in range(5000)))
    assert excerpt_text(evidence) == evidence
