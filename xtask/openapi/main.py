"""Calls every tool of each document in a folder, and has openapi-core judge the requests."""

import json
import sys
from collections import Counter
from pathlib import Path

import api
import definitions
import document
import gateway
import search
from arguments import generate
from document import Json, Operation
from judge import ACCEPTED, Fault, Judge

MIN_SERVED = 0.98
# How many of the optional fields each call of a tool has.
OPTIONAL_SHARES = [0, 0.5, 1]
ABRIDGED = "not sent: breaks a part that is published in outline"


def check(file: Path) -> bool:
    judge = Judge(document.load(file))
    operations = document.operations(judge.document)
    counts = Counter({ACCEPTED: 0})
    faults: list[str] = []
    with (
        api.started() as (url, received),
        gateway.started(file, url + document.base_path(judge.document), "--no-search") as server,
    ):
        tools = server.tools()
        if len(tools) < MIN_SERVED * len(operations):
            faults.append(f"too few are served. Skipped{server.report().partition('Skipped')[2]}")
        for tool in tools:
            name = tool["name"]
            faults += [f"{name}: {it}" for it in definitions.faults(tool)]
            for share in OPTIONAL_SHARES:
                try:
                    counts[call(tool, share, operations[name], server, received, judge)] += 1
                except Fault as fault:
                    counts["FAILED"] += 1
                    faults.append(f"{name}: {fault}")
    print(f"\n{file.name}")
    rows = {"served": f"{len(tools)}/{len(operations)}", "calls": counts.total(), **counts}
    for label, count in rows.items():
        print(f"  {count:>9}  {label}")
    for fault_text in faults:
        print(f"  FAULT {fault_text}")
    return not faults


def call(
    tool: Json,
    share: float,
    operation: Operation,
    server: gateway.Gateway,
    received: list[api.Request],
    judge: Judge,
) -> str:
    """Gives the call's category."""
    seed = f"{tool['name']} {share}"
    case = generate(tool["inputSchema"], seed, share, is_ascii=operation.has_headers)
    if case is None:
        raise Fault("no arguments were found that fit its published schema")
    received.clear()
    result = server.call(tool["name"], case.arguments)
    try:
        if not result.get("isError") and len(received) == 1:
            return judge.category(operation, case.arguments, received[0])
        if case.is_guess and not received and judge.refuses_body(operation, case.arguments):
            return ABRIDGED
        raise Fault(f"{len(received)} requests were sent, and the result is {result}")
    except Fault as fault:
        raise Fault(f"{fault}\n    arguments: {json.dumps(case.arguments)}") from None


def main() -> None:
    folder = Path(sys.argv[1])
    files = sorted(it for it in folder.iterdir() if it.suffix in (".json", ".yaml", ".yml"))
    if not files:
        sys.exit(f"{folder} has no JSON or YAML file")
    passed = [check(file) for file in files]
    passed += [search.measure(file) for file in files if file.name == "github.json"]
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
