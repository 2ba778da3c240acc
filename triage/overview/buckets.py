"""A bucket over the whole night: where it fails, and where it was shown not to."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from msgspec import Struct

from runner.reach import got_past
from triage.buckets import Bucket, Failure
from triage.buckets.regrouping import BucketPlace, regrouped
from triage.history.since_baseline import Arrival
from triage.overview.runs import NightRun

# `clear`: some of its models got past the failure. `unknown`: none did, as they stopped sooner or
# did not run. `absent`: the configuration runs none of the bucket's suites.
ShareState = Literal["failing", "elsewhere", "clear", "unknown", "absent"]


class Share(Struct, frozen=True):
    """A bucket on one configuration."""

    state: ShareState
    count: int = 0
    in_outage: int = 0  # Of `count`.
    elsewhere: int = 0  # They fail alike, but a proof, or the lack of one, lists them in another.


class Part(NamedTuple):
    """A bucket in one run."""

    run: NightRun
    bucket: Bucket

    @property
    def in_outage(self) -> int:
        outage = self.run.past.in_outage
        return len(outage.intersection(self.bucket.cases)) if outage else 0


@dataclass(frozen=True)
class NightBucket:
    bucket: Bucket  # With the failures of every run, so a case may be in it more than once.
    parts: tuple[Part, ...]  # Never empty.
    runs: Sequence[NightRun]  # All of the night's.
    labels: Mapping[str, str]  # Likewise, by configuration.

    @cached_property
    def in_outage(self) -> int:
        return sum(part.in_outage for part in self.parts)

    @cached_property
    def own(self) -> int:
        """Its failures outside outages, by which buckets are ranked."""
        return self.bucket.count - self.in_outage

    @property
    def main_part(self) -> Part:
        """The one to look at first. An outage's errors are the last choice."""
        return max(
            self.parts,
            key=lambda p: (not p.run.past.outage, p.bucket.count - p.in_outage, p.bucket.count),
        )

    @property
    def example(self) -> Failure:
        example = self.main_part.bucket.example
        assert example
        return example

    @cached_property
    def models(self) -> list[tuple[str, str]]:
        """Each one's suite and name, once. Those that only an outage put here come last."""
        ranked = (
            (case in run.past.in_outage, run.suite, case)
            for run, bucket in self.parts
            for case in bucket.cases
        )
        return list(dict.fromkeys((suite, case) for _, suite, case in sorted(ranked)))

    @cached_property
    def change(self) -> int:
        """Since the baselines. Outages fill and empty buckets, so they count only for theirs."""
        compared = [run for run in self.runs if run.past.since_baseline.previous]
        if not compared:
            return 0
        here = {run.snapshot.id: bucket for run, bucket in self.parts}
        none = Bucket(self.bucket.id, "")
        return sum(
            run.past.since_baseline.delta(here.get(run.snapshot.id, none))
            for run in compared
            if not (run.past.outage and self.own)
        )

    @property
    def arrival(self) -> Arrival | None:
        """Only if no baseline had it. On one more configuration it has merely grown."""
        arrivals = {run.past.since_baseline.arrival(bucket) for run, bucket in self.parts}
        if None in arrivals or any(
            r.past.since_baseline.counts.get(self.bucket.id) for r in self.runs
        ):
            return None
        return "came-back" if "came-back" in arrivals else "new"

    @cached_property
    def shares(self) -> dict[str, Share]:
        """For every configuration of the night."""
        return {config: self._share(config) for config in self.labels}

    @property
    def where(self) -> str:
        """`everywhere`, `only on CONFIG`, or nothing if the runs show neither."""
        states = {c: share.state for c, share in self.shares.items() if share.state != "absent"}
        failing = [config for config, state in states.items() if state == "failing"]
        if len(states) < 2 or not {*states.values()} <= {"failing", "clear"}:
            return ""
        if len(failing) == len(states):
            return "everywhere"
        return "" if failing[1:] else f"only on {self.labels[failing[0]]}"

    def _share(self, config: str) -> Share:
        if parts := [part for part in self.parts if part.run.config == config]:
            count = sum(part.bucket.count for part in parts)
            return Share("failing", count, sum(part.in_outage for part in parts))
        pairs = [
            (part, run)
            for part in self.parts
            for run in self.runs
            if (run.suite, run.config) == (part.run.suite, config)
        ]
        if alike := {(run.suite, case) for part, run in pairs for case in _regrouped(part, run)}:
            return Share("elsewhere", elsewhere=len(alike))
        cleared = (
            got_past(failed, other)
            for part, run in pairs
            for failed in part.bucket.results
            if (other := run.snapshot.results.get(failed.case))
        )
        return Share("clear" if any(cleared) else "unknown" if pairs else "absent")


def _regrouped(part: Part, other: NightRun) -> Iterator[str]:
    """A proof holds for one target, so on another the same fault goes by its signature."""
    sorter = other.board.sorter
    for ours in part.bucket.failures:
        case = ours.result.case
        if (theirs := other.board.failures.get(case)) and (ours.cause or theirs.cause):
            sides = (ours, part.bucket), (theirs, other.board.bucket_of[case])
            if regrouped(*(BucketPlace.of(f, home.id, home.title, sorter) for f, home in sides)):
                yield case
