"""`digest --post`, against a webhook on loopback."""

import re
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from runner.errors import InputError, TriageError
from tests.overview.runs import write_run
from tests.support import failing, legalize_error, write_snapshot
from triage.cli.main import app
from triage.digest.sending import only_sender
from triage.digest.webhook import Webhook
from triage.digest.writing import MAX_MESSAGE, slack_quote

OK = (200, "ok")


@pytest.fixture
def post(workspace, slack, caplog):
    def invoke(status=0):
        arguments = ["-C", str(workspace.root), "digest", "--post"]
        done = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert done.exit_code == status, done.output
        stored = b"".join(f.read_bytes() for f in workspace.root.rglob("*") if f.is_file())
        assert slack.secret not in done.output + caplog.text + stored.decode(errors="replace")
        return done.stderr

    return invoke


@pytest.fixture
def owners(workspace, run):
    write_run(workspace, "cpu", 0, "E...")
    run("assign", "Expand", "ada", "bob", "cy")


def heard(slack):
    return [re.search(r"`(\w+)`", text)[1] for text in slack.texts]


def test_each_owner_is_told_once_even_from_a_fresh_checkout(workspace, owners, slack, post):
    assert "Told ada, bob, cy" in post()
    assert heard(slack) == ["ada", "bob", "cy"] and slack.waits == [1, 1]
    recorded = workspace.issue_map.read_text()
    shutil.rmtree(workspace.state)
    assert "No news" in post() and len(slack.texts) == 3
    assert workspace.issue_map.read_text() == recorded


def test_it_waits_as_it_is_asked_and_tries_again(owners, slack, post):
    slack.answers = [(429, "", ("Retry-After", "7")), (500, "rollup_error"), OK]
    post()
    assert heard(slack) == ["ada", "bob", "cy"] and slack.waits == [7, 2, 1, 1]


@pytest.mark.parametrize(
    ("answers", "said", "first"),
    [
        ([(410, "channel_is_archived")], "bob: the webhook answered 410 channel_is_arch", ["ada"]),
        ([(404, "no /services/T0/B0/s3cr3tpath")], "answered 404\nerror: cy: not tried", ["ada"]),
        ([(302, "", ("Location", "/elsewhere"))], "answered 302", ["ada"]),
        ([(400, "invalid_payload")], "could not read the message", ["ada", "cy"]),
        ([(503, "")] * 4, "503, 4 times", ["ada"]),
        ([(429, "", ("Retry-After", "3600"))], "a wait of 3,600 s", ["ada"]),
        ([(None, "")], "may have arrived", ["ada"]),
    ],
)
def test_after_a_failure_a_rerun_sends_the_rest(owners, slack, post, answers, said, first):
    slack.answers = [OK, *answers]
    assert said in post(status=1) and heard(slack) == first
    post()
    assert sorted(heard(slack)) == ["ada", "bob", "cy"]


def test_nothing_is_used_up_when_nothing_can_be_sent(workspace, owners, slack, post):
    with only_sender(workspace), pytest.raises(TriageError, match="another triage is sending"):
        post()
    slack.close()
    assert "can't be reached, 4 times" in post(status=1)
    assert "[[told]]" not in workspace.issue_map.read_text()


@pytest.mark.parametrize(
    "address", ["", "hooks.invalid/s3", "http://hooks.invalid/s3", "https://[s3"]
)
def test_a_bad_address_is_refused_without_being_repeated(monkeypatch, address):
    monkeypatch.setenv("SLACK_WEBHOOK_URL", address)
    with pytest.raises(InputError, match="SLACK_WEBHOOK_URL") as refusal:
        Webhook.from_environment(print)
    assert "s3" not in str(refusal.value)


def test_a_long_digest_is_parted_and_resumed_and_mentions_nobody(workspace, run, slack, post):
    ops = [f"Op{a}{b}" for a in "abcde" for b in "abcdef"]
    name = f"<!channel> `@here` <@U1> ghp_{'a1' * 18} "
    write_snapshot(workspace, "night", [failing(name + op, legalize_error(op)) for op in ops])
    run("assign", "stage:compile", "ada")
    slack.answers = [OK, (403, "action_prohibited")]
    post(status=1), post()
    sent = "\n".join(slack.texts)
    assert len(slack.texts) > 1 and max(map(len, slack.texts)) <= MAX_MESSAGE
    assert sorted(re.findall(r"onnx\.(\w+)", sent)) == ops
    assert "&lt;!channel&gt;" in sent and not re.search(r"<|@\w|ghp_", sent)


@given(st.text("<>@!#&`*_\n\x1b a") | st.text())
def test_quoted_text_stays_inside_its_quotes(text):
    assert re.fullmatch(r"(`([^`<>&@\n]|&(amp|lt|gt);|@\u200b)+`)?", slack_quote(text))
