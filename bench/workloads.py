"""The programs that are recorded."""
import os
import random
from collections.abc import Sequence
from dataclasses import dataclass

from bench.measure import BUILD, ROOT, Bench, CannotMeasure, Command, require

PROGRAMS = ROOT / "bench/programs"


@dataclass(frozen=True)
class Workload:
    command: Command
    cpus: Sequence[int] = ()  # all, if empty
    recorder_cpus: Sequence[int] = ()


def on_its_own_cpu(command: Command) -> Workload:
    *others, last = sorted(os.sched_getaffinity(0))
    if not others:
        raise CannotMeasure("it takes two CPUs")
    return Workload(command, [last], others)


def ping_pong(bench: Bench, trips: int) -> Workload:
    """Prints the nanoseconds per scheduler event."""
    return on_its_own_cpu([BUILD / "bench/ping_pong", bench.size(trips)])


def redis(bench: Bench, requests: int) -> Workload:
    """Prints the nanoseconds per request."""
    require("redis-server", "install redis-server and redis-tools")
    return on_its_own_cpu([PROGRAMS / "redis.sh", bench.folder, bench.size(requests)])


def python(bench: Bench) -> Workload:
    return Workload(["/usr/bin/python3", "-B", PROGRAMS / "script.py", bench.size(120)])


def c_function(index: int, pick: random.Random) -> str:
    a, b, c, d = (pick.randrange(2, 60) for _ in range(4))
    callee = f"f{pick.randrange(index)}(items + 1, count / {a}, text)" if index else "0"
    cases = "".join(f"case {case}: sum += items[i].weight * {pick.randrange(99)} + sqrt(key + {case}); break;\n"
                    for case in range(pick.randrange(3, 9)))
    return f"""double f{index}(struct item *items, int count, char *text) {{
double sum = 0;
for (int i = 0; i < count; i++) {{
long key = items[i].key * {a} ^ items[count - i].key >> {b};
switch (key % {c}) {{ {cases} default: sum -= {callee}; }}
for (int j = 0; j < {d}; j++) items[j].key += text[j] * key;
if (sum > {b} && !strncmp(text, "{index}", {c})) snprintf(text, {d + 40}, "%ld", key);
}}
return sum;
}}
"""


def gcc_build(bench: Bench, files: int) -> Workload:
    """make -j over generated files, the same in every run, that take gcc -O2 -g under a second each."""
    count = max(bench.size(files), 2)
    folder = bench.folder / f"sources-{count}"
    folder.mkdir(exist_ok=True)
    headers = "".join(f"#include <{name}.h>\n" for name in ("math", "pthread", "stdio", "stdlib", "string", "unistd"))
    for number in range(count):
        pick = random.Random(number)
        functions = "".join(c_function(index, pick) for index in range(30))
        (folder / f"{number}.c").write_text(f"{headers}struct item {{ long key; double weight; }};\n{functions}")
    (folder / "Makefile").write_text("all: $(patsubst %.c,%.o,$(wildcard *.c))\n%.o: %.c\n\tgcc -O2 -g -c $<\n")
    return Workload(["make", "-sBC", folder, "-j", len(os.sched_getaffinity(0))])
