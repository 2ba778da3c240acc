"""Why a case fails, as experiments showed it. These structs are stored in `findings.jsonl`."""

from typing import Literal

from msgspec import Struct

from classifiers.ids import make_id
from classifiers.signature import Layer
from runner.results import Stage

TrialOutcome = Literal["passes", "same", "different", "unknown"]
CauseKind = Literal["op", "combination", "flag", "model", "rounding", "unknown"]


class Experiment(Struct, frozen=True, omit_defaults=True):
    """A row of a proof: what was changed, and what happened."""

    change: str
    outcome: TrialOutcome
    detail: str = ""


class Trigger(Struct, frozen=True, omit_defaults=True):
    """The smallest condition that brings a failure about. It holds nothing of one model."""

    ops: tuple[str, ...] = ()  # As `onnx.Resize`. For a combination, each edge as `A -> B`.
    conditions: tuple[str, ...] = ()  # Sorted, as `runner.tasks.traits` words them.
    remedy: str = ""  # The probe that cures it, or the check that a model fails.
    # An op that fails with no condition may do so in two unrelated ways.
    executes: bool = False
    provider: str = ""  # An execution provider's fault is not IREE's, nor another provider's.

    def id(self, kind: CauseKind) -> str:
        """The same on every machine, whatever the tools' messages say."""
        if kind in ("rounding", "unknown"):
            return kind
        words = [
            *self.ops,
            *self.conditions,
            self.remedy,
            "when run" * self.executes,
            self.provider,
        ]
        return "cause-" + make_id(" ".join(filter(None, words)))


class Cause(Struct, frozen=True, omit_defaults=True):
    """A trigger, and the proof that it fails one case."""

    id: str
    kind: CauseKind
    title: str
    stage: Stage  # Where it stops the case.
    layer: Layer = "unknown"
    trigger: Trigger = Trigger()
    node: str = ""  # The case's own guilty node, or the one that magnifies rounding.
    nodes: int = 1  # How many of its nodes have the trigger.
    signature: str = ""  # Of the failure that it gives this case.
    message: str = ""
    proof: tuple[Experiment, ...] = ()  # On this case.
    variants: tuple[Experiment, ...] = ()  # On the node from which the trigger was found.
    nearest: str = ""  # The closest variant of that node which gets past the failure.
    advice: str = ""  # For rounding, lines to paste into the suite file.

    @property
    def compilers_fault(self) -> bool:
        return self.kind not in ("rounding", "model") and self.layer not in ("model", "reference")

    @property
    def in_some_uses(self) -> bool:
        """The op also works, and no condition was found that tells its uses apart."""
        return bool(self.op and self.title.startswith(f"{self.op} in some uses"))

    @property
    def op(self) -> str | None:
        return self.trigger.ops[0] if self.kind == "op" and self.trigger.ops else None
