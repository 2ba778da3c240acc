"""Which fix would let most models through."""

from collections import defaultdict

from msgspec import Struct
from msgspec.structs import replace

from triage.buckets.board import Board
from triage.buckets.bucket import Failure
from triage.buckets.causes import cause_homes
from triage.buckets.sorter import Placement
from triage.buckets.verdicts import known_of
from triage.findings.records import Blocker


class Rank(Struct, frozen=True):
    bucket: str
    title: str
    first: int  # The models that fail here now. None may, if it is always behind another.
    only: tuple[str, ...]  # The models that this fix alone would let through.
    blocks: tuple[str, ...]  # The examined models that need it fixed, sooner or later.


def rank_buckets(board: Board) -> list[Rank]:
    """Best first. Empty until some failures have been investigated."""
    titles: dict[str, str] = {}
    only, blocks = defaultdict(list), defaultdict(list)
    examined = [failure for failure in board.failures.values() if failure.learned]
    homes = cause_homes(board) if examined else {}
    for failure in examined:
        if failure.cause and (causes := failure.causes):
            behind = {
                homes.get(cause.id) or board.issue_map.resolve(cause.id): cause.title
                for cause in failure.proved[1:]
            }
            nothing_else = causes.ending == "passes"
        elif (found := known_of(failure).blockers) is not None:  # From an earlier release.
            places = (place_of(board, failure, blocker) for blocker in found.found)
            behind, nothing_else = {place.bucket_id: place.title for place in places}, True
        else:
            continue
        titles |= behind
        case = failure.result.case
        needed = {board.bucket_of[case].id, *behind}
        for bucket_id in needed:
            blocks[bucket_id].append(case)
        if len(needed) == 1 and nothing_else:
            only[needed.pop()].append(case)
    titles |= {bucket.id: bucket.title for bucket in board.buckets}
    first = {bucket.id: bucket.count for bucket in board.buckets}
    ranks = (
        Rank(name, titles[name], first.get(name, 0), tuple(only[name]), tuple(cases))
        for name, cases in blocks.items()
    )
    return sorted(ranks, key=lambda r: (-len(r.only), -len(r.blocks), -r.first, r.bucket))


def place_of(board: Board, failure: Failure, blocker: Blocker) -> Placement:
    """The bucket that a model will be in when this blocker comes first."""
    if blocker.signature == failure.signature.id:
        return board.sorter.place(failure)
    signature = replace(
        failure.signature,
        id=blocker.signature,
        title=blocker.title,
        op=blocker.facets.get("op"),
        facets=blocker.facets,
        message=blocker.message,
    )
    result = replace(failure.result, stage=blocker.stage, evidence=blocker.message)
    return board.sorter.place(Failure(result, signature))


def prospects(board: Board) -> dict[str, bool]:
    """By case, whether fixing its bucket alone lets it through. Absent if that was not shown."""
    ranks = rank_buckets(board)
    behind = {c for r in ranks for c in r.blocks if board.bucket_of[c].id != r.bucket}
    return dict.fromkeys(behind, False) | {case: True for rank in ranks for case in rank.only}


def unblocked_by(board: Board) -> dict[str, int]:
    """By bucket id, how many models its fix alone would let through."""
    return {rank.bucket: len(rank.only) for rank in rank_buckets(board)}
