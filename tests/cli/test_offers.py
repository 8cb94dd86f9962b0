"""What `sources` finds in programs that are compiled here."""
import json
import os
import subprocess
from pathlib import Path

import pytest

WHOLETRACE = Path(os.environ.get("WHOLETRACE_BUILD", "build")).resolve() / "wholetrace"

FIRST = """
#include <sys/sdt.h>
struct queue { _Atomic unsigned depth; signed spin : 5; float load[2]; char name[8]; struct queue *next; } queue;
static volatile short twin;
__thread int own;
int big[100];
int other(void);
int main(int count, char **words) {
    static volatile long turns;
    STAP_PROBE2(app, begin, count, (unsigned char)**words);
    return twin++ + turns++ + own + other();
}
"""
SECOND = "static volatile double twin; int other(void) { return twin++; }"


def build(folder, *command):
    (folder / "first.c").write_text(FIRST)
    (folder / "second.c").write_text(SECOND)
    subprocess.run([*command, "-O2", "first.c", "second.c", "-o", "app"], cwd=folder, check=True)
    return folder / "app"


def sources(*arguments, status=0):
    done = subprocess.run([WHOLETRACE, "sources", "--format", "json", *arguments], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stderr if status else [(row["source"], list(row.values())[2]) for row in json.loads(done.stdout)]


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return build(tmp_path_factory.mktemp("offers"), "gcc", "-g")


@pytest.mark.parametrize("command", [
    "clang -g",
    "gcc -gdwarf-4 -gz -m32 -no-pie -idirafter /usr/include/x86_64-linux-gnu",
])
def test_compilers_agree(tmp_path, command):
    program = build(tmp_path, *command.split())
    assert [name for name, _ in sources("variable:queue.next->next[0]", program)] == [
        f"variable:queue.next->next[0].{field}" for field in ("depth", "load[0]", "load[1]", "spin")]
    assert [name for name, _ in sources("variable:turns", program)] == ["variable:turns"]
    assert sources("usdt:app", program) == [("usdt:app:begin", "int32, uint8")]
    assert {"function:main", "function:other"} <= {name for name, _ in sources("function", program)}


def test_a_source_file_tells_statics_apart(app):
    assert "first.c::twin or second.c::twin" in sources("variable:twin", app, status=1)
    assert sources(f"variable:{app}:second.c::twin") == [("variable:second.c::twin", "double")]
    assert ("variable:main::turns", "long int") in sources("variable", app)


@pytest.mark.parametrize("name, message", [
    ("queue.dpeth", "did you mean 'depth'?"),
    ("queue.load[2]", "has 2 elements"),
    ("queue.name", "holds no number"),
    ("queue.next", "is a pointer"),
    ("own", "each thread has its own"),
    ("big", "such as big[0]"),
])
def test_mistakes_are_explained(app, name, message):
    assert message in sources(f"variable:{name}", app, status=1)


def test_without_debug_information(tmp_path):
    assert "compile with -g" in sources("variable:queue.depth", build(tmp_path, "gcc"), status=1)
    assert "say where to look" in sources("function:main", status=2)
