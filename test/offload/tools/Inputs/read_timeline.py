"""Checks the structure of a timeline, and prints how often each kind of span occurs."""

import collections
import json
import sys

with open(sys.argv[1], encoding="utf-8") as file:
    events = json.load(file)

names = {(e["name"], e["pid"], e.get("tid")) for e in events if e["ph"] == "M"}
spans = [e for e in events if e["ph"] == "X"]
on_host = [e for e in spans if e["cat"] == "host"]
counts: collections.Counter[str] = collections.Counter()
for span in spans:
    assert ("process_name", span["pid"], None) in names, span
    assert ("thread_name", span["pid"], span["tid"]) in names, span
    assert span["dur"] >= 0, span
    source = span["args"]["source"]
    assert any(
        host["args"]["source"] == source and host["ts"] <= span["ts"] <= host["ts"] + host["dur"]
        for host in on_host
    ), f"{span} starts outside its construct"
    size = f", {span['args']['bytes']} bytes" if "bytes" in span["args"] else ""
    counts[f"{span['cat']}: {span['name']} at {source}{size}"] += 1

sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[attr-defined, union-attr]
for text, count in sorted(counts.items(), key=lambda item: item[0].replace(" at ", "~")):
    print(f"{count} x {text}")
