"""The commands with which stock tools show a failure. Issues and `reduce` both start from these."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import classifiers
from runner.arguments import arguments_of, format_command, parse_command
from runner.commands import portable_command, portable_word
from runner.follow_ups import FollowUp
from runner.results import Result, Stage
from runner.routes.route import Route
from runner.stages.compile import MODULE
from runner.stages.importing import IR
from runner.stages.lower import LINALG

DISPATCH = "dispatch.mlir"


class Command(NamedTuple):
    stage: Stage
    words: tuple[str, ...]

    def __str__(self) -> str:
        return format_command(self.words)


def stock_commands(
    result: Result,
    route: Route,
    *,
    with_scripts: bool = False,
    replacing: Mapping[str, str] | None = None,
) -> list[Command]:
    """The steps that are not triage's own, for tools on `PATH` and files in the current folder.

    `with_scripts` says that the route's scripts are there too. `replacing` changes arguments.
    """
    commands, changed = [], replacing or {}
    for step in result.steps:
        if not (step.command and (program := route.programs.get(step.stage))):
            continue
        typed, recorded = program.typed.split(), parse_command(portable_command(step.command))
        # Otherwise there is no telling where the program ends and its arguments begin.
        delimited = (
            step.args is not None or [word.rpartition("/")[2] for word in recorded[:1]] == typed
        )
        if delimited and (with_scripts or len(typed) == 1):
            arguments = (changed.get(word) or portable_word(word) for word in arguments_of(step))
            commands.append(Command(step.stage, (*typed, *arguments)))
        else:
            commands.append(Command(step.stage, recorded))
    return commands


def dispatch_command(compiling: Sequence[str]) -> tuple[str, ...]:
    """From the command that compiles a model, the one for a kernel that was cut from it."""
    mode = "--compile-mode=hal-executable"
    return (compiling[0], DISPATCH, mode, *compile_flags(compiling), "-o", "dispatch.bin")


def compile_flags(compiling: Sequence[str]) -> list[str]:
    return [word for word in compiling[1:] if word not in (IR, LINALG, "-o", MODULE)]


def follow_ups_of(result: Result) -> list[FollowUp]:
    """The first error was a false lead, and only the last command with these shows the cause."""
    return [found for found in classifiers.follow_ups() if found.heading in result.evidence]
