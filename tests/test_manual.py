"""The manual describes the product as it is."""

import re
import runpy
import shutil
import subprocess
import sys

import pytest
import typer.main

from tests.support import ROOT
from triage.cli.main import app

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = typer.main.get_command(app).commands


def test_the_command_reference_is_current():
    script = runpy.run_path(str(ROOT / "docs" / "make_command_reference.py"))
    assert script["PAGE"].read_text() == script["render"](), "run docs/make_command_reference.py"


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_an_example(name):
    assert f"triage {name}" in COMMANDS[name].help


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_in_the_text_exist_with_their_options(page):
    used = re.findall(r"(?:^|`|\$ )triage ([a-z]+)([^`\n#]*)", page.read_text(), re.MULTILINE)
    for name, rest in used:
        known = {option for parameter in COMMANDS[name].params for option in parameter.opts}
        assert set(re.findall(r" (--[a-z-]+)", rest)) <= known, f"triage {name}{rest}"


def test_the_readme_lists_every_page():
    assert all(f"(docs/{page.name})" in PAGES[0].read_text() for page in PAGES[1:])


def test_the_public_python_example_runs(tmp_path):
    shutil.copytree(ROOT / "tests" / "stored" / "v1", tmp_path, dirs_exist_ok=True)
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/formats.md").read_text(), re.DOTALL)
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert "failed to legalize onnx.Expand" in printed
