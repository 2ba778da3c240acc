"""A small night's results, and shorthands for asking about them."""

import classifiers
from runner.results import Result
from tests.support import failing, legalize_error, passing
from triage import issue_map
from triage.buckets import group


def resize(case, mode):
    return failing(case, legalize_error("Resize", f'torch.onnx.mode = "{mode}"'))


RESULTS = [
    resize("resize_cubic_a", "cubic"),
    resize("resize_cubic_b", "cubic"),
    resize("resize_linear_a", "linear"),
    resize("resize_linear_b", "linear"),
    resize("resize_linear_c", "linear"),
    resize("resize_nearest", "nearest"),
    failing("lstm_a", legalize_error("LSTM")),
    failing("lstm_b", legalize_error("LSTM")),
    failing("gru", legalize_error("GRU")),
    failing("resnet[fp16]", "", "run", exit_code=-11),
    passing("abs"),
    Result("strings", "skip", "run", ("setup", "import", "compile"), reason="can't feed strings"),
]
RESIZE, LSTM, GRU, CRASH = (classifiers.classify(RESULTS[i]).id for i in (0, 6, 8, 9))


def members(text="", results=RESULTS):
    """Cases by bucket, under a map given as text."""
    return {bucket.id: list(bucket.cases) for bucket in group(results, issue_map.parse(text))}


def buckets_in(workspace, results=RESULTS):
    return {bucket.id: bucket for bucket in group(results, issue_map.load(workspace))}
