"""Keeping each issue's last word and merged fix current, in few requests."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from triage.github.client import ACTIONS_LOGIN, PAGE_SIZE, Client
from triage.github.errors import GitHubError
from triage.github.issue import Comment, Heard, IssueState
from triage.github.issue_reader import FEW, IssuesRead
from triage.github.owners import canonical
from triage.github.region import is_sync_comment, was_filed
from triage.github.threads import Question, Thread, ask_graphql, ask_rest
from triage.issue_map import IssueRef
from triage.text import plural

MAX_KEPT = 8_000  # Characters of a comment.
# Editing or hiding a comment need not change its issue, so each sync asks again about some.
AGAIN_BY_GRAPHQL = PAGE_SIZE
AGAIN_BY_REST = 3


def hear(
    client: Client,
    found: IssuesRead,
    managed: Collection[IssueRef],
    authors: Sequence[str],
    *,
    read_all: bool = False,
) -> None:
    """Adds to the issues of `found`. What can't be asked stays as it was known."""
    known, asked_as, questions = found.before, {}, []
    for ref, issue in found.issues.items():
        question = Question(issue, ref in managed and bool(issue.comments), issue.label == "closed")
        old = known.get(ref, issue)
        heard, fix = old.heard, issue.fix or old.fix
        if heard and not question.comments:
            heard = replace(heard, last_word=None)
        fix = fix if issue.label in ("closed", "merged") else None
        issue = found.issues[ref] = replace(issue, heard=heard, fix=fix)
        if (question.comments or question.fix) and ref not in found.errors:
            asked_as[issue.ref] = ref
            questions.append(Question(issue, question.comments, question.fix))
    questions.sort(key=lambda q: (q.issue.heard.at if q.issue.heard else 0, -q.issue.updated))
    changed = [q for q in questions if read_all or _has_changed(q)]
    again = [q for q in questions if not (read_all or _has_changed(q)) and _may_differ(q)]

    def keep(question: Question, thread: Thread) -> None:
        issue = question.issue
        word = _last_word(issue, thread.comments, authors)
        now = client.transport.last_reply_time
        heard = Heard(now, issue.updated, issue.comments * question.comments, word)
        same = issue.fix and thread.fix and issue.fix.pull == thread.fix.pull
        fix = issue.fix if same else thread.fix  # Ours may say which compiler has it.
        found.issues[asked_as[issue.ref]] = replace(issue, heard=heard, fix=fix)

    try:
        threads = ask_graphql(client, [*changed, *again[:AGAIN_BY_GRAPHQL]])
    except GitHubError:
        threads = {}
    # One request for each: a fresh checkout must not spend them all on what may be old news.
    afford_all = read_all or len(found.issues) <= FEW + 1
    spare, waiting = AGAIN_BY_REST, 0
    for question in (*changed, *again[:AGAIN_BY_GRAPHQL]):
        issue = question.issue
        if issue.ref in threads:
            keep(question, threads[issue.ref])
            continue
        is_new = read_all or _has_changed(question)
        due = is_new and (afford_all or issue.heard or issue.ref not in known)
        if not due and (spare := spare - 1) < 0:
            waiting += is_new and question.comments
            continue
        try:
            keep(question, ask_rest(client, question))
        except GitHubError as error:
            found.notes.append(f"{issue.ref}: could not read what was said on it: {error}")
    if waiting:
        found.notes.append(
            f"the comments of {plural(waiting, 'issue')} are still to be read, as GraphQL did not "
            "answer; --read-all reads them now"
        )


def _has_changed(question: Question) -> bool:
    issue, heard = question.issue, question.issue.heard
    count = issue.comments * question.comments
    return not heard or (heard.updated, heard.comments) != (issue.updated, count)


def _may_differ(question: Question) -> bool:
    """Times are whole seconds, so a change in the second that it was read leaves no trace."""
    heard = question.issue.heard
    return bool(heard and (heard.last_word or heard.at <= heard.updated))


def _last_word(
    issue: IssueState, comments: Sequence[Comment], authors: Sequence[str]
) -> Comment | None:
    """Unless it is the tool's, or that of an account which runs it. Other bots say nothing."""
    ours = canonical([*authors, *[issue.author] * was_filed(issue.body or "")])
    for comment in reversed(comments):
        # GraphQL spells a bot's login without its suffix.
        actions = comment.author.removesuffix("[bot]") == ACTIONS_LOGIN.removesuffix("[bot]")
        if comment.by_bot:
            if (actions or comment.by_us) and is_sync_comment(comment.body):
                return None
        elif comment.by_us or comment.author.lower() in ours:
            return None
        else:
            cut = "…" * (len(comment.body) > MAX_KEPT)
            return replace(comment, body=comment.body[:MAX_KEPT] + cut)
    return None
