"""The HTML report: one page that needs no network, and reads without JavaScript."""

from triage.reports.page.rendering import render

__all__ = ["render"]
