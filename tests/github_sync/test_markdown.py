"""Whatever a log or a name holds, GitHub's own renderer must show it as text."""

import re
from datetime import UTC, datetime
from html.parser import HTMLParser
from pathlib import Path

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from triage.buckets.proofs import ProofRow, ProofTable
from triage.findings.records import LitTest
from triage.github.region import BEGIN, END, Region, neutralised
from triage.github.render.draft import draft_title, render_draft
from triage.github.render.lessons import lessons_in, note_lesson, render_lessons
from triage.github.render.status import closing_comment, render_status, reopening_comment
from triage.github.render.tracker import render_tracker
from triage.github.state import BucketState, Shown, TrackerState
from triage.github.views import (
    CauseView,
    DraftView,
    IssueFiles,
    IssueStatus,
    ModelRow,
    RunView,
    StatusView,
    TrackerColumn,
    TrackerRow,
    TrackerView,
)
from triage.snapshots import Snapshot, SnapshotInfo
from triage.text import markdown

PIECES = [
    *(
        "@main",
        "#12",
        "GH-3",
        "a/b#4",
        "deadbee1",
        "www.example.com",
        "https://example.com/a/issues/1",
    ),
    *("|", "\\", "\\|", "`", "``", "```", "~~~", "\n", "\r", "\r\n", "\n\n", " ", "    ", "\t"),
    *(
        "<b>",
        "vector<int>",
        "</details>",
        "<!--",
        "-->",
        "&#64;x",
        "[a](b)",
        "![",
        "]",
        "*",
        "_",
        "$",
    ),
    *(
        f"\n{END}\n",
        f"\n{BEGIN}\n",
        "\n<!-- triage:state v1 {} -->\n",
        "# ",
        "- ",
        "1. ",
        "===",
        "> ",
    ),
    *(
        "\x1b[31m",
        "\x00",
        "\u2028",
        "\u202e",
        "\x0c",
        "\x85",
        "é",
        "word",
        ":smile:",
        "(",
        ")",
        ".",
    ),
]
hostile = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=10).map("".join)
ACTED_ON = re.compile(r"@\w|#\d|GH-\d|\bdeadbee1\b|:smile:")


class Page(HTMLParser):
    """Rendered Markdown: its structure, its code, and the prose that GitHub would act on."""

    def __init__(self, text):
        super().__init__()
        self.tags, self.prose, self.code, self._in_code = [], "", [], False
        self.feed(cmarkgfm.github_flavored_markdown_to_html(text, Options.CMARK_OPT_UNSAFE))

    def handle_starttag(self, tag, attrs):
        if tag == "code":
            self._in_code = True
            self.code.append("")
            self.prose += " "
        else:
            self.tags.append(tag)

    def handle_endtag(self, tag):
        self._in_code = False

    def handle_data(self, data):
        if self._in_code:
            self.code[-1] += data
        else:
            self.prose += data


def printable_words(text):
    return text.split() if text.replace("\n", "").isprintable() else None


@given(hostile)
def test_a_span_in_a_cell_is_verbatim(text):
    page = Page(markdown.table(["a", "b"], [[markdown.code_span(text), "last"]]))
    assert page.tags.count("td") == 2 and page.prose.split() == ["a", "b", "last"]
    assert printable_words(text) in (None, "".join(page.code).split())


@given(hostile)
def test_a_folded_block_is_verbatim(text):
    page = Page(markdown.details("Log", markdown.code_block(text)) + "\n\nafter")
    assert page.tags == ["details", "summary", "pre", "p"] and page.prose.split() == [
        "Log",
        "after",
    ]
    assert printable_words(text) in (None, page.code[0].split())


@given(hostile)
def test_prose_is_inert(text):
    page = Page(markdown.prose(text))
    assert page.tags in ([], ["p"]) and not ACTED_ON.search(page.prose)


def test_prose_leaves_plain_sentences_alone():
    sentence = "It's the old opset (9), so try `--opset 17`: 3.5% won't pass."
    assert markdown.prose(sentence) == sentence
    assert markdown.prose("Ask @ada, or try --flag=false.") == "Ask `@ada`, or try `--flag=false`."


@given(hostile)
def test_a_link_goes_only_to_its_address(text):
    page = Page(markdown.table(["a"], [[markdown.link("Logs", f"https://example.com/{text}")]]))
    assert page.tags.count("a") == 1 and page.prose.split() == ["a", "Logs"]


def run_named(text):
    info = SnapshotInfo(suite=text, config=text, time=datetime(2026, 1, 1, tzinfo=UTC))
    run = RunView.of(Snapshot(Path("run"), info))
    return replace(run, snapshot=text, tools={text: text}, target=text, flags=(text,), command=text)


def tracker(text, layout):
    funnel = {"models": 4, "compile": 1, "pass": 0, "fail": 3, "skip": 1}
    column = TrackerColumn(run_named(text), funnel, run_named(text), funnel)
    row = TrackerRow("a", text, "compile", ((text, f"{text}2", f"{text}3"),) * 2, (1, 0), note=text)
    rows = (
        row,
        replace(row, key="b", muted=True, causes=text),
        TrackerRow("c", text, "", ((), ()), (1, 1), fixed=True),
    )
    models = [ModelRow(text, 0, "skip", "run", (), text, key, False) for key in ("a", "")]
    return render_tracker(
        TrackerView(layout, (column, column), rows, (), tuple(models)), {}, 60_000
    )


def issue_texts(text):
    run = run_named(text)
    failing = IssueStatus(run, 9, {text: (text,)}, 1, 0, (), 0, {})
    gone = replace(failing, sources={})
    statuses = (failing, replace(gone, stuck=(text,)), replace(gone, streak=1, fixed_in=run.tools))
    view = StatusView((*statuses, replace(gone, elsewhere=(text,))), 3)
    names = dict.fromkeys(("title", "case", "source", "error", "shared", "advice", "note"), text)
    draft = DraftView(
        **names,
        run=run,
        count=2,
        stage="compile",
        layer="model",
        ending="",
        log=f"before\n{text}",
        commands=(text,),
        model="",
        parts=(text,),
        related=(),
        reproducer=IssueFiles({text: text}, (text,), doubt=text),
        dispatch=IssueFiles({"dispatch.mlir": text}),
        lit_test=LitTest(text, 1, 1, text),
        crash_site=text,
        findings=(f"Verdict: {text}",),
        reduced="a",
    )
    proof = ProofTable(text, (ProofRow(text, text, "same"),))
    proved = replace(draft, cause=CauseView(True, text, text, True, (proof,), "all pass", text))
    parts = [
        render_draft(draft),
        render_draft(proved),
        render_lessons([*lessons_in(proved), note_lesson(text)]),
        render_status(view, 9_000),
        closing_comment(view),
    ]
    return "\n\n".join([*parts, reopening_comment(view)]), draft_title(draft)


@pytest.mark.parametrize("layout", ["table", "checklist", "models", "issue"])
@given(hostile)
def test_log_text_changes_nothing_but_the_words(layout, text):
    def body(words):
        rendered = issue_texts(words)[0] if layout == "issue" else tracker(words, layout)
        state = TrackerState(runs={words: Shown(1.0, 2, 3)}, logs=words)
        return rendered, state, Region("Above\n\n", "\nBelow").filled(rendered, state)

    rendered, state, whole = body(f"x{text}")
    page = Page(whole)
    harmless = "x" * len(f"x{text}")  # Long names are folded.
    assert page.tags == Page(body(harmless)[2]).tags
    assert not ACTED_ON.search(page.prose) and page.prose.split()[-1] == "Below"
    for saved in (whole, whole.replace("\n", "\r\n")):
        region = Region.find(saved)
        assert (region.before.strip(), region.after.strip()) == ("Above", "Below")
        assert region.text == neutralised(rendered) and region.untouched
        assert replace(region.state, text="") == state


@given(hostile)
def test_a_title_is_one_line_that_mentions_nobody(text):
    title = issue_texts(f"x{text}")[1]
    assert title.splitlines() == [title]
    assert not re.search("[@#]", re.sub("^`[^`]*`$", "", title))


def test_a_region_of_version_1_opens():
    state = (
        '{"kind":"bucket","filed":"0123456789ab","owners":["ada"],"turns":1,"added_later":true,'
        '"runs":{"zoo/cpu":{"time":1767225600.0,"streak":2,"members":{"compile":"ypeBEg=="}}}}'
    )
    found = Region.find(f"{BEGIN}\n\nText\n\n<!-- triage:state v1 {state} -->\n{END}")
    opened = found.state_as(BucketState)
    assert (found.text, opened.owners, opened.runs["zoo/cpu"].streak) == ("Text", ("ada",), 2)
