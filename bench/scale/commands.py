"""Every way to analyse a trace. Tables, reports and their groupings come from the program's own lists."""
import json
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from bench.measure import WHOLETRACE, run

REGION = "--region 'app:event1..app:event2 by thread'"
# What needs more words to have any work to do.
EXTRA_WORDS = {"regions": REGION}

OTHERS = f"""
tables FILE
report FILE processes --tree
report FILE cpu --tree
report FILE cpu --inverted
report FILE cpu --function function3
report FILE spans --tree
report FILE calls --tree
report FILE flame --folded
report FILE flame --of waits
report FILE flame --of spans
report FILE flame --of heap --by peak
report FILE flame --of vm
report FILE summary --range 2ms..8ms
table FILE switches --group thread,waker_stack --show 'count,p99(wait_ns)'
table FILE switches --where 'wait_ns > 1000 AND cpu = 2' --sort wait_ns
table FILE samples --where "stack LIKE '%function3;%'" --group process
table FILE events --group item
table FILE regions {REGION} --format csv
table FILE syscalls --format json
sql FILE 'SELECT thread, cpu, sum(wait_ns) FROM switches GROUP BY 1, 2'
sql FILE 'SELECT stack, count(*) FROM samples GROUP BY 1 ORDER BY 2 DESC LIMIT 9'
sql FILE 'SELECT count(*) FROM disk_io JOIN threads USING (thread_key)'
why FILE --tid 20
why FILE --tid 20 --flame
why FILE --process program7 --all --stacks
why FILE --span span1 --all
diff FILE FILE
diff FILE FILE --tree
diff FILE FILE --flame
diff FILE FILE file_io --group path,process
merge FILE FILE -o OUT
export FILE --to pprof -o OUT
export FILE --to speedscope -o OUT
export FILE --to folded --of waits -o OUT
export FILE --to chrome -o /dev/null
export FILE --to wtr -o OUT
export FILE --to wtr --redact --range 5ms.. -o OUT
"""

ACTIONS = """
cswitch -process -thread; cswitch -util 0.01; diskio -summary; diskio -detail; diskio -util 0.01; dpcisr; dumper
filename; hardfault -file -bytes; heap -stacks; heap -frames; marks; pagefault -detail; process -thread -image -vm
process -tree; profile -detail; profile -util 0.01; readythread -stacks; registry -tree; stack -butterfly; sysconfig
tracestats -detail stack; virtualalloc -stacks
"""

# What is quick enough for the largest trace.
FEW = """
report FILE summary
report FILE cpu
report FILE waits
report FILE heap
table FILE switches --group process,cpu
why FILE --tid 20
"""


def tables(trace: Path) -> Iterator[str]:
    for table in json.loads(run([WHOLETRACE, "tables", trace, "--format", "json"])):
        yield f"table FILE {table['table']}"


def reports() -> Iterator[str]:
    listing = run([WHOLETRACE, "report", "--help"]).partition("Reports:")[2]
    for name, groupings in re.findall(r"^  (\w+) .*(?:\n +--by (\S+))?", listing, re.MULTILINE):
        command = f"report FILE {name} {EXTRA_WORDS.get(name, '')}".rstrip()
        yield command
        # The first is the default, and those of `flame` belong to its subjects.
        yield from (f"{command} --by {by}" for by in groupings.split("|")[1:] if name != "flame")


def everything(trace: Path) -> list[str]:
    actions = [f"xperf -i FILE -tle -a {action.strip()}" for action in re.split("[;\n]", ACTIONS.strip())]
    return [*tables(trace), *reports(), *OTHERS.strip().splitlines(), *actions]


def few() -> list[str]:
    return FEW.strip().splitlines()


def spelled(command: str, trace: Path) -> list[str | Path]:
    files = {"FILE": trace, "OUT": trace.with_name("out")}
    return [WHOLETRACE, *(files.get(word, word) for word in shlex.split(command))]
