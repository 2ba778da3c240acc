"""How sources report slow work to whoever is watching."""


class SourceObserver:
    """Ignores everything; a front end overrides what it shows. Called from any thread."""

    def tell(self, message: str) -> None:
        """Something slow or noteworthy is happening."""

    def downloading(self, name: str, done: int, total: int | None) -> None:
        """`done` of `total` bytes have arrived."""

    def downloaded(self, name: str) -> None:
        """The download is over, whether or not it succeeded."""
