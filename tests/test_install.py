"""The wheel is the whole product."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.support import ROOT

PACKAGES = ("triage", "classifiers", "runner")

pytestmark = pytest.mark.xdist_group("wheel")


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def files_of(root):
    found = (file for package in PACKAGES for file in (root / package).rglob("*"))
    return {f.relative_to(root) for f in found if f.is_file() and "__pycache__" not in f.parts}


def test_every_data_file_ships(unpacked):
    assert files_of(unpacked) == files_of(ROOT)
    assert {".toml", ".tcss", ".html", ".jsonl"} <= {file.suffix for file in files_of(unpacked)}


def test_it_works_away_from_the_checkout(unpacked, tmp_path):
    shutil.copytree(ROOT / "snapshots" / "sample", tmp_path / "snapshots" / "sample")
    code = "import triage.cli.main as cli; print(cli.__file__); cli.main()"
    page = subprocess.check_output(
        [sys.executable, "-P", "-c", code, "report", "--format", "html"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(unpacked)},
        text=True,
    )
    assert page.startswith(str(unpacked))
    assert "failed to legalize onnx.Expand" in page
