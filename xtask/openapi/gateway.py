"""The gateway as a child process, and an MCP client of it on stdio."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from document import Json


@dataclass
class Gateway:
    requests: IO[bytes]
    replies: IO[bytes]
    log: IO[bytes]
    last_id: int = 0

    def send(self, message: Json) -> None:
        self.requests.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.requests.flush()

    def ask(self, method: str, params: Json) -> Json:
        self.last_id += 1
        self.send({"id": self.last_id, "method": method, "params": params})
        for reply in map(json.loads, self.replies):
            if reply.get("id") == self.last_id:
                assert "result" in reply, f"{method} {params}: {reply}"
                return reply["result"]
        raise RuntimeError(f"the gateway ended: {self.report()}")

    def tools(self) -> list[Json]:
        pages = [self.ask("tools/list", {})]
        while cursor := pages[-1].get("nextCursor"):
            pages.append(self.ask("tools/list", {"cursor": cursor}))
        return [tool for page in pages for tool in page["tools"]]

    def call(self, name: str, arguments: Json) -> Json:
        return self.ask("tools/call", {"name": name, "arguments": arguments})

    def report(self) -> str:
        """What it has written on stderr."""
        self.log.seek(0)
        return self.log.read().decode()


@contextmanager
def started(document: Path, base_url: str, *options: str) -> Iterator[Gateway]:
    program = Path(os.environ["TOOLGRAIN_BIN"], "openapi-gateway")
    command = [str(program), str(document), base_url, "--stdio", "--all", *options]
    environment = {**os.environ, "API_HEADER": ""}
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryFile("a+b") as log,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, env=environment) as child,
    ):
        assert child.stdin and child.stdout
        gateway = Gateway(child.stdin, child.stdout, log)
        client = {"name": "xtask", "version": "0"}
        gateway.ask(
            "initialize",
            {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client},
        )
        gateway.send({"method": "notifications/initialized"})
        yield gateway


def size(value: Json) -> int:
    """How many bytes it takes in a message."""
    return len(json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode())
