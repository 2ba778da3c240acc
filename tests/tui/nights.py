"""Three nights in which something of every kind happens, and what people decided about them."""

import classifiers
from tests.support import failing, legalize_error, passing, write_snapshot
from triage.github.issue import IssueState
from triage.github.known import remember
from triage.issue_map import IssueRef

STEADY = [passing(f"steady_{n}") for n in range(9)]


def broken(op, *cases):
    return [failing(case, legalize_error(op)) for case in cases]


def bucket_id(op):
    return classifiers.classify(broken(op, "x")[0]).id


def three_nights(workspace):
    """Resize grows, GRU comes back, Pad is new, Mish is fixed, and an import error hides Erf."""
    always = [*STEADY, *broken("Resize", "resize_a", "resize_b"), *broken("LSTM", "lstm")]
    early = [*broken("Mish", "mish"), *broken("Erf", "erf"), passing("pad"), passing("resize_c")]
    last = [*broken("GRU", "gru"), *broken("Pad", "pad"), *broken("Resize", "resize_c")]
    last += [passing("mish"), failing("erf", "ValueError: bad graph", "import")]
    for day, results in enumerate(
        ([*early, *broken("GRU", "gru")], [*early, passing("gru")], last)
    ):
        tools = {"iree-compiler": f"3.{12 + day}.0"}
        write_snapshot(workspace, f"day{day}", [*always, *results], day=day, tools=tools)
    decided = {"Resize": ("ada", "open"), "LSTM": ("grace", "closed")}
    decided |= {"Mish": ("ada", "open"), "Erf": ("ada", "open")}
    text, issues = "", []
    for number, (op, (owner, state)) in enumerate(decided.items(), 1):
        text += f'[[bucket]]\nid = "{bucket_id(op)}"\ntitle = "no {op}"\nowners = ["{owner}"]\n'
        text += f'issues = ["a/b#{number}"]\n'
        issues.append(IssueState(IssueRef("a/b", number), state, f"About {op}"))
    workspace.issue_map.write_text(text)
    remember(workspace, issues)
