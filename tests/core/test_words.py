"""Buckets by their words, and titles in little room."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runner.errors import InputError
from runner.results import ModelFacts
from tests.core.samples import RESULTS
from tests.support import failing, write_snapshot
from triage.text import clip, width_of


def test_words_match_in_any_order_and_in_ops(workspace, run):
    model = ModelFacts(ops=("onnx.Pad",))
    lonely = failing("edge", "error: the tiles do not fit", model=model)
    write_snapshot(workspace, "night", [*RESULTS, lonely])
    assert run("show", "resize LEGALIZE").stdout.startswith("failed to legalize onnx.Resize")
    assert run("show", "Pad").stdout.startswith("the tiles do not fit")
    for typed, listed in {
        "legalize failed": "fits 3 buckets",
        "resi": "nearest are:\n  legalize-onnx-resize",
        "cubic resize": "nearest are:\n  resize_cubic_a\n  resize_cubic_b$",
        "GRU crash": "legalize-onnx-gru",
    }.items():
        with pytest.raises(InputError, match=listed):
            run("show", typed)


@pytest.mark.parametrize(
    ("title", "width", "shown"),
    [
        ("failed to legalize torch.aten.nll_loss_forward", 34, "legalize nll_loss_forward"),
        ("~ wrong values in onnx.HammingWindow: gross", 30, "~ wrong values… HammingWindow…"),
        ("~ wrong values in onnx.HammingWindow: gross", 18, "~ HammingWindow: …"),
        ("linalg.generic: an operand's dimension differs", 24, "linalg.generic: an oper…"),
    ],
)
def test_a_cut_title_keeps_its_op(title, width, shown):
    assert clip(title, width) == shown


@given(st.lists(st.sampled_from(["~", "in", "onnx.Pad", "a.b.c:", "漢字", ""])), st.integers(0, 40))
def test_a_cut_title_fits(words, width):
    assert width_of(clip(" ".join(words), width)) <= width
