"""Views as GitHub Markdown. Everything here is pure."""
