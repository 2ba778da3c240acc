"""Plans for GitHub, as the preview needs them. Slow to import, so only its worker does."""

from dataclasses import dataclass, replace

from runner.control import Observer
from triage import issue_map
from triage.buckets import Bucket
from triage.github import describe, revising, service
from triage.github.access import NO_TOKEN
from triage.github.plan import Filing
from triage.github.region import without_markers
from triage.github.service import Client, Plan, SyncResult
from triage.snapshots import Snapshot
from triage.text import plural
from triage.tui.background import explain
from triage.workspace import Workspace

_NO_TOKEN = f"only a preview, as there is {NO_TOKEN.partition('. ')[0]}."
_NO_TRACKER = "only a preview. `triage track OWNER/REPO#N` gives it an issue."


@dataclass(frozen=True)
class Preview:
    plan: Plan
    client: Client | None  # None if it can't be applied.
    obstacle: str = ""  # Why not.
    offline_markdown: str = ""
    asked: bool = False  # It is of filing one bucket, rather than of a sync.

    @property
    def writable(self) -> bool:
        return self.client is not None and not self.plan.empty

    @property
    def draft(self) -> Filing | None:
        """The new issue that a person asked for, which they may edit."""
        return self.plan.filings[0] if self.asked and self.plan.filings else None

    def edited(self, workspace: Workspace) -> "Preview":
        assert self.draft
        filings = [revising.edit(workspace, self.draft)]
        return replace(self, plan=replace(self.plan, filings=filings))

    @property
    def summary(self) -> str:
        count = len(describe.actions(self.plan))
        offer = f"{plural(count, 'change')}; y writes {'it' if count == 1 else 'them'} to GitHub."
        return self.obstacle or (offer if count else "Nothing to change.")

    @property
    def cautions(self) -> list[str]:
        flaws = (filing.flaw for filing in self.plan.filings if filing.flaw)
        return [*self.plan.problems, *flaws, *describe.duplicates(self.plan)]

    @property
    def remarks(self) -> list[str]:
        return describe.remarks(self.plan)

    @property
    def markdown(self) -> str:
        updates = (f"# {u.seen.ref}\n\n{without_markers(u.text)}" for u in self.plan.updates)
        parts = (self.plan.markdown, *updates, self.offline_markdown)
        return "\n\n---\n\n".join(filter(None, parts))

    @property
    def diff(self) -> str:
        return "\n".join([*self.plan.problems, describe.describe(self.plan)])

    def write(self, workspace: Workspace, observer: Observer) -> SyncResult:
        assert self.client
        try:
            return service.apply(workspace, self.client, self.plan, observer.tell)
        except Exception as error:
            return SyncResult(problems=[explain(error)])


def of_sync(workspace: Workspace, snapshot: Snapshot | None, observer: Observer) -> Preview:
    decisions = issue_map.load(workspace)
    wanted = decisions.trackers or any(bucket.issues for bucket in decisions.buckets)
    if wanted and (client := service.connect(observer.tell)):
        return Preview(service.plan_sync(workspace, client), client)
    obstacle = _NO_TOKEN if wanted else _NO_TRACKER
    # A tracker names its suite. Without one, show the run that is being looked at.
    options = service.SyncOptions(snapshot.id if snapshot and not decisions.trackers else None)
    return Preview(Plan(), None, obstacle, service.preview_markdown(workspace, options))


def of_filing(
    workspace: Workspace, snapshot: Snapshot, bucket: Bucket, repo: str, observer: Observer
) -> Preview:
    client = service.connect(observer.tell)
    plan = service.plan_filing(workspace, client, snapshot, bucket, repo=repo)
    return Preview(plan, client, "" if client else _NO_TOKEN, asked=True)
