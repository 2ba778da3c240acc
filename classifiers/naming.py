"""From a result to its signature: parse, then rules first and the masked message second."""

from classifiers.facets import facets_of
from classifiers.ids import make_id
from classifiers.layers import layer_of, legalize_verdict
from classifiers.log import Log
from classifiers.masking import gist, mask, shorten
from classifiers.parsers import find_cause
from classifiers.reading import Reading
from classifiers.rules import Family, find_family, find_hint, rules
from classifiers.signature import Signature
from runner.evidence import DEFAULT_LIMIT, clip, excerpt_text
from runner.follow_ups import split_crash_site
from runner.results import Result

_LONGEST_EVIDENCE = 4 * DEFAULT_LIMIT  # Leaves room for follow-ups below a full excerpt.
_LONGEST_MATCHED = 400


def classify(result: Result) -> Signature:
    """The signature of a failed result. It depends on nothing but the result and the rules."""
    log = read_log(result)
    finding = find_cause(log, result)
    family, title, identity = _name(finding)
    hint = find_hint("" if finding.title else finding.message[:_LONGEST_MATCHED])
    facets = facets_of(finding, log, result)
    layer = (family and family.layer) or hint.layer or layer_of(finding, log, result)
    general = finding.advice or rules().advice.get(finding.kind, "")
    advice = (family and family.advice) or hint.advice or general
    if finding.kind == "legalize":
        blamed, remedy = legalize_verdict(finding, facets.get("opset"))
        layer, advice = blamed or layer, remedy or advice
        if "--opset" in advice and result.not_upgraded:
            advice += f" In this run, {result.not_upgraded}."
    at = finding.lines[0] if finding.lines else None
    return Signature(
        id=identity,
        title=title,
        kind=family.name if family else finding.kind,
        layer=layer,
        weak=hint.weak or (family.weak if family else finding.weak),
        op=finding.op or facets.get("onnx_op"),
        facets=facets,
        message=finding.message if at is None else clip(_from_severity(log.line(at)), 600),
        line=None if at is None or len(result.evidence) > _LONGEST_EVIDENCE else log.origin(at),
        advice=advice,
        why=f"{finding.why}; built-in rule {family.name}." if family else f"{finding.why}.",
    )


def read_log(result: Result) -> Log:
    # Whether a debugger was installed must not change a signature.
    evidence, _ = split_crash_site(result.evidence)
    return Log(evidence if len(evidence) <= _LONGEST_EVIDENCE else excerpt_text(evidence))


def _name(finding: Reading) -> tuple[Family | None, str, str]:
    """The family, title and id. A family's id rests on its name, so its title can be improved."""
    known = find_family(finding.kind, finding.message[:_LONGEST_MATCHED])
    if known is None:
        if finding.title:
            return None, finding.title, make_id(finding.title)
        title = (finding.prefix + mask(finding.message)).rstrip(": ")
        return None, shorten(title) or "unreadable error text", make_id(gist(title))
    family, groups = known
    values = {"op": finding.op or "an op", **groups}
    used = [value for name, value in sorted(values.items()) if f"{{{name}}}" in family.title]
    identity = make_id(" ".join([family.name, *used])) if used else family.name
    return family, shorten(family.title.format_map(values)), identity


def _from_severity(line: str) -> str:
    """A diagnostic without the position before it."""
    return line.partition(": error: ")[2] or line
