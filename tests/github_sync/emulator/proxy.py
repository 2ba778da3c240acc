"""A proxy that logs requests and lets hooks answer in the emulator's place."""

import http.client
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    verb: str
    target: str
    token: str
    body: object = None

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query))

    @property
    def writes(self):
        return self.verb != "GET" and not self.path.endswith("/graphql")


@dataclass
class Response:
    status: int
    data: object = None  # Bytes are sent as they are.
    headers: dict = field(default_factory=dict)


def refusal(status, message, **headers):
    return Response(
        status, {"message": message}, {k.replace("_", "-"): v for k, v in headers.items()}
    )


HANG_UP = Response(0)


class Proxy:
    """A hook takes a request and `forward`, which passes one on, and returns a response."""

    def __init__(self):
        self.requests, self.hooks, self.port = [], [], None
        self._upstream = None
        self._lock = threading.RLock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.proxy = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def point_at(self, port):
        if self._upstream:
            self._upstream.close()
        self.requests, self.hooks, self.port = [], [], port
        self._upstream = http.client.HTTPConnection("127.0.0.1", port)

    def close(self):
        self._server.shutdown()
        self._server.server_close()
        if self._upstream:
            self._upstream.close()

    def answer(self, request):
        def through(hooks):
            return lambda r: hooks[-1](r, through(hooks[:-1])) if hooks else self.direct(r)

        with self._lock:
            self.requests.append(request)
            return through(list(self.hooks))(request)

    def direct(self, request):
        """Straight to the emulator, unlogged."""
        body = None if request.body is None else json.dumps(request.body).encode()
        headers = {"authorization": f"token {request.token}", "content-type": "application/json"}
        with self._lock:
            try:
                reply = self._send(request, body, headers)
            except ConnectionError:  # Node closes a connection that was idle.
                self._upstream.close()
                reply = self._send(request, body, headers)
            text = self._as_ours(reply.read().decode())
        kept = {
            name.lower(): self._as_ours(value)
            for name, value in reply.getheaders()
            if name.lower().startswith(("link", "x-ratelimit"))
        }
        return Response(reply.status, json.loads(text or "null"), kept)

    def _send(self, request, body, headers):
        self._upstream.request(request.verb, request.target, body, headers)
        return self._upstream.getresponse()

    def _as_ours(self, text):
        for host in ("localhost", "127.0.0.1"):
            text = text.replace(f"http://{host}:{self.port}", self.url)
        return text


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _handle(self):
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        token = self.headers.get("authorization", "").rpartition(" ")[2]
        request = Request(self.command, self.path, token, json.loads(raw or "null"))
        response = self.server.proxy.answer(request)
        self.close_connection = response is HANG_UP
        if response is HANG_UP:
            return
        data = response.data
        data = data if isinstance(data, bytes) else json.dumps(data).encode()
        headers = {"date": self.date_time_string(), **response.headers, "content-length": len(data)}
        try:
            self.send_response_only(response.status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)
        except ConnectionError:  # The client timed out, or was killed.
            self.close_connection = True

    do_GET = do_POST = do_PATCH = do_DELETE = _handle
