"""The light and dark themes, and the tones that text is drawn in."""

import os
from contextlib import suppress
from functools import cache

from rich.style import Style
from textual.theme import Theme

from runner.files import write_atomic
from triage.workspace import Workspace

# Dark, then light. Each has a contrast of at least 4.5 against its background.
_COLOURS = {
    "text": ("#d8dee9", "#1f2328"),
    "ground": ("#14171c", "#ffffff"),
    "cursor": ("#24426b", "#cfe3ff"),
    "resting": ("#252a33", "#eceff3"),
    "rule": ("#3d4450", "#c3cad2"),
    "quiet": ("#929bab", "#59636e"),
    "primary": ("#6cb0ff", "#0757ba"),
    "accent": ("#d2a8ff", "#6f3bd0"),
    "good": ("#62d07a", "#116b2f"),
    "bad": ("#ff8880", "#bb1826"),
    "warn": ("#e8b850", "#7d5400"),
    "type": ("#5ccfd0", "#0b6b75"),
}
_TONES = {
    "strong": "bold",
    "heading": "bold {primary}",
    "key": "bold {primary}",
    "cursor": "on {cursor}",
    "resting": "on {resting}",
    "match": "bold reverse {warn}",
    "changed": "bold reverse",
    "op": "{primary}",
    "value": "{accent}",
    "string": "{good}",
} | {name: f"{{{name}}}" for name in ("quiet", "rule", "accent", "good", "bad", "warn", "type")}
_WITHOUT_COLOUR = {
    **dict.fromkeys(("strong", "heading", "key", "bad", "warn"), "bold"),
    **dict.fromkeys(("changed", "cursor", "match"), "reverse not dim"),
    "rule": "dim",
}

DARK, LIGHT = "triage-dark", "triage-light"


def themes() -> list[Theme]:
    return [
        Theme(
            name,
            primary=colours["primary"],
            warning=colours["warn"],
            error=colours["bad"],
            success=colours["good"],
            accent=colours["accent"],
            foreground=colours["text"],
            background=colours["ground"],
            surface=colours["resting"],
            panel=colours["resting"],
            dark=name == DARK,
            variables={"border-blurred": colours["rule"], "text-muted": colours["quiet"]},
        )
        for name in (DARK, LIGHT)
        for colours in [_colours(name)]
    ]


@cache
def style_of(theme: str, no_colour: bool, tones: str) -> Style:
    """Later tones are laid over earlier ones."""
    if no_colour:
        return Style.chain(*(Style.parse(_WITHOUT_COLOUR.get(t, "none")) for t in tones.split(" ")))
    styles = ("{text} on {ground}", *(_TONES[tone] for tone in tones.split()))
    return Style.chain(*(Style.parse(style.format_map(_colours(theme))) for style in styles))


def first_theme(workspace: Workspace) -> str:
    """The one chosen last time, else what the terminal says of its background, else dark."""
    with suppress(OSError, UnicodeDecodeError):
        if (name := (workspace.state / "theme").read_text().strip()) in (DARK, LIGHT):
            return name
    return LIGHT if os.environ.get("COLORFGBG", "").rpartition(";")[2] in ("7", "15") else DARK


def remember_theme(workspace: Workspace, name: str) -> None:
    with suppress(OSError):
        write_atomic(workspace.ensure_state() / "theme", name, durable=False)


def _colours(theme: str) -> dict[str, str]:
    return {name: pair[theme == LIGHT] for name, pair in _COLOURS.items()}
