"""Failures together with what experiments have shown about them."""

from msgspec.structs import replace

from triage.buckets.bucket import Failure, Learned
from triage.buckets.signature_cache import signatures_of
from triage.investigate.notebook import Notebook
from triage.snapshots import Snapshot


def failures_of(snapshot: Snapshot, notebook: Notebook | None = None) -> list[Failure]:
    """Give `notebook` to save reading the workspace's findings again."""
    notebook = Notebook.beside(snapshot) if notebook is None else notebook
    failed = (result for result in snapshot.results.values() if result.status == "fail")
    failures = list(map(Failure, failed, signatures_of(snapshot)))
    return [informed(failure, notebook) for failure in failures] if notebook else failures


def informed(failure: Failure, notebook: Notebook) -> Failure:
    known = notebook.about(failure.result, failure.signature.id)
    if known is None and failure.learned is None:
        return failure
    return replace(failure, learned=known and Learned(known.facets, known.layer, known))
