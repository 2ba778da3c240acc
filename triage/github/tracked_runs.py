"""The snapshots that a sync speaks for: one current run of each suite and configuration."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime
from functools import cached_property

from msgspec.structs import replace

from runner.errors import InputError
from runner.results import Result
from runner.toml_schema import did_you_mean
from triage.buckets import Bucket, regroup
from triage.buckets.learning import failures_of
from triage.buckets.regrouping import Regrouping
from triage.findings.lookup import Findings
from triage.github.state import Shown, case_tag
from triage.history.baseline import Loss, covered_by
from triage.history.index import Index, Trends, open_index
from triage.issue_map import IssueMap
from triage.issue_map.github_schema import Tracker
from triage.overview.night import Night
from triage.snapshots import Snapshot, list_snapshots
from triage.snapshots.catalog import best_of_each_kind
from triage.text.privacy import Scrubber
from triage.workspace import Workspace

_TICK = 1e-3  # A time that was stored as a float may have lost its last digit.


class Feed:
    """The runs of one suite and configuration, read only as far as they are asked about."""

    def __init__(self, key: str, current: Snapshot, index: Index, findings: Findings) -> None:
        self.key = key  # `suite/config`, as it is written in an issue.
        self.current = current
        self.suite, self.config = current.info.suite, current.info.config
        self.time = current.info.time.timestamp()
        self._index, self._findings = index, findings
        self._buckets: dict[str, dict[str, Bucket]] = {}
        self._tags: dict[str, dict[bytes, Result]] = {}
        kin = [s for s in index.snapshots if s.kind == current.kind]
        self.earlier = [s for s in kin if s.whole and _moment(s) < _moment(current)]
        self.later = [s for s in kin if _moment(s) > _moment(current)]

    @cached_property
    def previous(self) -> Snapshot | None:
        """The run to show changes against."""
        return self._index.baseline(self.current).snapshot

    @cached_property
    def before(self) -> dict[str, Result]:
        """Its results, of the cases that the current run covers."""
        results = covered_by(self.previous, self.current) if self.previous else ()
        return {result.case: result for result in results}

    @cached_property
    def regrouping(self) -> Regrouping:
        old = self.buckets(self.previous) if self.previous else {}
        return Regrouping.between(old.values(), self.buckets().values(), self._index.issue_map)

    @cached_property
    def counts_before(self) -> Counter[str]:
        """By bucket, among `before`."""
        earlier = self.regrouping.earlier
        return Counter(earlier[case] for case in self.before if case in earlier)

    @cached_property
    def held_elsewhere(self) -> dict[str, set[str]]:
        """By bucket, the cases that still have its failure, but are listed in another."""
        return self._index.held_elsewhere(self.current)

    @cached_property
    def guessed(self) -> dict[str, set[str]]:
        """By bucket, the cases that are likely to join it once they are investigated."""
        found = defaultdict(set)
        for failure in (f for bucket in self.buckets().values() for f in bucket.failures):
            if guess := failure.guess:
                found[self._index.issue_map.resolve(guess.cause.id)].add(failure.result.case)
        return dict(found)

    def former_members(self, bucket_id: str) -> dict[str, Result]:
        if not self._trends or bucket_id not in self._trends.counts:
            return {}
        return self._index.former_members(self.current, [bucket_id])[bucket_id]

    def buckets(self, snapshot: Snapshot | None = None) -> dict[str, Bucket]:
        """By id, largest first."""
        snapshot = snapshot or self.current
        if snapshot.id not in self._buckets:
            found = regroup(failures_of(snapshot, self._findings), self._index.issue_map, snapshot)
            self._buckets[snapshot.id] = {bucket.id: bucket for bucket in found}
        return self._buckets[snapshot.id]

    def results_by_tag(self, snapshot: Snapshot) -> dict[bytes, Result]:
        if snapshot.id not in self._tags:
            self._tags[snapshot.id] = {case_tag(c): r for c, r in snapshot.results.items()}
        return self._tags[snapshot.id]

    def sightings(self, bucket_id: str) -> list[Snapshot]:
        """The earlier runs that had a bucket, newest first. An outage doesn't count."""
        if not (trends := self._trends) or bucket_id not in trends.counts:
            return []
        runs = zip(trends.snapshots, trends.counts[bucket_id], trends.outages, strict=True)
        return [snapshot for snapshot, count, broken in runs if count and not broken][::-1]

    def seen_within(self, runs: int) -> list[str]:
        """The ids of the buckets that the last few runs before the current one had."""
        if not (trends := self._trends):
            return []
        sound = [position for position, outage in enumerate(trends.outages) if not outage][-runs:]
        return [name for name, counts in trends.counts.items() if any(counts[n] for n in sound)]

    @cached_property
    def _trends(self) -> Trends | None:
        return self._index.recent(self.current) if self.earlier else None

    @cached_property
    def shown(self) -> Shown:
        statuses = [result.status for result in self.current.results.values()]
        ran = len(statuses) - statuses.count("skip")
        return Shown(self.time, ran, statuses.count("pass"), self.current.info.partial)

    def objection(self, shown: Shown | None) -> str | None:
        """Why the current run should not replace what is `shown`, unless someone insists."""
        now, name = self.shown, f"snapshot {self.current.id!r}"
        if not self.current.info.finished:
            return f"{name} is unfinished"
        if shown == now:
            return None
        if shown and now.time < shown.time:
            return f"{name} is older than the run that the tracker shows"
        if self._accepted_since(shown):
            return None
        if shown and shown.ran - now.ran > min(shown.ran / 2, max(10, shown.ran / 5)):
            return f"{name} covers far fewer cases: {now.ran:,}, where {shown.ran:,} are shown"
        loss = self._index.loss(self.previous, self.current) if self.previous else Loss()
        if shown and self.previous and shown.time > self.previous.info.time.timestamp():
            loss = Loss()  # The tracker shows a later run than the baseline: someone insisted.
        # Totals say nothing when only part of a suite is shown, as other cases may have run now.
        if shown and not shown.partial and not loss.outage:
            # The baseline may be missing from this checkout.
            broken = shown.passes - now.passes - max(0, shown.ran - now.ran)
            loss = Loss(shown.passes, broken, broken)
        return f"{name} is {loss.named}: {loss}" if loss.outage else None

    def _accepted_since(self, shown: Shown | None) -> bool:
        now = self.current.info
        then = shown and replace(now, time=datetime.fromtimestamp(shown.time + _TICK, UTC))
        return bool(then and self.current.whole and self._index.issue_map.accepts(then, now))


class Feeds:
    def __init__(
        self, workspace: Workspace, issue_map: IssueMap, scrubber: Scrubber, chosen: Snapshot | None
    ) -> None:
        """`chosen` stands for its suite and configuration, in place of the newest whole run."""
        if chosen and chosen.damage:
            raise InputError(f"{chosen.id} is damaged, so it can't speak for any issue")
        snapshots = list_snapshots(workspace)
        index, findings = open_index(workspace, issue_map, snapshots), Findings.open(workspace)
        self.latest = snapshots[-1] if snapshots else None
        self._chosen, self._index = chosen, index
        self._nights: dict[tuple[str, ...], Night] = {}
        self.by_key: dict[str, Feed] = {}
        for best in best_of_each_kind(snapshots):
            current = chosen if chosen and chosen.kind == best.kind else best
            key = "/".join(map(scrubber.text, best.kind))
            self.by_key[key] = Feed(key, current, index, findings)

    def of_tracker(self, tracker: Tracker, shown: Collection[str] = ()) -> list[Feed]:
        """`shown` holds the keys that the tracker has shown so far."""
        if tracker.night:
            return self.of_night(tracker.configs)
        suites = sorted({feed.suite for feed in self.by_key.values()})
        suite = tracker.suite or self._only_suite(suites, shown)
        configs = {feed.config: feed for feed in self.by_key.values() if feed.suite == suite}
        if not configs:
            raise InputError(f"no snapshot of suite {suite!r}{did_you_mean(suite, suites)}")
        for config in tracker.configs:
            if config not in configs:
                hint = did_you_mean(config, configs)
                raise InputError(f"no snapshot of suite {suite!r} in config {config!r}{hint}")
        if tracker.configs:
            return [configs[config] for config in tracker.configs]
        return self.without_experiments(list(configs.values()), shown)

    def of_night(self, configs: Collection[str] = ()) -> list[Feed]:
        """Those with a whole run: of `configs`, if any are given."""
        whole = [feed for feed in self.by_key.values() if feed.current.whole]
        present = sorted({feed.config for feed in whole})
        for config in configs:
            if config not in present:
                hint = did_you_mean(config, present)
                raise InputError(f"no whole snapshot in config {config!r}{hint}")
        if not whole:
            raise InputError("no snapshot is whole, so there is no night to show")
        return [feed for feed in whole if not configs or feed.config in configs]

    def night(self, feeds: Sequence[Feed]) -> Night:
        """With a run for each of `feeds`, in order. The others help to judge them."""
        keys = tuple(feed.key for feed in feeds)
        if keys not in self._nights:
            runs = (self._whole_night.run(feed.suite, feed.config) for feed in feeds)
            self._nights[keys] = Night([run for run in runs if run])
        return self._nights[keys]

    @cached_property
    def _whole_night(self) -> Night:
        return Night.of([feed.current for feed in self.of_night()], self._index)

    def without_experiments(self, feeds: list[Feed], shown: Collection[str] = ()) -> list[Feed]:
        """A few cases tried on another target don't earn a column beside whole runs."""
        if not any(feed.current.whole for feed in feeds):
            return feeds
        chosen = self._chosen and self._chosen.id
        return [f for f in feeds if f.current.whole or f.key in shown or f.current.id == chosen]

    def _only_suite(self, suites: list[str], shown: Iterable[str]) -> str:
        candidates = {self.by_key[key].suite for key in shown if key in self.by_key} or suites
        if len(candidates) != 1:
            raise InputError(
                f"say which suite feeds it, with `suite =` one of {', '.join(suites)}; "
                "or `night = true` for all"
            )
        return next(iter(candidates))


def _moment(snapshot: Snapshot) -> tuple[float, str]:
    return snapshot.info.time.timestamp(), snapshot.id
