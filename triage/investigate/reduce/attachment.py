"""Which nodes have nothing more to do with the failing one, once some others are gone."""

from collections.abc import Sequence, Set

from triage.investigate.reduce.piece import Piece


class Attachment:
    """Attached are the `anchor`, if there is one, what it feeds, and what feeds those."""

    def __init__(self, piece: Piece, anchor: int | None) -> None:
        makers = piece.makers
        self._feeders = [{makers[n] for n in names if n in makers} for names in piece.reads]
        self._anchor = anchor
        self.nodes = self._attached(self._feeders, frozenset())

    def lost_without(self, gone: Set[int]) -> set[int]:
        """These nodes, and those that were attached only through them."""
        if self._anchor in gone:
            return set(gone)
        return (self.nodes - self._attached(self._feeders, gone)) | gone

    def lost_bypassing(self, position: int, source: int) -> set[int]:
        """This node, and those that go with it if its readers read `source` instead."""
        feeders = [*self._feeders[:position], {source}, *self._feeders[position + 1 :]]
        return (self.nodes - self._attached(feeders, frozenset())) | {position}

    def _attached(self, feeders: Sequence[set[int]], gone: Set[int]) -> set[int]:
        if self._anchor is None:
            return set()
        found = {self._anchor}
        for index in range(self._anchor, len(feeders)):
            if index not in gone and not found.isdisjoint(feeders[index]):
                found.add(index)
        for index in reversed(range(len(feeders))):
            if index in found:
                found |= feeders[index] - gone
        return found
