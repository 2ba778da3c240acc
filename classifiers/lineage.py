"""Following a signature from one version of this tool to the next.

An id alone can't be followed: a later version may parse or mask differently. So a witness is
stored beside it: the least of one failure that still gives that id. Any version can classify the
witness again, and whatever id comes out is what the signature is called now.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

import msgspec
from msgspec import Struct

from classifiers.log import Log
from classifiers.naming import classify, read_log
from classifiers.parsers import find_cause
from classifiers.rules import rules
from runner.evidence import clip
from runner.results import Comparison, Limit, ModelFacts, Result, Stage

_FORMAT = 1
_FOLDERS = re.compile(r"""(?<![^\s"'(=])(?:[A-Za-z]:)?[\w.~+/\\-]*[/\\](?=[\w.+-])""")
_WIDTHS = (160, 400, 2_400)


class _Witness(Struct, frozen=True, omit_defaults=True):
    v: int
    stage: Stage | None = None
    log: str = ""
    exit_code: int | None = None
    limit: Limit | None = None
    ops: tuple[str, ...] = ()
    comparison: Comparison | None = None

    def result(self) -> Result:
        return Result(
            "witness",
            "fail",
            self.stage,
            exit_code=self.exit_code,
            limit=self.limit,
            evidence=self.log,
            model=ModelFacts(ops=self.ops) if self.ops else None,
            comparison=self.comparison,
        )


def witness(result: Result) -> str:
    """One line of JSON, to store beside the id of `result`'s signature."""
    signature = classify(result)
    ops = (signature.op,) if signature.op and signature.op in signature.title else ()
    numerics = signature.kind == "numerics"
    log = read_log(result)
    for text in _abridgements(log, find_cause(log, result).lines):
        candidate = _Witness(
            _FORMAT,
            result.stage,
            text,
            None if result.exit_code == 1 else result.exit_code,
            result.limit,
            ops if numerics else (),
            result.comparison if numerics else None,
        )
        if classify(candidate.result()).id == signature.id:
            break
    return msgspec.json.encode(candidate).decode()


@lru_cache(maxsize=4096)
def current_id(signature_id: str, witness: str | None) -> str:
    """What the signature that was stored as `signature_id` is called by this version."""
    try:
        stored = msgspec.json.decode(witness or "", type=_Witness)
    except (msgspec.MsgspecError, UnicodeError, RecursionError):
        stored = None
    if stored and stored.v == _FORMAT:
        return classify(stored.result()).id
    return rules().renamed.get(signature_id, signature_id)


def _abridgements(log: Log, causal: tuple[int, ...]) -> Iterator[str]:
    """Ever longer parts of the log, without folders for as long as that gives the same id."""
    chosen = sorted({at for at in causal if at < len(log.lines)})
    around = log.lines[chosen[0] : chosen[-1] + 8] if chosen else []
    for lines in ([log.lines[at] for at in chosen], around, log.lines):
        bare = [_FOLDERS.sub("", line).rstrip() for line in lines]
        for width in _WIDTHS:
            yield "\n".join(clip(line, width) for line in bare)
        yield "\n".join(lines)
