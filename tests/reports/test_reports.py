import csv
import io
import json
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

import cmarkgfm
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from runner.results import Comparison, ModelFacts, Result, Step
from tests.overview.runs import write_runs
from tests.support import failing, legalize_error, passing, write_snapshot
from triage import issue_map
from triage.issue_map import edits
from triage.reports import formats, markdown
from triage.reports.page import rendering
from triage.reports.report import Report
from triage.snapshots import find_snapshot
from triage.workspace import Workspace

RESIZE, PAD = legalize_error("Resize"), legalize_error("Pad")
RANGE = "runtime/src/iree/hal/buffer.c:7: OUT_OF_RANGE; too long; while invoking native function"
TOKEN = "ghp_" + "a1" * 18
KEEP_F64 = "--iree-input-demote-f64-to-f32=false"


def uses(*ops):
    return ModelFacts(ops=tuple(f"onnx.{op}" for op in ops))


@pytest.fixture
def nights(workspace):
    same = [
        failing("test_big", RESIZE + f"token {TOKEN}", model=uses("Add", "Resize")),
        failing("test_hang", "", limit="time"),
        failing("test_range", RANGE, "run", model=uses("Max")),
        failing("test_types", "KeyError: 23", "import"),
        Result("test_text", "skip", "run", ("setup", "import", "compile"), reason="strings"),
    ]
    old = [*same, passing("test_resize"), failing("test_add", PAD)]
    steps = (Step("compile", 2.5, "iree-compile ${CASE}/m.mlir"), Step("run", 9, cached=True))
    new = [
        *same,
        failing("test_resize", RESIZE, model=uses("Resize"), steps=(Step("compile", 0.5),)),
        passing("test_add", model=uses("Add"), steps=steps),
    ]
    write_snapshot(workspace, "old", old, tools={"iree-compiler": "3.13.0"})
    write_snapshot(workspace, "new", new, day=1)
    bucket = Report.open(workspace).board.buckets[0]
    edits.set_owners(bucket, ["ada"]).save(workspace)
    edits.set_issues(bucket, [issue_map.IssueRef("acme/compiler", 7)]).save(workspace)
    return workspace


def render(workspace, form, **options):
    return formats.render(Report.open(workspace), form, **options)


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_markdown(nights):
    text = render(nights, "markdown")
    for expected in (
        "| 7 | 6 | 3 | 1 | 1 |",
        "1 regressed, 1 fixed since `old`",
        "iree-compiler: 3.13.0 → 3.14.0",
        "| 2 | +1 | compile | `failed to legalize onnx.Resize` | torch-mlir | `ada` | [`acme/",
        "| `failed to legalize onnx.Pad` | 1 passed |",
        "| compile | 2 | 3.00 s | 1.50 s | 2.50 s | `test_add` |\n",
    ):
        assert expected in text
    assert "| run | 1 |" not in text


def test_markdown_fits_a_job_summary_and_says_what_it_left_out(workspace):
    cases = [f"{'模型' * 90}{number}" for number in range(1_800)]
    write_snapshot(workspace, "old", [passing(case) for case in cases])
    errors = [legalize_error(f"Op{chr(65 + n % 24)}{chr(97 + n // 24)}") for n in range(600)]
    write_snapshot(workspace, "new", list(map(failing, cases, errors * 3)), day=1)
    text = render(workspace, "markdown")
    assert len(text.encode()) <= markdown.MAX_BYTES
    assert "1,800 fail, in 600 buckets" in text and "Mass failure: 1,800" in text
    left_out = int(re.search(r"Left out for space: (\d+) smaller buckets", text)[1])
    assert left_out + text.count("| 3 | new |") == 600


def test_a_partial_run_does_not_lose_what_it_never_ran(nights):
    edits.accept(find_snapshot(nights)).save(nights)  # Most of this small suite's passes broke.
    write_snapshot(nights, "rerun", [passing("test_resize")], day=2, partial=True)
    changes = json.loads(render(nights, "json"))["changes"]
    assert (changes["counts"], len(changes["gone"])) == ({"fixed": 1}, 1)


def test_junit(nights):
    [suite] = root = ElementTree.fromstring(render(nights, "junit").encode())
    assert set(root.attrib) == {"name", "time", "tests", "failures", "errors"}  # As junit-10.xsd.
    assert [suite.get(key) for key in ("tests", "failures", "skipped")] == ["7", "5", "1"]
    failure = suite.find("testcase[@name='test_resize']/failure")
    assert failure.get("message") == "compile: failed to legalize onnx.Resize"
    assert failure.text == RESIZE.rstrip()
    assert len(suite.find("testcase[@name='test_add']")) == 0


def test_csv(nights):
    rows = {row["case"]: row for row in csv.DictReader(io.StringIO(render(nights, "csv")))}
    row = rows["test_resize"]
    assert (row["change"], row["owners"], row["issues"]) == ("regressed", "ada", "acme/compiler#7")
    assert (len(rows), rows["test_text"]["message"]) == (7, "strings")


def test_ops(nights):
    rows = {row["op"]: row for row in json.loads(render(nights, "ops", as_json=True))}
    assert list(rows) == ["onnx.Resize", "onnx.Max", "onnx.Add"]
    assert rows["onnx.Resize"]["blocks"] == ["test_big", "test_resize"]
    assert (rows["onnx.Resize"]["owners"], rows["onnx.Add"]["blocks"]) == (["ada"], [])
    assert "| `onnx.Add` | 2 | 2 | 1 | 1 | 1 | 0 |" in render(nights, "ops")


def test_an_inconclusive_pass_is_told_apart(workspace):
    write_snapshot(workspace, "old", [failing("a", PAD)])
    weak = passing("a", model=uses("Pad"), inconclusive=True, reason="inconclusive: zeros")
    write_snapshot(workspace, "new", [weak], day=1)
    assert "<system-out>inconclusive: zeros<" in render(workspace, "junit")
    assert "| 1 (1 inconclusive) | 0 |" in render(workspace, "ops")
    assert "`inconclusive pass`" in render(workspace, "markdown")


def test_xfail(nights, caplog):
    lists = json.loads(render(nights, "xfail"))
    assert {key: [n.removeprefix("onnx/node/generated/") for n in lists[key]] for key in lists} == {
        "skip_compile_tests": ["test_hang"],
        "skip_run_tests": [],
        "expected_compile_failures": ["test_big", "test_resize"],
        "expected_run_failures": ["test_range"],
    }
    assert lists["expected_run_failures"] == ["onnx/node/generated/test_range"]
    assert "test_types" in caplog.text
    wanted = ["failed to legalize onnx.Resize"]
    assert render(nights, "xfail", buckets=wanted) == "test_big\ntest_resize\n"


@pytest.mark.parametrize(
    ("fields", "info", "said"),
    [
        ({}, {}, None),
        ({"opset": None, "model": ModelFacts(opset=21)}, {}, None),
        ({"opset": None}, {}, "--opset 17 does, and this run did not for 1 case: test_a"),
        ({"opset": 21}, {}, "--opset 17"),
        ({"flags": ()}, {}, f"compiles with {KEEP_F64}"),
        ({"flags": (KEEP_F64, "--iree-opt-level=O3")}, {}, "lacks --iree-opt-level=O3"),
        ({"comparison": Comparison(0.5, 5e-5, 1.0)}, {}, "tolerance may let through"),
        ({"model": ModelFacts(opset=13, dtypes=("bf16",))}, {}, "tolerance may let through"),
        ({}, {"route": "torch-to-linalg"}, "torch-to-linalg route"),
        ({}, {"imported_from": "alt_e2eshark run"}, "another harness's"),
        ({"source": "onnx:node", "flags": ()}, {"imported_from": "pytest report log"}, None),
    ],
)
def test_xfail_warns_of_a_run_unlike_that_suites(workspace, caplog, fields, info, said):
    alike = {"model": ModelFacts(opset=13), "opset": 17, "flags": (KEEP_F64,)}
    alike["comparison"] = Comparison(0.5, 5e-3, 1.0)
    write_snapshot(workspace, "one", [failing("test_a", "", "compare", **alike | fields)], **info)
    render(workspace, "xfail")
    assert [said in message for message in caplog.messages] == ([True] if said else [])


@pytest.mark.parametrize("form", ["markdown", "html", "junit"])
def test_a_token_in_a_log_is_not_published(nights, form):
    text = render(nights, form)
    assert TOKEN not in text and "REDACTED" in text


@pytest.mark.parametrize("form", formats.FORMATS)
def test_a_token_in_a_note_is_not_published(nights, form):
    edits.set_note(Report.open(nights).board.buckets[0], f"fetch it with {TOKEN}").save(nights)
    text = render(nights, form)
    assert TOKEN not in text
    assert ("fetch it with REDACTED" in text) == (form in ("html", "json"))


@pytest.mark.parametrize("form", ["markdown", "html", "json"])
def test_a_token_in_a_flag_is_not_published(nights, form):
    flag = f"--remote-cache=https://ci:{TOKEN}@cache.example.com"
    write_snapshot(nights, "flagged", [passing("a")], day=2, flags=(flag,), command=flag)
    text = render(nights, form)
    assert TOKEN not in text and "REDACTED@cache.example.com" in text


@pytest.mark.parametrize("form", formats.FORMATS)
def test_an_empty_snapshot_has_every_report(workspace, form):
    write_snapshot(workspace, "old", [])
    write_snapshot(workspace, "new", [], day=1)
    assert render(workspace, form).endswith(("\n", "</html>"))


HOSTILE = ["<img src=x>", "</pre></script>", "`", "|", "\n", "\x1b[31m", "\0", "\uffff", '"', ";"]
HOSTILE += ["=1", "@ada", "-", "[a](http://x)", "{{ 1 }}", "]]>", " ", "a", "```"]


@settings(max_examples=25)
@example("=cmd;+1")
@given(st.lists(st.sampled_from(HOSTILE), min_size=1, max_size=8).map("".join))
def test_names_and_logs_stay_text(tmp_path_factory, text):
    workspace = Workspace(tmp_path_factory.mktemp("hostile"))
    write_snapshot(workspace, "old", [passing(text)], suite=text)
    result = failing(text, f"m.mlir:1:1: error: {text}\n{text}", steps=(Step("compile", 1, text),))
    write_snapshot(workspace, "new", [result], day=1, suite=text, tools={text: text})
    report = Report.open(workspace)

    unsafe = cmarkgfm.Options.CMARK_OPT_UNSAFE
    rendered = cmarkgfm.github_flavored_markdown_to_html(formats.render(report, "markdown"), unsafe)
    assert not {"img", "a", "script"} & {tag for tag, _ in Tags(rendered).tags}
    tags = [tag for tag, _ in Tags(formats.render(report, "html")).tags]
    assert "img" not in tags and tags.count("script") == 1
    assert len(ElementTree.fromstring(formats.render(report, "junit").encode())[0]) == 2
    header, row = csv.reader(io.StringIO(formats.render(report, "csv")))
    assert len(header) == len(row)
    assert not any(p.strip().startswith(tuple("=+-@")) for cell in row for p in cell.split(";"))


def test_the_page_needs_no_network(nights):
    page = Tags(render(nights, "html"))
    assert not [tag for tag, attributes in page.tags if "src" in attributes or tag == "link"]
    assert "url(" not in page.text and "@import" not in page.text
    bars = [a["title"] for _, a in page.tags if a.get("role") == "img" and "title" in a]
    assert bars == ["old: 1 pass, 5 fail", "new: 1 pass, 5 fail"]
    assert RANGE in page.text


def test_the_page_marks_a_mass_failure(workspace):
    write_snapshot(workspace, "old", [passing(case) for case in "ab"])
    write_snapshot(workspace, "new", [failing(case, PAD) for case in "ab"], day=1)
    assert 'title="new: 0 pass, 2 fail (mass failure)"' in render(workspace, "html")


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_a_link_to_a_search_filters_in_a_real_browser(nights, tmp_path):
    page = tmp_path / "report.html"
    page.write_text(render(nights, "html"), encoding="utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync dump-dom" + " no-sandbox" * (os.geteuid() == 0)
    command = ["chromium", *(f"--{flag}" for flag in flags.split())]
    command += [f"--user-data-dir={tmp_path / 'profile'}", f"{page.as_uri()}?q=ada+TEST_BIG"]
    shown = Tags(subprocess.run(command, capture_output=True, text=True, timeout=120).stdout)
    buckets = [a for _, a in shown.tags if a.get("class") == "bucket" and "hidden" not in a]
    assert len(buckets) == 1 and "1 failure in 1 bucket" in shown.text


def test_the_command(nights, triage):
    assert triage("report", "-o", "out/page.html").out == ""
    assert (nights.root / "out/page.html").read_text().startswith("<!doctype html>")
    data = triage("report", "--json", "--snapshot", "old", "--baseline", "new").json
    assert (data["snapshot"]["id"], data["changes"]["baseline"]["id"]) == ("old", "new")
    assert "did you mean 'junit'" in triage("report", "--format", "juint", status=2).err
    assert "xfail" in triage("report", "--format", "csv", "--bucket", "x", status=2).err


def test_each_owner_has_a_section(workspace):
    write_runs(workspace, "cpu", "E.R.....", "EER.....")
    write_runs(workspace, "rocm", "E.......", "EEEEEEEE")
    workspace.issue_map.write_text(
        '[[bucket]]\nid = "x"\nmatch.op = "Expand"\nowners = ["ada", "grace"]\nissues = "a/b#1"\n'
        '[[bucket]]\nid = "r"\nmatch.op = "Resize"\nowners = ["ada"]\npriority = "high"\n'
    )
    text = markdown.render(Report.open(workspace, "zoo-cpu-1")).partition("## Owners")[2]
    ada, grace = text.split("### `grace`")
    assert "3 failures in 2 buckets, 1 with no issue" in ada and "`r`" not in grace
    assert ada.index("| `r` | high |") < ada.index("| 2 | +1 | `x` | normal | [`a/b#1`]")
    night = rendering.render(Report.open(workspace))
    assert 'id="owner-grace"><summary><b>grace</b> 3 failures in 1 bucket<' in night
    outage = json.loads(formats.render(Report.open(workspace, "zoo-rocm-1"), "json"))
    assert [(one["owner"], one["failures"]) for one in outage["owners"]] == [
        ("ada", 1),
        ("grace", 1),
    ]
