"""Finding the few nodes that matter: by the diagnostic, then by halves, then one at a time."""

from collections.abc import Iterator
from functools import partial
from typing import Literal, NamedTuple

from onnx import NodeProto

from triage.investigate.reduce import hints
from triage.investigate.reduce.attachment import Attachment
from triage.investigate.reduce.bypassing import bypassed, stand_ins
from triage.investigate.reduce.cutting import Fold, cut
from triage.investigate.reduce.piece import Piece
from triage.investigate.reduce.search import Recipe, Search

_NEIGHBOURHOODS = tuple(8 * 3**power for power in range(8))
_DATA_PATHS = (8, 16, 32, 64, 128)
_FEW = 12
_MOST_TRIMMED = 700  # Weighing every node takes quadratic time.
_FOLDS = (Fold.CONSTANTS, Fold.NOTHING)

_Name = tuple[str, ...]
_Move = tuple[Literal["cut", "bypass"], _Name]


class _Offer(NamedTuple):
    move: _Move
    gain: int
    recipe: Recipe


def follow_diagnostic(search: Search) -> None:
    """Most failures need only the node that they name, or that and its neighbours."""
    piece = search.piece
    suspects = hints.located(piece, search.trial) or hints.named(piece, search.trial)
    if len(piece.nodes) < 2 or not suspects:
        return
    search.begin(f"trying the {piece.nodes[suspects[0]].op_type} that the diagnostic names")
    alone = [partial(cut, piece, [index], fold) for index in suspects for fold in _FOLDS]
    # The first is so often right that running others beside it would be a waste.
    if search.first(alone[:1]) or search.first(alone[1:], smaller=True):
        return
    nearest = hints.nearest_first(piece, suspects[0])
    around = [[suspects[0], *hints.neighbours(piece, suspects[0])]]
    sources = hints.data_sources(piece, suspects[0], max(_DATA_PATHS))
    wider = [sources[:count] for count in _DATA_PATHS] + [nearest[:n] for n in _NEIGHBOURHOODS]
    around += sorted((nodes for nodes in wider if 2 * len(nodes) < len(nearest)), key=len)
    search.first((partial(cut, piece, nodes) for nodes in around), smaller=True)


def bisect(search: Search) -> None:
    """Drop halves, then quarters, eighths and so on, until no single node can go."""
    length, refused = len(search.piece.nodes), set[_Move]()
    while (count := len(search.piece.nodes)) > 1:
        length = (min(length, count) + 1) // 2
        search.begin("bisecting the graph" if length > 1 else "removing nodes one at a time")
        if count <= _MOST_TRIMMED:
            _trim(search, length, refused)
        _sweep(search, length, refused)
        if length == 1 and len(search.piece.nodes) == count:
            break
    piece = search.piece
    if 1 < len(piece.nodes) <= _FEW:
        # Removing one node can uncover another failure, where removing several does not.
        positions = reversed(range(len(piece.nodes)))
        search.first((partial(cut, piece, [i], f) for i in positions for f in _FOLDS), smaller=True)


def _trim(search: Search, least: int, refused: set[_Move]) -> None:
    """Take out single nodes that would take `least` nodes with them, the most first.

    So each node that is needed costs one trial, and a small one, however far the graph extends.
    """
    while True:
        offers = [o for o in _offers(search) if o.gain >= least and o.move not in refused]
        offers.sort(key=lambda offer: -offer.gain)
        taken = search.which((offer.recipe for offer in offers), smaller=True)
        refused.update(offer.move for offer in offers[:taken])
        if taken is None:
            return


def _offers(search: Search) -> Iterator[_Offer]:
    piece, anchor = search.piece, _anchor(search)
    attachment, sources = Attachment(piece, anchor), stand_ins(piece.model.graph)
    for position, node in enumerate(piece.nodes):
        if position in attachment.nodes and position != anchor:
            lost = attachment.lost_without({position})
            yield _Offer(("cut", _name(node)), len(lost), partial(_without, piece, lost))
        if source := sources.get(position):
            lost = attachment.lost_bypassing(position, piece.makers[source])
            recipe = partial(bypassed, piece, position, source, lost)
            yield _Offer(("bypass", _name(node)), len(lost), recipe)


def _sweep(search: Search, length: int, refused: set[_Move]) -> None:
    """Try once to drop each run of so many nodes, the least likely to matter first."""
    piece, anchor = search.piece, _anchor(search)
    # With no lead the end goes first, since what is left then needs no new inputs.
    order = range(len(piece.nodes)) if anchor is None else hints.nearest_first(piece, anchor)
    names = [_name(piece.nodes[index]) for index in order]
    names = [name for name in names if length == 1 or ("cut", name) not in refused]
    runs = [set(names[start : start + length]) for start in range(0, len(names), length)][::-1]
    # The last sweeps are the thorough ones: they try both folds, and drop nothing else.
    tries = [(run, fold) for run in runs for fold in (_FOLDS if length == 1 else _FOLDS[:1])]
    while tries:
        piece = search.piece
        attachment = Attachment(piece, _anchor(search) if length > 1 else None)
        recipes = (partial(_without_run, piece, attachment, run, fold) for run, fold in tries)
        if (taken := search.which(recipes, smaller=True)) is None:
            return
        tries = tries[taken + 1 :]


def _anchor(search: Search) -> int | None:
    return next(iter(hints.located(search.piece, search.trial)), None)


def _name(node: NodeProto) -> _Name:
    """Positions change as nodes go, and their own names are optional."""
    return tuple(node.output)


def _without_run(piece: Piece, attachment: Attachment, run: set[_Name], fold: Fold) -> Piece:
    gone = {index for index, node in enumerate(piece.nodes) if _name(node) in run}
    return _without(piece, attachment.lost_without(gone), fold)


def _without(piece: Piece, gone: set[int], fold: Fold = Fold.CONSTANTS) -> Piece:
    return cut(piece, [index for index in range(len(piece.nodes)) if index not in gone], fold)
