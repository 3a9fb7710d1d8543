"""A mock API on loopback, which keeps each request and answers 204."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread


@dataclass
class Request:
    method: str
    target: str
    headers: dict[str, str]
    body: bytes


@contextmanager
def started() -> Iterator[tuple[str, list[Request]]]:
    """Gives its URL, and the list that it adds requests to."""
    received: list[Request] = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def keep(self) -> None:
            # Python reads a header's bytes as Latin-1.
            headers = {
                name.lower(): value.encode("latin-1").decode()
                for name, value in self.headers.items()
            }
            body = self.rfile.read(int(headers.get("content-length", 0)))
            received.append(Request(self.command.lower(), self.path, headers, body))
            self.send_response_only(204)
            self.end_headers()

        do_GET = do_PUT = do_POST = do_DELETE = do_OPTIONS = do_HEAD = do_PATCH = do_TRACE = keep

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", received
        server.shutdown()
