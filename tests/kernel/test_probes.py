"""The sources function, usdt and variable. Probes go only on the tests' own programs, and on a copy of Python."""
import json
import shutil
import signal
from collections import Counter
from pathlib import Path

import pytest
from harness import WHOLETRACE, WORKLOADS, Run, Trace, assert_whole, own_mounts, shell, through, wait_until, workload

host_only = pytest.mark.host_only
PLUGIN = WORKLOADS / "probed-plugin.so"
CALLS = "select * from events where kind = 'call'"
ORDER = "usdt:shop:order(number, item:str, price, -, total:hex)"


def ending(row):
    return json.loads(row["fields"]).get("ended")


def paths(trace):
    rows = trace.rows(CALLS)
    return Counter((row["call_path"].replace("probed!", "").removeprefix("run_all;"), ending(row)) for row in rows)


def await_rows(recorder, query, prod=lambda: None):
    """Reads the trace while it is being written."""
    def has_rows():
        prod()
        return Trace(recorder.lab, recorder.path).rows(query)
    wait_until(has_rows, query)


def code_is_intact(pid, path):
    for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
        span, rights, offset, *_, name = line.split()
        if name == str(path.resolve()) and "x" in rights:
            start, end = (int(part, 16) for part in span.split("-"))
            with open(f"/proc/{pid}/mem", "rb") as memory:
                memory.seek(start)
                return memory.read(end - start) == path.read_bytes()[int(offset, 16):][:end - start]
    raise AssertionError(f"{path} is not mapped")


@pytest.fixture(scope="module")
def run(module_lab):
    functions = "function:job_*,function:run_all,function:Basket::weigh,function:library_step"
    return module_lab.record(workload("probed"), "-e", f"switches,{functions},{ORDER},usdt:idle", "--stacks", "all")


@host_only
def test_calls_nest_however_they_end(run):
    found = paths(run.trace)
    tens = [
        "job_recurse", "job_recurse;job_leaf", "job_recurse;job_recurse", "job_recurse;job_recurse;job_leaf",
        "job_recurse;job_recurse;job_recurse", "job_recurse;job_recurse;job_recurse;job_leaf",
        "job_recurse;job_recurse;job_recurse;job_recurse", "job_tail", "job_tail;job_leaf", "job_tail_chosen",
        "job_tail_chosen;job_leaf", "job_switch", "job_catch", "job_catch;job_leaf", "job_rescue",
        "job_rescue;job_leaf", "shop::Basket<int>::weigh", "shop::Basket<char>::weigh", "libprobed.so!library_step",
    ]
    assert found == {(path, None): 10 for path in tens} | {
        ("job_tail_pointer", "tail call"): 10,
        ("job_catch;job_pass", "exception"): 10,
        ("job_catch;job_pass;job_throw", "exception"): 10,
        ("job_rescue;job_jump", "longjmp"): 10,
        ("job_resume", None): 2,
        ("job_yield", None): 1,
        ("job_nap", None): 1,
        ("run_all", None): 1,
        ("job_exit", "exit"): 1,
    }
    assert run.trace.rows("select * from lost where affects like '%events%'") == []


@host_only
def test_a_call_encloses_its_wait_and_stacks_stay_whole(run):
    (call,) = run.trace.rows(f"{CALLS} and name = 'job_nap'")
    assert_whole([call], "main;run_all;job_nap")
    assert_whole(run.naps(), "main;run_all;job_nap;nap")
    assert all(call["time_ns"] < nap["switch_out_ns"] < call["time_ns"] + call["duration_ns"] for nap in run.naps())


@host_only
def test_usdt_arguments(run):
    orders = run.trace.rows("select * from events where name = 'order' order by time_ns")
    assert [json.loads(row["fields"]) for row in orders] == [
        {"number": -i, "item": 'tea "green"', "price": i / 4, "total": hex(1 << 40)} for i in range(10)
    ]
    assert_whole(orders, "main;run_all;place_order")
    assert run.trace.column("select fields from events where provider = 'shop' and name = 'idle'") == ["{}"] * 10


@host_only
def test_report_gives_counts_and_cost(run):
    rows = {row["name"]: row for row in json.loads(run.trace.report("calls", "--format", "json"))}
    assert (rows["job_recurse"]["count"], rows["job_leaf"]["count"]) == (40, 70)
    assert rows["job_recurse"]["self_ns"] < rows["job_recurse"]["total_ns"] < rows["run_all"]["total_ns"]
    assert rows["job_leaf"]["probe_ns"] > 70 * 100
    tree = run.trace.report("calls", "--tree")
    assert tree.index("job_catch") < tree.index("job_pass") < tree.index("job_throw") < tree.index("The probes added")
    assert "10 of the calls of job_tail_pointer ended by jumping" in tree


@host_only
def test_samples_inside_probes_have_whole_stacks(lab):
    server = lab.serve(workload("probed", "serve"))
    recorder = lab.start_recording("--pid", server.pid, "-e", "samples,function:job_leaf", "-F", "4000")
    server.order("h")
    samples = Run(recorder.stop(), server.facts).samples()
    assert len(through(samples, "job_leaf")) > 20
    assert len(through(samples, "main;serve")) >= 0.95 * len(samples)


@host_only
def test_go_moves_its_stacks_unharmed(lab):
    listing = lab.run([WHOLETRACE, "sources", "variable:runtime.memstats.numgc", *workload("probed-go")])
    assert "uint32" in listing.stdout
    calls = lab.record(workload("probed-go"), "-e", "function:main.descend").trace.rows(CALLS)
    assert Counter((ending(row), row["duration_ns"] is None) for row in calls) == {(None, False): 400}


@host_only
def test_python(lab):
    python = shutil.copy(Path("/usr/bin/python3").resolve(), lab.folder)
    # On the last CPU, since the text is written apart from its record and must go to the same ring.
    script = "import os\nos.sched_setaffinity(0, [max(os.sched_getaffinity(0))])\n"
    script += "import gc, colorsys\nfor _ in range(25): gc.collect(1)\nprint('{\"pid\": 0}')"
    sources = "usdt:python:import-find-load-done(module:str, found), usdt:gc__start"
    trace = lab.record([python, "-S", "-c", script], "-e", sources, env={"PYTHONHOME": "/usr"}).trace
    assert {"module": "colorsys", "found": 1} in map(json.loads, trace.column("select fields from events"))
    assert trace.value("select count(*) from events where name = 'gc__start' and fields ->> 'arg0' = 1") >= 25


@host_only
def test_only_the_chosen_process_is_touched_and_a_kill_leaves_nothing(lab):
    chosen, other = (lab.serve(workload("probed", "serve")) for _ in range(2))
    recorder = lab.start_recording("--pid", chosen.pid, "-e", "function:job_*,usdt:shop:order")
    assert (chosen.order("r")["listeners"], other.order("r")["listeners"]) == (1, 0)
    assert not code_is_intact(chosen.pid, WORKLOADS / "probed")
    assert code_is_intact(other.pid, WORKLOADS / "probed")
    await_rows(recorder, "select * from events where name = 'order' and fields ->> 'arg0' = -9")
    recorder.process.send_signal(signal.SIGKILL)
    trace = recorder.wait(-signal.SIGKILL)
    assert trace.column("select distinct pid from events") == [chosen.pid]
    assert "green" not in "".join(trace.column("select fields from events"))
    wait_until(lambda: code_is_intact(chosen.pid, WORKLOADS / "probed") and not chosen.order("n")["listeners"],
               "the probes to go")
    chosen.order("r")
    chosen.finish()


@host_only
def test_forks_late_libraries_and_calls_under_way(lab):
    server = lab.serve(workload("probed", "serve", PLUGIN))
    server.await_sleep()
    recorder = lab.start_recording("--pid", server.pid, "-e", "function:job_wait,function:probed-plugin:plugin_step",
                                   "-e", "function:libnever:x")
    await_rows(recorder, f"{CALLS} and name = 'plugin_step'", lambda: server.order("l"))
    child = server.order("f")["pid"]
    await_rows(recorder, f"{CALLS} and duration_ns > 0 and pid = {child}", lambda: server.order("n"))
    server.order("n")
    trace = recorder.stop()
    waits = trace.rows(f"{CALLS} and name = 'job_wait' order by time_ns")
    assert [row["pid"] for row in waits[:1] if row["duration_ns"] is None] == [server.pid]
    assert [row["pid"] for row in waits if row["unfinished"]] == [child]
    assert trace.column("select distinct reason from lost") == ["probes were not yet in a new process or library"]
    assert "function:libnever:x: no file that was loaded has it" in recorder.messages()


@host_only
def test_lost_hits_make_no_false_calls(lab):
    server = lab.serve(workload("probed", "serve"))
    recorder = lab.start_recording("--pid", server.pid, "--buffer", "64K", "-e", "function:job_wait,function:job_leaf")
    server.order("n")
    recorder.process.send_signal(signal.SIGSTOP)
    server.order("h")
    recorder.process.send_signal(signal.SIGCONT)
    await_rows(recorder, "select * from lost")
    server.order("n")
    trace = recorder.stop()
    assert trace.stat("lost_events") > 30000
    assert {(row["depth"], ending(row)) for row in trace.rows(CALLS)} == {(0, None)}


@host_only
def test_variables(lab):
    server = lab.serve(workload("probed", "serve"))
    recorder = lab.start_recording("--pid", server.pid, "-e", "variable:stats,variable:library_level@10kHz",
                                   "-e", "variable:stats.current->depth")
    for row_count in (16, 26):
        await_rows(recorder, f"select count(*) from counters having count(*) >= {row_count}")
        server.order("v")
    await_rows(recorder, "select count(*) from counters having count(*) >= 35")
    trace = recorder.stop()
    courses = {}
    for row in trace.rows(f"select name, value from counters where pid = {server.pid} order by time_ns"):
        courses.setdefault(row["name"], []).append(row["value"])
    assert {name: values for name, values in courses.items() if values != [0]} == {
        "stats.queue_depth": [0, -1, -2], "stats.low": [0, 1, 2], "stats.middle": [0, -20, -40],
        "stats.is_busy": [0, 1, 0], "stats.mode": [0, -3], "stats.load": [0, 1.25, 2.25],
        "stats.served": [0, 1000, 2000], "stats.grid[1][2]": [0, 7, 14], "stats.current->depth": [None, 7, None],
        "library_level": [5, 100, 200],
    }
    assert not any("secret" in name for name in courses)


@pytest.mark.vm_only
def test_the_whole_machine(lab):
    program = WORKLOADS / "probed"
    recorder = lab.start_recording("-e", f"function:{program}:job_nap,variable:{program}:stats.mode",
                                   "-e", f"usdt:{program}:shop:order(number, item:str)")
    lab.run(shell(workload("probed"), workload("probed")))
    lab.serve(workload("probed", "serve")).order("v")
    await_rows(recorder, "select * from counters where value = -3")
    assert recorder.stop().rows("""select name, count(distinct pid) as pids, count(*) as count from events
        where duration_ns > 0 or fields ->> 'item' = 'tea "green"' group by 1 order by 1""") == [
        {"name": "job_nap", "pids": 2, "count": 2}, {"name": "order", "pids": 2, "count": 20}]


@pytest.mark.vm_only
def test_a_process_does_not_choose_where_others_are_probed(lab):
    """Symbols from its own mounts could put a breakpoint inside an instruction, for every process that has the file."""
    lab.run(shell("mkdir real seen", ["objcopy", "--only-keep-debug", WORKLOADS / "server", "real/app.debug"],
                  ["objcopy", "--strip-all", "--add-gnu-debuglink=real/app.debug", WORKLOADS / "server", "real/app"]))
    server = lab.serve(own_mounts("mount --bind real seen", "exec seen/app"))
    word = "function:app:serve_in_child"
    assert "serve_in_child" in lab.run([WHOLETRACE, "sources", word, "--pid", server.pid]).stdout
    done = lab.run([WHOLETRACE, "record", "-e", word, "-d", "1ms", "-o", lab.new_path()], status=125)
    assert "app has no function 'serve_in_child'" in done.stderr


@host_only
@pytest.mark.parametrize("word, message", [
    ("function:job_laef", "did you mean 'job_leaf'?"),
    ("function:odd_data_in_code", "its code seems to have data in it"),
])
def test_mistakes_stop_the_command_from_running(lab, word, message):
    done = lab.run([WHOLETRACE, "record", "--only", "-e", word, "--", *workload("probed")], status=125)
    assert message in done.stderr and not done.stdout
