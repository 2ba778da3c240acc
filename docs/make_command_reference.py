"""Writes docs/commands.md from the commands' own help: python docs/make_command_reference.py"""

from pathlib import Path

import typer.main

from triage.cli.main import app

PAGE = Path(__file__).with_name("commands.md")
INTRODUCTION = """\
# Commands

Generated from `triage COMMAND --help` by `docs/make_command_reference.py`.

Exit status is 0 when a command did its job, even if models failed; 1 when it could not, or when
`check` finds a regression; 2 for wrong usage or bad input; and 130 after Ctrl-C. Data goes to
stdout, and progress to stderr. `triage --install-completion` sets up completion in your shell.
"""


def render() -> str:
    root = typer.main.get_command(app)
    settings = {"terminal_width": 100, **root.context_settings}
    top = root.context_class(root, info_name="triage", **settings)
    sections = [INTRODUCTION, f"```text\n{root.get_help(top)}\n```\n"]
    for name, command in root.commands.items():
        text = command.get_help(command.context_class(command, info_name=name, parent=top))
        sections.append(f"## triage {name}\n\n```text\n{text}\n```\n")
    return "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_text(render())
