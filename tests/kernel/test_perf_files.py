"""Files that perf itself records, of programs whose stacks and waits are known."""
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.host_only

WHOLETRACE = Path(os.environ.get("WHOLETRACE_BUILD", "build")).resolve() / "wholetrace"
WORKLOADS = Path(__file__).resolve().parents[2] / "build/workloads"
DWARF = "-e cpu-clock -F 1000 --call-graph dwarf"


def run(folder, *command):
    """perf keeps its cache in the home folder."""
    return subprocess.run(command, cwd=folder, env=os.environ | {"HOME": str(folder)}, check=True, timeout=120,
                          stdout=subprocess.PIPE).stdout


def record(folder, options, *command):
    """perf mounts tracefs if nobody has."""
    return run(folder, "unshare", "--mount", "perf", "record", "-q", "--no-bpf-event", "-o", "perf.data",
               *options.split(), "--", *command)


def sql(folder, query, *options):
    rows = json.loads(run(folder, WHOLETRACE, "sql", "perf.data", query, "--format", "json", *options))
    return [tuple(row.values()) for row in rows]


def burning(folder, *options):
    """By process: the samples in the function that does the work, and those of them with the whole known stack."""
    return sql(folder, "select process, count(*), sum(stack_complete and stack like '%!main;%!outer;%!inner;%') "
                       "from samples where function = 'burn' group by 1 order by 1", *options)


def test_copies_of_stacks_are_unwound_and_counted_as_by_perf(tmp_path):
    programs = ["chain-32", "chain-lld", "chain-no-pie"]
    record(tmp_path, f"{DWARF} -z -N", "sh", "-c", ";".join(str(WORKLOADS / name) for name in programs))
    theirs = re.search(rb"SAMPLE events: +(\d+)", run(tmp_path, "perf", "report", "--stats"))[1]
    assert sql(tmp_path, "select count(*) from samples") == [(int(theirs),)]
    assert [(name, whole == count > 0) for name, count, whole in burning(tmp_path)] == [
        (name, True) for name in programs]


def test_a_binary_is_found_by_build_id_alone(tmp_path):
    shutil.copy(WORKLOADS / "chain-bfd", tmp_path / "app")
    record(tmp_path, DWARF.replace("cpu-clock", "cpu-clock:u"), "./app")
    (tmp_path / "app").unlink()
    shutil.copy(WORKLOADS / "chain-other", tmp_path / "app")
    (_, count, whole), = found = burning(tmp_path)
    assert whole == count
    shutil.rmtree(tmp_path / ".debug")
    assert burning(tmp_path) == []
    assert burning(tmp_path, "--symbols", WORKLOADS / "chain-bfd") == found


def test_generated_code_is_named_by_time(tmp_path):
    record(tmp_path, f"{DWARF} -N -k mono", WORKLOADS / "jit", "dump")
    assert sql(tmp_path, "select distinct stack like '%!jit_first;%!first_phase;%', "
                         "stack like '%!jit_second;%!second_phase;%' "
                         "from samples where function = 'burn' order by 1") == [
        (0, 1), (1, 0)]


def test_waits_come_through_a_pipe(tmp_path):
    options = ("-N -o - -m 16M --switch-events -e sched:sched_switch,syscalls:sys_enter_clock_nanosleep "
               "--call-graph dwarf,16384")
    (tmp_path / "perf.data").write_bytes(record(tmp_path, options, WORKLOADS / "stacks", "moderately_deep"))
    assert sql(tmp_path, "select count(*), count(wait_ns), sum(stack_complete) from switches "
                         "where state = 'sleeping' and stack like '%!work;%!nap;%kernel!schedule%'") == [(20, 20, 20)]
    assert sql(tmp_path, "select distinct provider, name from events") == [("syscalls", "sys_enter_clock_nanosleep")]
