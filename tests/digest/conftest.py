import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from tests.core.conftest import run  # noqa: F401
from triage.digest import webhook


@pytest.fixture
def slack(monkeypatch):
    """An incoming webhook. It gives `answers` in turn, and then takes everything."""
    seen = SimpleNamespace(answers=[], texts=[], waits=[], secret="T0/B0/s3cr3tpath")

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            payload = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status, body, *headers = seen.answers.pop(0) if seen.answers else (200, "ok")
            if status == 200:
                seen.texts.append(payload["text"])
            if status:  # Else it hangs up.
                self.send_response(status)
                for header in headers:
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/services/{seen.secret}"
        monkeypatch.setenv("TRIAGE_WEBHOOK_URL", address)
        monkeypatch.setattr(webhook, "time", SimpleNamespace(sleep=seen.waits.append))
        seen.close = lambda: (server.shutdown(), server.server_close())
        yield seen
        server.shutdown()
