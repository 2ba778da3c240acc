"""Failures grouped by signature, and regrouped by people's rules."""

from triage.buckets.bucket import Bucket, Failure, Learned
from triage.buckets.grouping import classify_all, dormant, find_bucket, group, regroup
from triage.buckets.sorter import Placement, Sorter

__all__ = [
    "Bucket",
    "Failure",
    "Learned",
    "Placement",
    "Sorter",
    "classify_all",
    "dormant",
    "find_bucket",
    "group",
    "regroup",
]
