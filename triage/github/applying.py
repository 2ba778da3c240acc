"""Carrying out a plan so that it can be killed at any request and run again.

Every write is preceded by a look at whether it is needed still, and an issue's state is written
last, in the same request that closes or reopens it.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from filelock import FileLock, Timeout
from msgspec.structs import replace

from runner.errors import TriageError
from triage.github import map_edits
from triage.github.client import Client
from triage.github.errors import UnusableError
from triage.github.issue import IssueState, issue_url
from triage.github.known import remember_writes
from triage.github.owners import canonical, with_refused, without
from triage.github.plan import Filing, IssueUpdate, Plan, TrackerUpdate
from triage.github.planning.trackers import tracker_body
from triage.github.region import Region
from triage.github.revising import edits_path
from triage.github.state import BucketState
from triage.github.writes import Writer, check_unchanged
from triage.issue_map import IssueRef, edits
from triage.text import one_line
from triage.workspace import Workspace

OnStep = Callable[[str], None]


@dataclass
class SyncResult:
    done: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # Such as a login that GitHub refused.
    problems: list[str] = field(default_factory=list)  # The plan's own included.
    filed: list[IssueRef] = field(default_factory=list)


def apply(
    workspace: Workspace, client: Client, plan: Plan, progress: OnStep = lambda step: None
) -> SyncResult:
    """One issue's failure doesn't stop the others. `progress` hears of each step that is done."""
    client.transport.start_job()
    job = _Job(workspace, client, plan, progress)
    try:
        with _only_sync(workspace):
            job.run()
    except UnusableError as error:
        job.outcome.problems.append(f"stopped: {error}")
    finally:
        remember_writes(workspace, job.writer.touched.values(), job.turned)
    return job.outcome


@contextmanager
def _only_sync(workspace: Workspace) -> Iterator[None]:
    """Two at once could each look for an issue, find none, and file it."""
    lock = FileLock(workspace.state / "github.lock", timeout=0)
    try:
        workspace.ensure_state()
        lock.acquire()
    except Timeout:
        raise UnusableError("another triage is writing to GitHub from this workspace") from None
    except OSError:
        pass  # A read-only checkout can still update its trackers.
    try:
        yield
    finally:
        lock.release()


class _Job:
    def __init__(self, workspace: Workspace, client: Client, plan: Plan, progress: OnStep) -> None:
        self.workspace, self.plan, self.progress = workspace, plan, progress
        self.outcome = SyncResult(problems=list(plan.problems))
        self.writer = Writer(client, plan.authors, self.outcome.notes)
        self.filed: dict[str, IssueRef] = {}
        self.turned: set[IssueRef] = set()

    def run(self) -> None:
        if self.plan.relinks:
            with self._reporting_errors(self.workspace.issue_map.name):
                map_edits.relink(self.plan.relinks).save(self.workspace)
                for relink in self.plan.relinks:
                    self._did(f"{relink.old}: replaced by {relink.new} in the issue map")
        for filing in self.plan.filings:
            with self._reporting_errors(
                f"can't file {filing.title} in {filing.repo or 'any repository'}"
            ):
                self._file(filing)
        for update in self.plan.updates:
            with self._reporting_errors(str(update.seen.ref)):
                self._update(update)
        for tracker in self.plan.trackers:
            with self._reporting_errors(str(tracker.seen.ref)):
                self._write_tracker(tracker)

    @contextmanager
    def _reporting_errors(self, what: str) -> Iterator[None]:
        try:
            yield
        except UnusableError:
            raise
        except TriageError as error:
            self.outcome.problems.append(f"{what}: {error}")
        except OSError as error:
            self.outcome.problems.append(f"{what}: {error.filename}: {error.strerror}")

    def _did(self, what: str) -> None:
        self.outcome.done.append(what)
        self.progress(what)

    def _file(self, filing: Filing) -> None:
        if not filing.repo:
            raise TriageError("no [[route]] gives a repository for it")
        if filing.flaw:
            raise TriageError(filing.flaw)
        ref = self.writer.create(filing).ref
        self.outcome.filed.append(ref)
        verb = "found again" if filing.existing else "filed"
        self._did(f"{ref}: {verb} {filing.title} at {issue_url(ref)}")
        if not (bucket := filing.bucket):
            return
        # The link is saved last, so that whatever is interrupted is adopted and finished.
        with self._reporting_errors(str(ref)):
            self.writer.add_labels(ref, filing.labels)
        with self._reporting_errors(str(ref)):
            self._assign_first_owners(ref, bucket.owners)
        edits.set_issues(bucket, [ref], managed=True).save(self.workspace)
        self.filed[bucket.id] = ref
        edits_path(self.workspace, filing).unlink(missing_ok=True)
        if filing.suggested:
            owners = " ".join(filing.suggested)
            self.outcome.notes.append(
                f"{ref}: the route suggests `triage assign {bucket.id} {owners}`"
            )

    def _assign_first_owners(self, ref: IssueRef, owners: tuple[str, ...]) -> None:
        issue = self.writer.touched[ref]
        old = Region.find(issue.body or "").state_as(BucketState)
        if not owners or not old or old.owners or old.refused:
            return  # Past its first owners, changes are for a sync to merge.
        refused = self._assign(ref, without(owners, issue.assignees), True)
        state = with_refused(replace(old, owners=canonical(owners)), refused, ())

        def body(fresh: IssueState) -> str:
            region = Region.find(fresh.body or "")
            return region.filled(region.text, state)

        self.writer.rewrite(issue, body)

    def _assign(self, ref: IssueRef, logins: tuple[str, ...], assigned: bool) -> list[str]:
        """Gives the logins that were refused."""
        refused = []
        for login in logins:
            if self.writer.set_assignee(ref, login, assigned):
                self._did(f"{ref}: {'assigned' if assigned else 'unassigned'} {login}")
            else:
                refused.append(login)
        return refused

    def _update(self, update: IssueUpdate) -> None:
        seen, ref = update.seen, update.seen.ref
        if update.assign or update.unassign or update.claim or update.turn:
            check_unchanged(seen, self.writer.read(ref), label_too=bool(update.turn))
        if update.claim and map_edits.take_claim(update.claim).save(self.workspace):
            self._did(f"{ref}: took its assignees as the owners of {one_line(update.title)}")
        not_removed = self._assign(ref, update.unassign, False)
        not_added = self._assign(ref, update.assign, True)
        state = update.state
        if not_added or not_removed:
            state = with_refused(state, not_added, not_removed)
        if update.turn:
            self.writer.comment_once(ref, state.turns, update.comment)
            self.turned.add(ref)

        def body(fresh: IssueState) -> str:
            return Region.find(fresh.body or "").filled(update.text, state)

        if self.writer.rewrite(seen, body, update.turn, update.new_title):
            did = {"close": "closed", "reopen": "reopened", None: "updated"}[update.turn]
            retitled = self.writer.touched[ref].title == update.new_title
            self._did(f"{ref}: {did}" + f", and retitled {update.new_title}" * retitled)

    def _write_tracker(self, update: TrackerUpdate) -> None:
        linked = {*self.plan.issues, *self.filed.values()}
        touched = {
            ref: replace(issue, fix=self.plan.issues.get(ref, issue).fix)
            for ref, issue in self.writer.touched.items()
            if ref in linked
        }

        def body(fresh: IssueState) -> str | None:
            return tracker_body(update, fresh, self.filed, self.plan.issues | touched)

        if self.writer.rewrite(update.seen, body):
            self._did(f"{update.seen.ref}: updated the tracker")
