"""Every finding in a workspace, looked up by failure. This is how findings carry forward."""

import hashlib
import logging
import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import msgspec
from msgspec import Struct

import classifiers
from classifiers.signature import Layer
from runner.errors import InputError
from runner.files import read_disposable, write_atomic
from runner.results import Result
from triage.findings.causes import Cause
from triage.findings.records import (
    FINDINGS_FILE,
    Bisection,
    Blockers,
    Causes,
    Finding,
    ProbeOutcome,
    Reproducer,
    model_hash,
    read_findings,
)
from triage.snapshots import Backend, Snapshot
from triage.workspace import Workspace

CAUSE = "cause"  # The facet with the id of the proved cause that stops a failure first.
CURED_BY = "cured_by"  # The facet that names the probe which makes a failure pass.

_SUMMARY_FILE = "findings-3.msgpack"

_log = logging.getLogger(__name__)

_Stamp = tuple[int, int]  # A file's time of change and size.
_Key = tuple[Backend, str, str, str, str, str]
_Placed = tuple[Backend, Finding]  # With that of the snapshot which holds it.


class Known(Struct, frozen=True):
    """The newest finding of each kind about one failure."""

    reproducer: Reproducer | None = None
    probes: tuple[ProbeOutcome, ...] = ()  # Best explanation first.
    blockers: Blockers | None = None
    bisection: Bisection | None = None
    compilers: tuple[str, ...] = ()  # The IREE versions that they were made with.
    causes: Causes | None = None

    @property
    def cause(self) -> Cause | None:
        """The proved cause that stops it first."""
        return self.causes.first if self.causes else None

    @property
    def explanation(self) -> ProbeOutcome | None:
        """A way to make it pass says more than a way that fails too."""
        with_verdict = [probe for probe in self.probes if probe.verdict]
        return min(with_verdict, key=lambda p: (not p.cures, p.rank), default=None)

    @property
    def layer(self) -> Layer | None:
        """That of its cause, else of the best verdict which names one."""
        if self.cause and self.cause.layer != "unknown":
            return self.cause.layer
        naming = [probe for probe in self.probes if probe.layer]
        return min(naming, key=lambda p: (not p.cures, p.rank)).layer if naming else None

    @property
    def facets(self) -> dict[str, str]:
        small, best = self.reproducer, self.explanation
        facets = {
            **(small.facets if small else {}),
            "op": (self.cause and self.cause.op) or (small.op if small else None),
            CAUSE: self.cause.id if self.cause else None,
            CURED_BY: best.probe if best and best.cures else None,
            "first_bad": self.bisection.first_bad if self.bisection else None,
        }
        return {name: value for name, value in facets.items() if value}


@dataclass(frozen=True)
class Findings:
    _by_model: dict[tuple[Backend, str, str], list[Finding]] = field(default_factory=dict)

    @classmethod
    def open(cls, workspace: Workspace) -> Self:
        by_model = defaultdict(list)
        for backend, finding in sorted(_all_findings(workspace), key=lambda pair: pair[1].time):
            by_model[backend, finding.case, finding.model].append(finding)
        return cls(dict(by_model))

    @classmethod
    def beside(cls, snapshot: Snapshot) -> Self:
        """That of the workspace which holds `snapshot`."""
        return cls.open(Workspace(snapshot.folder.parent.parent))

    def __bool__(self) -> bool:
        return bool(self._by_model)

    def about(self, backend: Backend, result: Result, signature_id: str) -> Known | None:
        findings = self._by_model.get((backend, result.case, model_hash(result)), ())
        return _known([f for f in findings if _signature_now(f, signature_id) == signature_id])

    def causes_on(self, backend: Backend) -> list[tuple[Finding, Causes]]:
        """Every investigation on a target and route, the newest last."""
        found = (f for key, some in self._by_model.items() if key[0] == backend for f in some)
        by_time = sorted(found, key=lambda finding: finding.time)
        return [(finding, finding.fact) for finding in by_time if isinstance(finding.fact, Causes)]

    def digest(self, all_facets: bool, keeps_members: Callable[[str], bool]) -> str:
        """Changes when what was learned could put a failure in another bucket."""
        learned = [
            (key, signature, sorted(facets.items()) if all_facets else facets[CAUSE], kept)
            for key, signature, facets in self._facets
            if all_facets or CAUSE in facets
            for kept in [CAUSE in facets and keeps_members(signature)]
        ]
        return hashlib.sha256(msgspec.json.encode(learned)).hexdigest()

    @cached_property
    def _facets(self) -> list[tuple[object, str, dict[str, str]]]:
        return [
            (key, signature, known.facets)
            for key, findings in sorted(self._by_model.items())
            for signature in sorted({finding.signature for finding in findings})
            if (known := _known([f for f in findings if f.signature == signature])) and known.facets
        ]


def _signature_now(finding: Finding, likely: str) -> str:
    if finding.signature == likely:
        return likely
    return classifiers.current_id(finding.signature, finding.witness or None)


def _known(findings: list[Finding]) -> Known | None:
    if not findings:
        return None
    facts = [finding.fact for finding in reversed(findings)]
    probes = {fact.probe: fact for fact in reversed(facts) if isinstance(fact, ProbeOutcome)}
    return Known(
        reproducer=next((fact for fact in facts if isinstance(fact, Reproducer)), None),
        probes=tuple(sorted(probes.values(), key=lambda probe: (probe.rank, probe.probe))),
        blockers=next((fact for fact in facts if isinstance(fact, Blockers)), None),
        bisection=next((fact for fact in facts if isinstance(fact, Bisection)), None),
        compilers=tuple(sorted({finding.compiler for finding in findings} - {""})),
        causes=next((fact for fact in facts if isinstance(fact, Causes)), None),
    )


class _Summary(Struct):
    """The findings of several files, without those that newer ones replaced."""

    stamps: dict[bytes, _Stamp] = {}
    findings: list[_Placed] = []


def _all_findings(workspace: Workspace) -> Iterable[_Placed]:
    """The file that changed last is read, as it will change again. The rest come summarised."""
    stamps = _stamps(workspace)
    if not stamps:
        return []
    busiest = max(stamps, key=stamps.__getitem__)
    del stamps[busiest]
    return _newest(workspace, _summarised(workspace, stamps) if stamps else [], [busiest])


def _stamps(workspace: Workspace) -> dict[bytes, _Stamp]:
    stamps = {}
    with suppress(OSError), os.scandir(workspace.snapshots) as folders:
        for folder in folders:
            with suppress(OSError):
                status = os.stat(f"{folder.path}/{FINDINGS_FILE}")  # noqa: PTH116 - a hot path
                stamps[os.fsencode(folder.name)] = (status.st_mtime_ns, status.st_size)
    return stamps


def _summarised(workspace: Workspace, stamps: dict[bytes, _Stamp]) -> list[_Placed]:
    path = workspace.state / _SUMMARY_FILE
    summary = read_disposable(path, _Summary, msgspec.msgpack.decode) or _Summary()
    if summary.stamps == stamps:
        return summary.findings
    if not summary.stamps.items() <= stamps.items():
        summary = _Summary()  # A file was edited or deleted, and may have lost lines.
    findings = _newest(workspace, summary.findings, sorted(stamps.keys() - summary.stamps.keys()))
    with suppress(OSError):  # A workspace that can't be written to is only slower.
        workspace.ensure_state()
        write_atomic(path, msgspec.msgpack.encode(_Summary(stamps, findings)), durable=False)
    return findings


def _newest(workspace: Workspace, known: list[_Placed], snapshots: list[bytes]) -> list[_Placed]:
    newest = {_key(*placed): placed for placed in known}
    for name in snapshots:
        path = workspace.snapshots / os.fsdecode(name) / FINDINGS_FILE
        try:
            backend = Snapshot.open(path.parent).backend
            for finding in read_findings(path):
                key = _key(backend, finding)
                if key not in newest or newest[key][1].time <= finding.time:
                    newest[key] = backend, finding
        except OSError as error:
            _log.warning("%s: left out: %s", path, error.strerror)
        except InputError:
            pass  # Whoever lists the snapshots reports it.
    return list(newest.values())


def _key(backend: Backend, finding: Finding) -> _Key:
    fact = finding.fact
    probe = fact.probe if isinstance(fact, ProbeOutcome) else ""
    return backend, finding.case, finding.model, finding.signature, type(fact).__name__, probe
