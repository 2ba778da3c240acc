"""A digest as Markdown, as Slack's messages, and as JSON."""

import html
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from triage.digest.news import BucketNews, OwnerDigest, Quoted
from triage.github.issue import issue_url
from triage.issue_map import IssueRef
from triage.text import markdown, plural, printable
from triage.text.privacy import Scrubber

MAX_MESSAGE = 4000  # Characters. Slack advises no more, and cuts a message at ten times that.

_MAX_QUOTED = 120
_MAX_ISSUES = 5


class _Markup(NamedTuple):
    quote: Callable[[str], str]
    issue: Callable[[IssueRef], str]
    bullets: tuple[str, str]


def slack_quote(text: str) -> str:
    """Only `<…>` mentions anyone on Slack, but servers that imitate it act on a bare `@name`."""
    line = " ".join(printable(text).split()).replace("`", "'").replace("@", "@\u200b")
    return f"`{html.escape(line, quote=False)}`" if line else ""


_PLAIN = _Markup(printable, str, ("", ""))
_MARKDOWN = _Markup(markdown.code_span, str, ("- ", "  - "))
_SLACK = _Markup(slack_quote, lambda ref: f"<{issue_url(ref)}|{ref}>", ("• ", "      ◦ "))


class SlackMessage(NamedTuple):
    text: str
    buckets: list[BucketNews]


def as_markdown(digest: OwnerDigest, scrubber: Scrubber) -> str:
    entries = (_entry(item, _MARKDOWN, scrubber) for item in digest.buckets)
    return "\n".join([f"## {markdown.prose(digest.owner)}: {_tally(digest)}\n", *entries])


def as_messages(digest: OwnerDigest, scrubber: Scrubber) -> Iterator[SlackMessage]:
    """Parted between buckets, so that each can be recorded as it is sent."""
    heading = f"Triage news for {slack_quote(digest.owner)}"
    message = SlackMessage(f"{heading}: {_tally(digest)}", [])
    for item in digest.buckets:
        entry = _entry(item, _SLACK, scrubber)
        if message.buckets and len(message.text) + len(entry) >= MAX_MESSAGE:
            yield message
            message = SlackMessage(f"{heading}, continued", [])
        message = SlackMessage(f"{message.text}\n{entry}", [*message.buckets, item])
    yield message


def as_json(digest: OwnerDigest, scrubber: Scrubber) -> dict[str, object]:
    buckets = [
        {
            "id": bucket.id,
            "title": scrubber.text(bucket.title),
            "count": record.count,
            "priority": bucket.priority,
            "issues": list(map(str, bucket.issues)),
            "news": [{"kind": n.kind, "text": _line(n.parts, _PLAIN, scrubber)} for n in news],
        }
        for bucket, news, record in digest.buckets
    ]
    return {"owner": digest.owner, "buckets": buckets}


def _tally(digest: OwnerDigest) -> str:
    return f"{plural(len(digest.buckets), 'bucket')} with news"


def _entry(item: BucketNews, markup: _Markup, scrubber: Scrubber) -> str:
    bucket, (outer, inner) = item.bucket, markup.bullets
    head: list[str | Quoted | IssueRef] = [Quoted(bucket.title), f" ({bucket.short_id})"]
    head += [f": {plural(item.record.count, 'failure')}"] * bool(item.record.count)
    head += [", high priority"] * (bucket.priority == "high")
    head += [part for ref in bucket.issues[:_MAX_ISSUES] for part in (", ", ref)]
    lines = (inner + _line(news.parts, markup, scrubber) for news in item.news)
    return "\n".join([outer + _line(head, markup, scrubber), *lines])


def _line(parts: Iterable[str | Quoted | IssueRef], markup: _Markup, scrubber: Scrubber) -> str:
    def written(part: str | Quoted | IssueRef) -> str:
        if isinstance(part, Quoted):
            return markup.quote(markdown.clip(scrubber.text(part.text), _MAX_QUOTED))
        return markup.issue(part) if isinstance(part, IssueRef) else part

    return "".join(map(written, parts))
