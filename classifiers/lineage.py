"""Following a signature from one version of this tool to the next.

An id alone can't be followed: a later version may parse or mask differently. So a witness is
stored beside it: the least of one failure that still gives that id. Any version can classify the
witness again, and whatever id comes out is what the signature is called now.

That fails where the witness is a wrapper or a harmless error, which an earlier version took for the
cause: it lacks the line that is read today. Its failures are known by the misread line instead.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

import msgspec
from msgspec import Struct

from classifiers.log import Log
from classifiers.log_cleanup import clean_log
from classifiers.naming import classify, read_log
from classifiers.parsers import find_cause
from classifiers.rules import rules
from classifiers.signature import Signature
from runner.evidence import clip
from runner.follow_ups import split_crash_site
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
    whole: bool = False  # Its line was once misread, but this version found no cause behind it.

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
    if any(misreadings(candidate.result())):
        candidate = msgspec.structs.replace(candidate, whole=True)
    return msgspec.json.encode(candidate).decode()


@lru_cache(maxsize=4096)
def current_id(signature_id: str, witness: str | None) -> str:
    """What the signature that was stored as `signature_id` is called by this version."""
    signature = witnessed(witness)
    return signature.id if signature else rules().renamed.get(signature_id, signature_id)


def witnessed(witness: str | None) -> Signature | None:
    """None if it is damaged, or from a later version."""
    if not (stored := _decode(witness)):
        return None
    signature = classify(stored.result())
    # One that is now all chatter must not take over the failures that have no text.
    return None if signature.kind == "silent" and stored.log else signature


@lru_cache(maxsize=4096)
def misreading_in(witness: str) -> str | None:
    """Which of a failure's `misreadings` an earlier version stored this witness for, if any."""
    stored = _decode(witness)
    return next(misreadings(stored.result()), None) if stored and not stored.whole else None


def misreadings(result: Result) -> Iterator[str]:
    """Names for the line that earlier versions may have taken for the cause, however abridged."""
    lines = clean_log(split_crash_site(result.evidence)[0]).split("\n")
    lines = [clip(line.strip(), _WIDTHS[-1]) for line in reversed(lines)]
    for known in rules().once_misread:
        if not (found := next(filter(None, map(known.line.search, lines)), None)):
            continue
        hid = find_cause(read_log(result), result).kind in (*known.hid, "silent")
        if not hid or (known.unless and known.unless.search(result.evidence)):
            return
        if found.lastindex:
            yield found[found.lastindex]
            return
        for text in dict.fromkeys((found.string, *_abridged([found.string]))):
            yield classify(Result("line", "fail", result.stage, evidence=text)).id
        return


def _decode(witness: str | None) -> _Witness | None:
    try:
        stored = msgspec.json.decode(witness or "", type=_Witness)
    except (msgspec.MsgspecError, UnicodeError, RecursionError):
        return None
    return stored if stored.v == _FORMAT else None


def _abridgements(log: Log, causal: tuple[int, ...]) -> Iterator[str]:
    """Ever longer parts of the log, without folders for as long as that gives the same id."""
    chosen = sorted({at for at in causal if at < len(log.lines)})
    around = log.lines[chosen[0] : chosen[-1] + 8] if chosen else []
    for lines in ([log.lines[at] for at in chosen], around, log.lines):
        yield from _abridged(lines)


def _abridged(lines: list[str]) -> Iterator[str]:
    bare = [_FOLDERS.sub("", line).rstrip() for line in lines]
    for width in _WIDTHS:
        yield "\n".join(clip(line, width) for line in bare)
    yield "\n".join(lines)
