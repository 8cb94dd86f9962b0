"""What a trace's tables hold, in a few lines. `contents.py FILE.wtr` writes that to FILE.json."""
import collections
import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

WHOLETRACE = Path(os.environ.get("WHOLETRACE_BUILD", "build")).resolve() / "wholetrace"

# A later release may know more facts, and may follow a wait better.
DERIVED = {"stats", "critical_path"}


def ask(command, trace, *arguments):
    """A trace that opens whole gives no warning."""
    environment = {name: value for name, value in os.environ.items() if name != "DEBUGINFOD_URLS"}
    done = subprocess.run([WHOLETRACE, command, trace, *arguments, "--format", "json"], capture_output=True, text=True,
                          env=environment)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def digest(rows, column):
    """Of a column's values, each with its row's time, in any order."""
    cells = sorted(json.dumps([row.get("time_ns"), row[column]]) for row in rows)
    return hashlib.sha256("".join(cells).encode()).hexdigest()[:8]


def describe_table(trace, table):
    rows = ask("sql", trace, f"select * from {table}")
    return {"rows": len(rows)} | {f".{column}": digest(rows, column) for column in (rows[0] if rows else [])}


def count_events(trace):
    return collections.Counter(sorted(row["event"] for row in ask("report", trace, "dump", "--no-stacks")))


if __name__ == "__main__":
    path = Path(sys.argv[1])
    tables = sorted({row["table"] for row in ask("tables", path)} - DERIVED)
    contents = {"events": count_events(path), "tables": {table: describe_table(path, table) for table in tables}}
    path.with_suffix(".json").write_text(json.dumps(contents, indent="\t") + "\n")
