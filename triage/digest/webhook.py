"""Slack's incoming webhooks. The address is a credential, so no message or log may hold it."""

import logging
import os
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from runner.errors import InputError, TriageError

if TYPE_CHECKING:
    from requests import Response

VARIABLES = ("TRIAGE_WEBHOOK_URL", "SLACK_WEBHOOK_URL")

_ATTEMPTS = 4
_GAP_SECONDS = 1.0  # Slack allows one message a second.
_LONGEST_WAIT = 120
_TIMEOUT_SECONDS = 30.0
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_REVOKED = "the webhook was removed or is wrong; make a new one"
_FORBIDDEN = "an administrator forbids it to post there"
_MEANINGS = {
    **dict.fromkeys(("no_service", "no_service_id", "no_active_hooks", "invalid_token"), _REVOKED),
    **dict.fromkeys(("no_team", "team_disabled"), "its Slack workspace is gone"),
    **dict.fromkeys(("action_prohibited", "posting_to_general_channel_denied"), _FORBIDDEN),
    **dict.fromkeys(("channel_not_found", "user_not_found"), "its channel does not exist"),
    "channel_is_archived": "its channel is archived",
    "invalid_payload": "it could not read the message",
    "rollup_error": "Slack had a fault of its own",
}


class MessageRefusedError(TriageError):
    """This message was refused, and others may yet be taken."""


class _PassingError(TriageError):
    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


@dataclass
class Webhook:
    address: str = field(repr=False)
    notify: Callable[[str], None]
    _sent: bool = False

    @classmethod
    def from_environment(cls, notify: Callable[[str], None]) -> "Webhook":
        name = next((name for name in VARIABLES if os.environ.get(name, "").strip()), None)
        if name is None:
            raise InputError(
                f"--post needs an incoming webhook's address in {' or '.join(VARIABLES)}"
            )
        address = os.environ[name].strip()
        try:
            parts = urlsplit(address)
            private = parts.scheme == "https" or (
                parts.scheme == "http" and parts.hostname in _LOOPBACK
            )
            valid = private and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid or not re.fullmatch(r"[!-~]+", address):
            raise InputError(f"{name} must be an https:// address, with no spaces or quotes")
        return cls(address, notify)

    def post(self, text: str) -> None:
        """Tries again only where the message was not taken, so that none arrives twice."""
        if self._sent:
            time.sleep(_GAP_SECONDS)
        self._sent = True
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                return _check(self._request(text))
            except _PassingError as error:
                wait = _GAP_SECONDS * 2 ** (attempt - 1) if error.wait is None else error.wait
                if wait > _LONGEST_WAIT:
                    raise TriageError(f"{error}, and asks for a wait of {wait:,.0f} s") from None
                if attempt == _ATTEMPTS:
                    raise TriageError(f"{error}, {_ATTEMPTS} times") from None
                self.notify(f"warning: {error}; trying again in {wait:g} s")
                time.sleep(wait)
        raise AssertionError("the last attempt raises")

    def _request(self, text: str) -> "Response":
        import requests
        from urllib3.exceptions import MaxRetryError

        # Its warnings have the address, and so have the exceptions, which are never repeated.
        logging.getLogger("urllib3").setLevel(logging.CRITICAL)
        payload = {"text": text, "link_names": False, "unfurl_links": False, "unfurl_media": False}
        try:
            return requests.post(
                self.address, json=payload, timeout=_TIMEOUT_SECONDS, allow_redirects=False
            )
        except requests.exceptions.SSLError:
            raise TriageError("no secure connection to the webhook could be made") from None
        except (requests.RequestException, ValueError) as error:
            if isinstance(error, ValueError):
                raise InputError("the webhook's address, or the proxy's, is not valid") from None
            if error.args and isinstance(error.args[0], MaxRetryError):  # It never connected.
                raise _PassingError("the webhook can't be reached") from None
            raise TriageError(_unanswered("the webhook did not answer")) from None


def _check(response: "Response") -> None:
    status, code = response.status_code, response.text.strip()
    if 200 <= status < 300:
        return
    # Only a known code is repeated, as an error page may quote the address.
    said = f"the webhook answered {status}"
    said += f" {code}: {_MEANINGS[code]}" if code in _MEANINGS else ""
    if status == 504:
        raise TriageError(_unanswered(said))
    if status == 429 or status >= 500:
        wait = re.fullmatch(
            r"[0-9]{1,9}(\.[0-9]+)?", response.headers.get("Retry-After", "").strip()
        )
        raise _PassingError(said, float(wait[0]) if wait else None)
    raise (MessageRefusedError if code == "invalid_payload" or status == 413 else TriageError)(said)


def _unanswered(what: str) -> str:
    return f"{what}, so this message may have arrived, and may do so again"
