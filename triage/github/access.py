"""Which GitHub to talk to, and with which token."""

import os
import re
import shutil
import subprocess
from urllib.parse import urlsplit

from runner.errors import InputError

DEFAULT_API = "https://api.github.com"
TOKEN_VARIABLES = ("GITHUB_TOKEN", "GH_TOKEN")
PERMISSION = (
    "the permission 'Issues: read and write' (`issues: write` in a workflow; "
    "the `repo` or `public_repo` scope for a classic token)"
)
NO_TOKEN = (
    f"no GitHub token: set GITHUB_TOKEN or GH_TOKEN, or run `gh auth login`. It needs {PERMISSION}"
)


def api_url() -> str:
    url = os.environ.get("GITHUB_API_URL", "").strip().rstrip("/") or DEFAULT_API
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or re.search(r"[@?#\s]", url):
        # The value is not repeated: it may hold a password.
        raise InputError("GITHUB_API_URL must be a plain address, such as https://HOST/api/v3")
    return url


def web_url() -> str:
    """Where people see what `api_url` serves."""
    url = api_url()
    return url.removesuffix("/api/v3") if url.endswith("/api/v3") else url.replace("//api.", "//")


def find_token() -> str | None:
    for name in TOKEN_VARIABLES:
        if token := os.environ.get(name, "").strip():
            if not re.fullmatch(r"[!-~]+", token):
                raise InputError(f"{name} is not a token: it has spaces or other odd characters")
            return token
    return _token_of_gh()


def _token_of_gh() -> str | None:
    if not (gh := shutil.which("gh")):
        return None
    # Naming the host keeps one server's token from being sent to another.
    command = [gh, "auth", "token", "--hostname", urlsplit(web_url()).netloc]
    try:
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, timeout=10)
    except (OSError, subprocess.TimeoutExpired):
        return None
    token = done.stdout.strip()
    return token.decode() if done.returncode == 0 and re.fullmatch(rb"[!-~]+", token) else None
