"""The ways to reproduce a failure, the smallest first."""

from pathlib import PurePosixPath
from typing import NamedTuple

from triage.findings.records import LIT_TEST
from triage.github.region import size
from triage.github.render.pieces import paragraphs, sentence
from triage.github.render.status import source_of
from triage.github.views import DraftView, IssueFiles
from triage.repro.inline_files import carries_case
from triage.repro.issue_commands import OUR_TOOL, install_command
from triage.text import plural
from triage.text.markdown import clip, code_block, details, name, names

MAX_COMMANDS = 10_000  # More than a case that is written out in them can take.
ROOM_FOR_WAYS = 22_000  # More than the files that a person may give can take.


class _Way(NamedTuple):
    opening: str
    text: str  # Empty if it can't be written out.
    files: tuple[str, ...]  # To name, if there is no room for the text.
    complete: bool = True  # It needs nothing but its text.
    folded_as: str = ""  # If another leads. It is for those who go on to the compiler's insides.


def render_steps(view: DraftView, shrink: int) -> list[str]:
    ways, whole = _ways(view), _whole_model(view, shrink)
    # A tiny model is itself the smallest, unless a person chose what to show.
    first = carries_case(view.commands) and not (view.reproducer and view.reproducer.chosen)
    if not ways or (first and _beats(whole, ways[0])):
        return [*whole, *_arranged(ways, ROOM_FOR_WAYS // shrink, leading=False)]
    small = _arranged(ways, ROOM_FOR_WAYS // max(shrink // 4, 1), leading=True, shrink=shrink)
    return [*small, f"With the whole model: {whole[0]}", *whole[1:]]


def render_reproducers(view: DraftView, room: int) -> str:
    """Without the whole model, for an issue that has that already."""
    return paragraphs(_arranged(_ways(view), room, leading=True))


def _beats(whole: list[str], way: _Way) -> bool:
    """A model that was cut down is smaller than the whole one, however it is written out."""
    return not way.complete or (bool(way.folded_as) and size(whole[-1]) <= size(way.text))


def _ways(view: DraftView) -> list[_Way]:
    ways = []
    if small := view.reproducer:
        ways.append(_files(view, small.about or "A small reproducer", small))
    if test := view.lit_test:
        # The test's own comments say that the fault may lie in an earlier pass.
        opening = (
            f"A lit test of {plural(test.ops, 'op')}, which fails in {name(test.failing_pass)}"
        )
        text = code_block(test.text, "mlir") if test.text else ""
        ways.append(_Way(opening, text, (LIT_TEST,), bool(text), "The failing pass alone"))
    if kernel := view.dispatch:
        way = _files(view, "One dispatch fails in the same way by itself", kernel)
        ways.append(way._replace(folded_as="The failing dispatch alone"))
    ordered = sorted(ways, key=lambda way: (not way.complete, size(way.text)))
    if small and small.chosen:
        ordered.sort(key=lambda way: way is not ways[0])
    return ordered


def _files(view: DraftView, opening: str, given: IssueFiles) -> _Way:
    parts = []
    for file, text in given.files.items():
        suffix = PurePosixPath(file).suffix.removeprefix(".")
        if suffix == "sh" and not given.chosen:
            install = install_command(view.run.tools, tuple(text.split("\n")))
            text = f"{install}\n{text}".lstrip()
        parts += [f"{name(file)}:", code_block(text, suffix if suffix.isalnum() else "")]
    if given.binaries:
        parts.append(f"Binary or long, so still to be attached: {names(given.binaries, 12)}.")
    opening += f" ({sentence(given.doubt)})" if given.doubt else ""
    return _Way(opening, paragraphs(parts), (*given.files, *given.binaries), not given.binaries)


def _arranged(ways: list[_Way], room: int, *, leading: bool, shrink: int = 1) -> list[str]:
    """Half a file would mislead, so a way that doesn't fit is only named."""
    parts = []
    for number, way in enumerate(ways):
        if not way.text or size(way.text) > (room // shrink if number else room):
            parts.append(f"{way.opening}. Long, so still to be attached: {names(way.files, 12)}.")
            continue
        room -= size(way.text)
        text = f"{way.opening}:\n\n{way.text}"
        folded = way.folded_as and (number or not leading)
        parts.append(details(way.folded_as, text) if folded else text)
    return parts


def _whole_model(view: DraftView, shrink: int) -> list[str]:
    where = f" comes from {source_of(view.source)}" if view.source else " has no recorded source"
    model = f"{name(view.case)}{where}{f' and has {view.model}' if view.model else ''}."
    if not view.commands:
        command = code_block(clip(view.run.command, 2_000 // shrink), "sh")
        recorded = "The run recorded no commands for it."
        ran = [f"{recorded} The whole run was:", command] if view.run.command else [recorded]
        return [model, *ran]
    lines = [install_command(view.run.tools, view.commands), *view.commands]
    script = clip("\n".join(filter(None, lines)), MAX_COMMANDS // (4 if shrink > 8 else 1))
    steps = [model, "In a folder of its own:", code_block(script, "sh")]
    if any(command.startswith(OUR_TOOL) for command in view.commands):
        steps.append(
            "`triage-stage` is installed with `triage`. It prepares inputs and compares outputs."
        )
    return steps
