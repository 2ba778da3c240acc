"""Buckets and results in words and as JSON, the same in every front end."""

from collections import Counter
from collections.abc import Sequence

from runner.results import Result
from runner.signals import describe_exit
from triage.buckets.board import Board
from triage.buckets.bucket import Bucket
from triage.buckets.causes import cause_json, causes_json
from triage.buckets.contrast import Working
from triage.buckets.facets import Facets, compare_facets, short_name
from triage.buckets.proofs import bucket_cause_fields
from triage.buckets.verdicts import finding_fields, findings_json
from triage.issue_map.github_schema import suggested_owners
from triage.text import plural, some

WEAK_MARK = "~"
WEAK_MEANING = "weak signature: it may mix causes"
ALSO_PASS = "each also passes"
CONTRAST_HEADING = "A guess: what fails here and passes nowhere"
PASTE_HEADING = "To accept this rounding, add to the suite file"


def marked_title(bucket: Bucket) -> str:
    title = f"{WEAK_MARK} {bucket.title}" if bucket.weak else bucket.title
    return f"(muted) {title}" if bucket.muted else title


def title_caution(bucket: Bucket) -> str:
    """For a page that has no legend for marks."""
    if bucket.weak:
        return "may mix causes"
    return {"proved": "proved", "unconfirmed": "proved with other tools"}.get(bucket.certainty, "")


def marked_stage(bucket: Bucket) -> str:
    """With a `+` if some of its failures are at other stages."""
    return bucket.stage + ("+" if len(bucket.stages) > 1 else "")


def short_issues(bucket: Bucket) -> str:
    """For a narrow column: `#12`, or `#12 +1`."""
    if not bucket.issues:
        return ""
    more = len(bucket.issues) - 1
    return f"#{(bucket.managed or bucket.issues[0]).number}" + (f" +{more}" if more else "")


def outcome(result: Result) -> str:
    """Such as `failed at compile, SIGSEGV`."""
    verb = {"pass": "passed", "fail": "failed", "skip": "skipped"}[result.status]
    parts = [f"{verb} at {result.stage}" if result.stage else verb]
    if result.limit:
        parts.append(f"{result.limit} limit")
    elif result.exit_code:
        parts.append(describe_exit(result.exit_code))
    parts += [flag for flag in ("flaky", "cached") if getattr(result, flag)]
    return ", ".join(parts)


def model_result(board: Board, case: str) -> str:
    """Such as `pass`, or `compile: failed to legalize onnx.LSTM`."""
    if (result := board.snapshot.results.get(case)) is None:
        return "not run"
    if bucket := board.bucket_of.get(case):
        return f"{board.failures[case].stage}: {bucket.title}"
    return f"{result.status}: {result.reason}" if result.reason else result.status


def bucket_fields(bucket: Bucket) -> list[tuple[str, str]]:
    """Labels and values. A value is empty where there is nothing to say."""
    layers = bucket.layers if len(bucket.layers) > 1 and not bucket.chosen_layer else None
    issues = (f"{ref} (managed)" if ref == bucket.managed else str(ref) for ref in bucket.issues)
    return [
        ("id", bucket.id),
        *bucket_cause_fields(bucket),
        ("stage", _mix({str(stage): count for stage, count in bucket.stages.items()})),
        ("layer", _mix({str(k): n for k, n in layers.items()}) if layers else bucket.layer),
        ("owners", ", ".join(bucket.owners) or "nobody"),
        ("issues", ", ".join(issues) or "none"),
        ("note", bucket.note),
        *finding_fields(bucket.failures),
        ("advice", bucket.advice),
        ("caution", WEAK_MEANING if bucket.weak else ""),
        ("priority", bucket.priority * (bucket.priority != "normal")),
        ("muted", str(bucket.muted_until or "yes") if bucket.muted else ""),
        ("mute ended", bucket.mute_ended),
        ("includes", some(list(bucket.aliases))),
    ]


def facet_fields(bucket: Bucket, working: Working) -> list[tuple[str, str]]:
    facets = compare_facets(bucket.failures)
    innocent = innocent_facets(bucket, facets, working)
    differing = [
        (short_name(name), facets.describe_values(name) + f"; {ALSO_PASS}" * (name in innocent))
        for name in facets.separating
    ]
    return [("shared", facets.describe_shared()), *differing]


def innocent_facets(bucket: Bucket, facets: Facets, working: Working) -> set[str]:
    """The attributes whose every value here is also in a use of the op that passes."""
    attributes = [name for name in facets.separating if name != short_name(name)]
    if not (attributes and (op := bucket.op)):
        return set()
    passes = working.has_attribute
    return {
        name
        for name in attributes
        if all(passes(op, short_name(name), value) for value in facets.separating[name] if value)
    }


def reasons(board: Board, bucket: Bucket) -> list[str]:
    """Why a bucket's failures are together: a line for each way in."""
    cases: dict[tuple[str, str], list[str]] = {}
    settled: dict[object, str] = {}  # By signature and cause, where those alone decide.
    for failure in bucket.failures:
        key = failure.signature.id, failure.cause and failure.cause.id
        if (why := settled.get(key)) is None:
            why = board.why(failure)
            if board.sorter.signature_decides(failure):
                settled[key] = why
        cases.setdefault((failure.signature.id, why), []).append(failure.result.case)
    lines = []
    for (_, why), names in sorted(cases.items(), key=lambda item: -len(item[1])):
        title = board.failures[names[0]].signature.title
        lines.append(f"{plural(len(names), 'case')} with “{title}”: {why}")
    return lines


def merge_cautions(target: Bucket, others: Sequence[Bucket]) -> list[str]:
    managed = [str(bucket.managed) for bucket in (target, *others) if bucket.managed]
    cautions = [f"Sync will write to {managed[0]} only."] if len(set(managed)) > 1 else []
    return cautions + [f"{target.id} is muted, and will hide them all."] * target.muted


def likely_owners(board: Board, bucket: Bucket) -> tuple[str, ...]:
    """Those of the route that its issue would take."""
    return suggested_owners(board.issue_map.routes, bucket.layer, bucket.ops)


def bucket_json(bucket: Bucket) -> dict[str, object]:
    return {
        "id": bucket.id,
        "title": bucket.title,
        "stage": bucket.stage if bucket.failures else None,
        "layer": bucket.layer,
        "count": bucket.count,
        "cases": list(dict.fromkeys(bucket.cases)),  # Over a night, runs share them.
        "owners": bucket.owners,
        "issues": [str(ref) for ref in bucket.issues],
        "managed": str(bucket.managed) if bucket.managed else None,
        "op": bucket.op,
        "signatures": list(bucket.signatures),
        "weak": bucket.weak,
        "mixed": bucket.mixed,
        "muted": bucket.muted,
        "muted_until": bucket.muted_until,
        "mute_ended": bucket.mute_ended or None,
        "priority": bucket.priority,
        "note": bucket.note,
        "advice": bucket.advice,
        "cause": bucket.cause and cause_json(bucket.cause),
        "causes": {name: len(part) for name, part in bucket.causes.items()},
        "certainty": bucket.certainty or None,
        "guesses": dict(Counter(f.guess.cause.id for f in bucket.failures if f.guess)),
        "findings": findings_json(bucket.failures),
    }


def result_json(board: Board, result: Result) -> dict[str, object]:
    bucket, failure = board.bucket_of.get(result.case), board.failures.get(result.case)
    return {
        "case": result.case,
        "status": result.status,
        "stage": result.stage,
        "bucket": bucket.id if bucket else None,
        "title": bucket.title if bucket else None,
        "passed": result.passed,
        "executed": result.executed,
        "inconclusive": result.inconclusive,
        "exit_code": result.exit_code,
        "limit": result.limit,
        "reason": result.reason,
        "seconds": round(result.seconds, 3),
        "flaky": result.flaky,
        "cached": result.cached,
        **causes_json(failure),
    }


def _mix(counts: dict[str, int]) -> str:
    if len(counts) < 2:
        return "".join(counts)
    return "mixed: " + ", ".join(f"{name} ×{count:,}" for name, count in counts.items())
