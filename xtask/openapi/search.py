"""How often a search of GitHub's API finds the right tool, on model-labelled requests."""

import json
from pathlib import Path

import api
import document
import gateway

MAX_LIST_BYTES = 4096


def measure(file: Path) -> bool:
    """Only the list's size can fail. The ranking is not to be tuned on these requests."""
    cases = json.loads(Path(__file__).with_name("github-requests.json").read_bytes())["requests"]
    names = {it.id: name for name, it in document.operations(document.load(file)).items()}
    found = 0
    with api.started() as (url, _), gateway.started(file, url) as server:
        listed = gateway.size(server.tools())
        for case in cases:
            result = server.call("search_tools", {"query": case["request"], "limit": 5})
            matches = {it["name"] for it in json.loads(result["content"][0]["text"])["tools"]}
            found += bool(matches & {names[it] for it in case["operations"]})
    print(f"\n{file.name}, behind a search")
    print(f"  {listed:>9}  bytes in the list, which must be under {MAX_LIST_BYTES}")
    score = f"{found}/{len(cases)}"
    print(f"  {score:>9}  have a right tool in the first five: {found / len(cases):.0%}")
    return listed < MAX_LIST_BYTES
