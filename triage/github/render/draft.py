"""A bucket's new issue, under the headings of IREE's form. It is written once, then is people's."""

from collections.abc import Sequence

from triage.github.render.pieces import paragraphs, reference, sentence
from triage.github.render.steps import render_steps
from triage.github.views import DraftView
from triage.text import one_line, plural
from triage.text.markdown import clip, code_block, code_span, details, name, table

MAX_TITLE = 256
MAX_LINE = 600
MAX_ERROR = 2_000
MAX_LOG = 8_000
MOST_ROOM = 32_000  # The other half of the body is for the status.

_MOST_ROWS = 16
COMPONENTS = {
    "importer": "Frontends (the importer)",
    "torch-mlir": "Frontends (torch-mlir)",
    "iree-compiler": "Compiler",
    "iree-runtime": "Runtime",
    "provider": "Other: the execution provider for ONNX Runtime",
    "model": "Other: the model itself",
    "reference": "Other: the reference implementation",
    "environment": "Other: the machine or installation",
    "harness": "Other: the test harness",
}


def issue_title(text: str) -> str:
    # GitHub counts 256 characters; some of ours would be two of JavaScript's.
    line = one_line(" ".join(text.split()))
    return clip(line, MAX_TITLE if max(line, default="") <= "\uffff" else MAX_TITLE // 2)


def draft_title(view: DraftView) -> str:
    return safe_title(view.heading or view.title)


def safe_title(text: str) -> str:
    """GitHub acts on mentions and references in titles too, and honours code spans there."""
    if not {"@", "#"} & set(text):
        return issue_title(text)
    return code_span(clip(issue_title(text.replace("`", "'")), MAX_TITLE // 2 - 2))


def render_draft(view: DraftView) -> str:
    for shrink in (1, 2, 4, 8, 16):
        steps = ["### Steps to reproduce your issue", *render_steps(view, shrink)]
        text = paragraphs([*_what(view, shrink), *proof(view, shrink), *steps, *_rest(view)])
        if len(text.encode()) <= MOST_ROOM:
            break
    return text


def _what(view: DraftView, shrink: int) -> list[str]:
    opening = f"{plural(view.count, 'model')} of {name(view.run.suite)} failed at the {view.stage}"
    opening += " stage." if view.cause else f" stage with {name(view.title, 300)}."
    example = f"{'For example, ' if view.count > 1 else 'It is '}{name(view.case)}"
    example += f" ({view.ending})" if view.ending else ""
    error, log = _quoted(view.error, MAX_ERROR // shrink), _quoted(view.log, MAX_LOG // shrink)
    return [
        "### What happened?",
        *verdict(view),
        f"{opening} {example}{':' if error else ', which left no error text.'}",
        error,
        *crash_site(view),
        details("More of the log", log) if view.log.strip() != view.error.strip() else "",
    ]


def crash_site(view: DraftView) -> list[str]:
    return [
        "Where it crashes, as further runs showed:",
        _quoted(view.crash_site, MAX_ERROR),
    ] * bool(view.crash_site)


def finding_list(lines: Sequence[str]) -> str:
    return "\n".join(f"- {sentence(line, 300)}" for line in lines[:12])


def verdict(view: DraftView) -> list[str]:
    """Whether this is a cause or a symptom, which a maintainer needs to know first."""
    if not (cause := view.cause):
        if not view.parts:
            doubt = ", so these models may fail for different reasons" * (view.count > 1)
            return [f"**This is a symptom:** no cause was proved before filing{doubt}."]
        return [
            "**This is a symptom,** not one cause. So far, experiments have shown:",
            "\n".join(f"- {name(part, 200)}" for part in view.parts[:_MOST_ROWS]),
        ]
    label = "Trigger" if cause.compilers_fault else "Not a compiler's fault"
    models = f"each of the {view.count:,} models" if view.count > 1 else "this model"
    tools = ", with other tool versions than those below" * cause.unconfirmed
    lines = [f"**{label}:** {name(cause.trigger, 300)}. Experiments showed it for {models}{tools}."]
    if cause.in_some_uses:
        lines.append(
            "The op works in other models, and no change that was tried told those uses from "
            "these, so this may be more than one fault."
        )
    if cause.magnifier:
        lines.append(f"**Magnified most by:** {name(cause.magnifier, 300)}.")
    if cause.nearest:
        lines.append(f"**Nearest variant that gets past it:** {name(cause.nearest, 300)}.")
    return lines


def proof(view: DraftView, shrink: int) -> list[str]:
    cause, parts, most = view.cause, [], max(_MOST_ROWS // shrink, 3)
    for one in cause.tables if cause else view.tried:
        rows = [(sentence(r.change, 160), sentence(r.happened, 200)) for r in one.rows[:most]]
        rows += [(f"and {more:,} more", "")] if (more := len(one.rows) - most) > 0 else []
        parts += [f"{sentence(one.heading, 200)}:", table(["Change", "Result"], rows)]
    if not cause:
        return parts
    if cause.to_paste:
        parts += ["The suite can allow for it:", code_block(clip(cause.to_paste, MAX_LINE), "toml")]
    return [*parts, f"Once this is fixed: {cause.outlook}."]


def _rest(view: DraftView) -> list[str]:
    run = view.run
    settings = {
        **dict(list(run.tools.items())[:12]),
        "compiler commit": run.commit,
        "target": run.target,
        "host CPU": run.host_cpu,
        "flags": " ".join(run.flags),
    }
    rows = [[sentence(key, 40), name(value, 300)] for key, value in settings.items() if value]
    context = [
        f"In common: {name(view.shared, 400)}." if view.shared and view.count > 1 else "",
        finding_list(view.findings),
        sentence(view.advice, 400),
        sentence(view.note, 1_000),
        f"Related: {', '.join(map(reference, view.related[:15]))}." if view.related else "",
    ]
    return [
        "### What component(s) does this issue relate to?",
        COMPONENTS.get(view.layer, "Not known at the time of filing"),
        "### Version information",
        table(["", "Version"], rows) if rows else "The run recorded no versions.",
        "### Additional context",
        f"Filed from run {name(run.snapshot)} of {run.date}.",
        *context,
    ]


def _quoted(text: str, limit: int) -> str:
    lines = "\n".join(clip(line, MAX_LINE) for line in text.split("\n"))
    return code_block(clip(lines, limit)) if lines.strip() else ""
