"""Every command, under its heading in the help."""

from functools import cached_property
from types import ModuleType
from typing import Any

import typer

from triage.cli.help import CommandWithExamples, GroupWithHeadings


def _sections() -> dict[str, tuple[ModuleType, ...]]:
    from triage.cli import (
        adopt,
        assign,
        bisect,
        browse,
        causes,
        curate,
        daily,
        digest,
        github,
        history,
        importing,
        overview,
        pick,
        probe,
        reduce,
        report,
        run,
        show,
        suggest,
        upkeep,
        verify,
    )

    return {
        "Get results": (run, pick, importing),
        "Look": (overview, browse, show, daily),
        "Compare": (history,),
        "Decide": (assign, adopt, suggest, curate),
        "Investigate": (causes, reduce, probe, bisect, verify),
        "Publish": (github, digest, report),
        "Upkeep": (upkeep,),
    }


class Commands(GroupWithHeadings):
    """Loaded on first use, as the interface opens sooner without them."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        del self.commands

    @cached_property
    def commands(self) -> dict[str, Any]:  # type: ignore[override]
        app = typer.Typer(rich_markup_mode=None)
        for heading, modules in _sections().items():
            for command in (info for module in modules for info in module.app.registered_commands):
                command.cls, command.rich_help_panel = CommandWithExamples, heading
                app.registered_commands.append(command)
        return dict(typer.main.get_group(app).commands)
