"""What happened to a case. These structs are the stored form of `results.jsonl`."""

import hashlib
import re
from typing import Literal, get_args

from msgspec import Struct

Stage = Literal["setup", "export", "import", "lower", "compile", "reference", "run", "compare"]
STAGES: tuple[Stage, ...] = get_args(Stage)
Status = Literal["pass", "fail", "skip"]
Limit = Literal["time", "memory"]
FX_NODE_NOTE = "while importing the FX node of "  # In evidence, before the name of an op.


class Step(Struct, frozen=True, omit_defaults=True):
    """One stage's execution. Its whole output is `STAGE.log` in the case's folder."""

    stage: Stage
    seconds: float = 0.0
    command: str = ""  # Shell text, with placeholders for folders; see `runner.commands`.
    exit_code: int | None = None  # Negative for a signal; None when unknown.
    peak_memory: int = 0  # Bytes; 0 when unknown.
    cached: bool = False
    # Stored only where the program takes several words of `command`; see `runner.arguments`.
    args: tuple[str, ...] | None = None
    uncached: str = ""  # Why the cache could not hold it: something could not be hashed.


class ModelFacts(Struct, frozen=True, omit_defaults=True):
    """The model as it was given."""

    sha256: str = ""  # Covers external data too.
    size: int = 0
    opset: int | None = None
    nodes: int = 0
    ops: tuple[str, ...] = ()  # Distinct and sorted, as `onnx.Resize`; never `onnx.Constant`.
    attrs: dict[str, str] = {}  # Only for a model with one kind of op: what its nodes agree on.
    dtypes: tuple[str, ...] = ()  # Of inputs and outputs, in IREE's spelling: `f32`, `ui8`.
    dynamic: bool = False
    dims: tuple[str, ...] = ()  # The names of its inputs' dynamic dimensions.
    # A line for each kind of node that is not plain, as `Pad: mode="wrap"; negative pads`. It is
    # one string so that reading thousands of results stays quick. None if it was not recorded.
    uses: str | None = None


class ModuleFacts(Struct, frozen=True, omit_defaults=True):
    """What the compiler made of it. The same compiler, flags and CPU always give the same."""

    size: int  # Of the `.vmfb`, in bytes.
    dispatches: int | None = None  # In the program's text: one in a loop counts once.
    transient_memory: int | None = None  # Bytes, over the allocations whose size is static.


class Comparison(Struct, frozen=True, omit_defaults=True):
    """How the outputs differed from the reference, over all outputs."""

    matching_share: float = 1.0  # Of elements within tolerance, in the worst output.
    max_error: float = 0.0  # Largest absolute difference between finite values.
    scale: float = 0.0  # Largest finite magnitude expected in the output with that error.
    non_finite: bool = False  # NaN or infinity on one side only.
    all_zeros: bool = False  # An output is all zeros, and should not be.
    shape_mismatch: str = ""  # Such as `got 2x3, expected 6`.
    type_mismatch: str = ""
    cosine: float | None = None  # The lowest; only when it was the criterion.
    top_k_share: float | None = None  # Likewise.
    tolerance: tuple[float, float] | None = None  # What the furthest wrong output was held to.
    inconclusive: str = ""  # Why their agreeing shows nothing.


class Result(Struct, frozen=True, omit_defaults=True):
    """A failure is data. Judge progress by `passed`: other harnesses order stages differently."""

    case: str
    status: Status
    stage: Stage | None = None  # Where it failed or was skipped; None for a pass.
    passed: tuple[Stage, ...] = ()
    exit_code: int | None = None  # Of the failing stage; negative for a signal.
    limit: Limit | None = None  # The limit that ended the failing stage.
    evidence: str = ""  # Empty when an imported source had no error text.
    reason: str = ""  # Why it was skipped, or why a pass stopped short or is inconclusive.
    steps: tuple[Step, ...] = ()
    source: str = ""  # Where to get the model: `onnx:node`, `hf:OWNER/NAME/FILE`, a URL or a path.
    model: ModelFacts | None = None
    opset: int | None = None  # The opset it was upgraded to, if it was.
    flags: tuple[str, ...] = ()  # Every extra compile flag, the snapshot's included.
    reference: str = ""  # Who gave the expected outputs: stored, onnxruntime, onnx.reference.
    comparison: Comparison | None = None
    flaky: bool = False
    cached: bool = False  # No stage had to execute.
    import_flags: tuple[str, ...] = ()
    run_flags: tuple[str, ...] = ()
    timeout: float | None = None  # Like the next, only if the run or the suite set it.
    memory_limit: str | int | None = None
    part: str = ""  # Which shard or list of an imported run it came from.
    benchmark_ms: float | None = None  # The time of one inference. It never comes from the cache.
    not_upgraded: str = ""  # That the opset which was asked for was not applied, and why.
    inconclusive: bool = False  # It passed, but so would wrong outputs such as zeros.
    inputs: str = ""  # A short hash of its inputs and any stored outputs, if it got as far as them.
    module: ModuleFacts | None = None  # If IREE compiled it.
    machine: str = ""  # With `module`: a short hash of the CPU, and the number of its cores.
    not_timed: str = ""  # Why `--benchmark` got no time for a pass.

    @property
    def executed(self) -> bool:
        """Whether the compiled model ran to its end."""
        return "run" in self.passed

    @property
    def seconds(self) -> float:
        return sum(step.seconds for step in self.steps)


def folder_name(case: str) -> str:
    """A case's folder: one safe path component, distinct even where letter case is ignored."""
    if re.fullmatch(r"[a-z0-9_][a-z0-9_.-]{0,99}", case) and not case.endswith("."):
        return case
    readable = re.sub(r"[^A-Za-z0-9_.-]+", "_", case).strip(".-")[:80]
    digest = hashlib.sha256(case.encode(errors="backslashreplace")).hexdigest()
    return f"{readable}+{digest[:8]}"
