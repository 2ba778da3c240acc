"""Many linked buckets among many unrelated issues, for the cost test and its benchmark."""

import time

from tests.github_sync.team import broken
from triage.buckets.board import Board


def populate(team, linked, unrelated, managed):
    """The linked issues are spread evenly among the others."""
    ops = [f"Op{chr(65 + n // 26)}{chr(97 + n % 26)}" for n in range(linked)]
    team.night(*(broken(op, f"{op}_1", f"{op}_2") for op in ops))
    team.tracker, issues = team.track(), []
    for bucket in Board.open(team.workspace).buckets:
        for number in range(unrelated // linked):
            # One account would run into the emulator's rate limit.
            team.hub.open("Unrelated", by="ada" if number % 2 else "outsider")
        issues.append(team.hub.open(bucket.title))
        key = "managed" if managed else "issues"
        team.configure(f'[[bucket]]\nid = "{bucket.id}"\n{key} = "{issues[-1]}"')
    time.sleep(1.1)  # GitHub's times are whole seconds, and these are to be in the past.
    return issues
