"""Sending digests, and recording each message as it is taken, so that a rerun sends the rest."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from runner.errors import TriageError
from triage.digest.news import BucketNews, OwnerDigest
from triage.digest.webhook import MessageRefusedError, Webhook
from triage.digest.writing import as_messages
from triage.issue_map.schema import Told
from triage.issue_map.storage import StoredMap
from triage.issue_map.told import record_told
from triage.text.privacy import Scrubber
from triage.workspace import Workspace


@contextmanager
def only_sender(workspace: Workspace) -> Iterator[None]:
    """Two at once would both find the same news. Read it inside this."""
    from filelock import FileLock, Timeout

    StoredMap.read(workspace).check_writable()  # Or what is sent could not be recorded.
    lock = FileLock(workspace.ensure_state() / "digest.lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise TriageError("another triage is sending digests from this workspace") from None
    try:
        yield
    finally:
        lock.release()


def mark_told(workspace: Workspace, digest: OwnerDigest, buckets: Sequence[BucketNews]) -> None:
    told = Told(digest.owner, digest.runs, {item.bucket.id: item.record for item in buckets})
    record_told(told).save(workspace, undoable=False)


def post_digests(
    workspace: Workspace, digests: Sequence[OwnerDigest], webhook: Webhook, scrubber: Scrubber
) -> dict[str, str]:
    """Why each owner has not had all of theirs. Empty if all have."""
    problems: dict[str, str] = {}
    for number, digest in enumerate(digests):
        for message in as_messages(digest, scrubber):
            try:
                webhook.post(message.text)
                _record_sent(workspace, digest, message.buckets)
            except MessageRefusedError as error:
                problems[digest.owner] = str(error)
            except TriageError as error:
                rest = {other.owner: "not tried" for other in digests[number + 1 :]}
                return problems | {digest.owner: str(error)} | rest
    return problems


def _record_sent(workspace: Workspace, digest: OwnerDigest, buckets: Sequence[BucketNews]) -> None:
    try:
        mark_told(workspace, digest, buckets)
    except (TriageError, OSError) as error:
        raise TriageError(
            f"a message was sent but not recorded, so it will repeat: {error}"
        ) from error
