"""The source heap, through the shim and through probes, on programs whose blocks are known by their sizes."""
import os
import re
import resource
import shutil
import signal
import time
from collections import Counter
from pathlib import Path

import pytest
from harness import (WHOLETRACE, WORKLOADS, Run, Trace, assert_whole, functions, has_calls, own_mounts, shell,
                     wait_until, workload)

LIBRARIES = "/usr/lib/x86_64-linux-gnu"
ALLOCATORS = {"glibc": "", "jemalloc": f"{LIBRARIES}/libjemalloc.so.2",
              "tcmalloc": f"{LIBRARIES}/libtcmalloc_minimal.so.4"}
# By size: the call that gives each block and the one that frees it.
KINDS = {101: ("malloc", "free"), 102: ("calloc", "free"), 103: ("aligned", "free"), 104: ("aligned", "free"),
         105: ("aligned", "free"), 106: ("malloc", "realloc"), 100007: ("realloc", "free"), 108: ("malloc", None),
         109: ("malloc", "realloc"), 110: ("realloc", None)}
OPERATORS = {201: ("new", "delete"), 202: ("new", "delete"), 203: ("new", "delete"), 256: ("new", "delete"),
             204: ("new", None)}
QUERY = ("create table t(a, b); with recursive n(i) as (select 1 union all select i + 1 from n where i < 3000) "
         "insert into t select i, printf('%x', i * 7919) from n; create index i on t(b)")
EXTENSIONS = {"glibc": {308: ("malloc", None)},
              "tcmalloc": {306: ("malloc", "free"), 307: ("malloc", "free"), 308: ("malloc", "free")},
              "jemalloc": {301: ("malloc", "free"), 302: ("malloc", "realloc"), 100303: ("realloc", "free"),
                           304: ("malloc", "realloc"), 305: ("realloc", None), 308: ("malloc", "free"),
                           309: ("malloc", "free")}}
SHIM = WHOLETRACE.parent / "libwholetrace-heap.so"
ROUNDS = 5


def blocks(run, where="1"):
    return run.trace.rows(f"select * from heap where pid = {run.pid} and {where} order by time_ns")


def made_in(run, function):
    """Probes do not count reallocarray as a part of the allocator."""
    return [row for row in blocks(run)
            if [name for name in functions(row["stack"]) if "reallocarray" not in name][-1:] == [function]]


def fates(rows):
    return sorted((row["size"], row["op"], None if row["unfreed"] else row["freed_by"]) for row in rows)


def assert_fates(run, function, expected, times=1):
    rows = made_in(run, function)
    assert fates(rows) == sorted([(size, *calls) for size, calls in expected.items()] * times)
    assert_whole(rows, function)


def remarks(trace):
    return "".join(trace.column("select value from stats where name = 'remarks'"))


def over(allocator, command):
    return ["env", f"LD_PRELOAD={ALLOCATORS[allocator]}", *command]


@pytest.fixture(scope="module")
def runs(module_lab):
    modes = ("family", "threads", "stacks", "plugins", "bypass")
    commands = {mode: workload("heap", mode, WORKLOADS) for mode in modes}
    for name in ALLOCATORS:
        commands[f"kinds {name}"] = over(name, workload("heap", "kinds"))
        commands[f"operators {name}"] = over(name, workload("heap-operators"))
        commands[f"extensions {name}"] = over(name, workload("heap", "extensions", WORKLOADS))
    commands["second shim"] = ["env", f"LD_PRELOAD={SHIM}", *workload("heap", "kinds")]
    commands["sanitized"] = ["env", "ASAN_OPTIONS=allocator_may_return_null=1:detect_leaks=0",
                             *workload("heap-sanitized", "kinds")]
    runs = module_lab.record_each(commands, "-e", "heap")
    trace = runs["family"].trace
    assert (trace.rows("select * from lost"), trace.stat("lost_stacks"), remarks(trace)) == ([], 0, "")
    return runs


@pytest.mark.host_only
class TestShim:
    @pytest.mark.parametrize("allocator", ALLOCATORS)
    def test_each_call_is_one_row(self, runs, allocator):
        for run, function, expected in ((runs[f"kinds {allocator}"], "each_kind", KINDS),
                                        (runs[f"operators {allocator}"], "use_operators", OPERATORS)):
            assert_fates(run, function, expected)
            modules = " ".join(run.trace.column(f"select path from modules where pid = {run.pid} and path not null"))
            assert allocator == "glibc" or allocator in modules

    @pytest.mark.parametrize("allocator, function_count", [("glibc", 0), ("jemalloc", 2), ("tcmalloc", 1)])
    def test_an_allocators_own_functions(self, runs, allocator, function_count):
        run = runs[f"extensions {allocator}"]
        assert run.facts["has"] == function_count
        assert fates(made_in(run, "extensions") + made_in(run, "free_in_plugin")) == sorted(
            (size, *calls) for size, calls in EXTENSIONS[allocator].items())

    def test_calls_that_the_loader_would_not_send_to_the_shim(self, runs):
        assert fates(blocks(runs["bypass"], "size between 401 and 404")) == [
            (401, "malloc", "free"), (402, "malloc", None), (403, "malloc", "free"), (404, "malloc", None)]

    def test_another_copy_of_the_shim_counts_nothing_twice(self, runs):
        assert_fates(runs["second shim"], "each_kind", KINDS)

    def test_a_program_with_a_sanitizer(self, runs):
        assert_fates(runs["sanitized"], "each_kind", KINDS)

    def test_before_main(self, runs):
        assert_whole(blocks(runs["kinds glibc"], "size = 999"), "before_main;leak")

    def test_leaks_of_a_parent_a_fork_and_an_exec_are_apart(self, runs):
        run = runs["family"]
        totals = run.trace.rows("select pid, freed_by, sum(unfreed) as bytes from heap where size between 1001 and 1003"
                                f" and pid in ({run.pid}, {run.facts['forked']}, {run.facts['spawned']})"
                                " and freed_ns is null group by process_key order by process_key")
        assert [tuple(row.values()) for row in totals] == [
            (run.pid, "exit", 11 * 1001), (run.facts["forked"], "exec", 20 * 1002),
            (run.facts["forked"], "exit", 30 * 1003), (run.facts["spawned"], "exit", 30 * 1003)]

    def test_blocks_that_pass_between_threads(self, runs):
        run = runs["threads"]
        totals = run.trace.rows(f"select size, freed_by, count(*) from heap where pid = {run.pid}"
                                " and size between 2000 and 2003 group by 1, 2")
        assert [tuple(row.values()) for row in totals] == [
            (2000, "realloc", 40000), (2001, "free", 80000), (2002, "free", 20), (2003, "exit", 20)]

    def test_paths_that_end_alike_are_never_confused(self, runs):
        rows = [row for row in made_in(runs["stacks"], "leak") if row["size"] >= 4096]
        for row in rows:
            turns = "".join(str(int(name == "turn_right")) for name in functions(row["stack"]) if "turn_" in name)
            assert turns == f"{row['size'] - 4096:06b}"
        assert_whole(rows, "main;stacks;choose", 64 * ROUNDS)

    def test_hard_stacks(self, runs):
        run = runs["stacks"]
        assert_whole(blocks(run, "size = 3001"), "main;stacks;" + "descend;" * 701 + "leak", ROUNDS)
        assert_whole(blocks(run, "size = 3002"), "main;stacks;stretch;leak", ROUNDS)
        assert_whole(blocks(run, "size = 3003"), "main;stacks", ROUNDS)
        in_coroutine = blocks(run, "size = 3004")
        assert [has_calls(row["stack"], "in_coroutine;" + "descend;" * 11 + "leak") for row in in_coroutine] == \
            [True] * ROUNDS

    def test_cxx_libraries_in_one_place_of_a_c_program(self, runs):
        for name in ("plugin_a", "plugin_b"):
            assert_fates(runs["plugins"], name, OPERATORS, ROUNDS)
            assert_whole(made_in(runs["plugins"], name), "main;use_plugin;work")


@pytest.mark.host_only
def test_totals_agree_with_heaptrack(lab):
    """The command is another user, who may not be able to enter the folder of the build."""
    command, trace = ["sqlite3", "-init", "/dev/null", ":memory:", QUERY], Trace(lab, lab.new_path())
    lab.folder.chmod(0o777)
    lab.run([WHOLETRACE, "record", "--only", "-e", "heap", "-o", trace.path, "--", *command],
            env={"SUDO_UID": "65534", "SUDO_GID": "65534"})
    theirs = lab.run(["heaptrack", "-o", lab.folder / "theirs", *command]).stderr
    count, leaked = (int(re.search(rf"\t{kind}allocations: *\t(\d+)", theirs)[1]) for kind in ("", "leaked "))
    # heaptrack brings the C++ library, with its one block.
    assert trace.rows("select count(*) + 1 as count, sum(unfreed > 0) as leaked, min(stack_complete) as whole"
                      " from heap") == [{"count": count, "leaked": leaked, "whole": 1}]
    assert count > 6000


@pytest.mark.host_only
@pytest.mark.parametrize("build", ["static", "builtin", "32"])
def test_programs_that_bypass_the_shim_are_probed(lab, build):
    assert_fates(lab.record(workload(f"heap-{build}", "kinds"), "-e", "heap"), "each_kind", KINDS)


@pytest.mark.host_only
def test_what_cannot_be_traced_is_named(lab):
    lab.run(["strip", "-o", lab.folder / "bare", WORKLOADS / "heap-static"])
    record = [WHOLETRACE, "record", "--only", "-e", "heap", "-o", lab.new_path(), "--"]
    assert "bare is not traced: it is statically linked, and has no symbol for malloc" in lab.run(
        [*record, "./bare", "kinds"]).stderr
    (lab.folder / "blind.s").write_text(""".globl _start, malloc; _start: mov $60, %eax; xor %edi, %edi; syscall
        .type malloc, @function; malloc: jmp 1f; .size malloc, . - malloc; .skip 16; 1: ret
        """)
    lab.run(["gcc", "-static", "-nostdlib", "blind.s", "-o", "blind"])
    assert "malloc jumps to code that has no symbol" in lab.run([*record, "./blind"]).stderr
    assert "the shim in heap was never heard" in lab.run(
        [*record, *shell(["prlimit", "--fsize=4096", *workload("heap", "kinds")], "true")]).stderr


@pytest.mark.host_only
@pytest.mark.parametrize("how", ["root", "files", "size"])
def test_a_child_that_cannot_reach_the_recorder_is_a_gap(lab, how):
    run = lab.record(workload("heap", "confined", how), "-e", "heap")
    assert run.trace.column("select affects from lost where reason like 'a child of fork%'") == ["heap"]
    assert [row["unfreed"] for row in blocks(run, "size = 1004")] == [1004]


@pytest.mark.host_only
def test_programs_that_cannot_load_the_shim_run_without_a_word(lab):
    """One is 32-bit, and the other cannot see the shim's folder. Old versions go from that."""
    cache = Path(lab.cache.name)
    for name, days in (("libwholetrace-heap-old.so", 31), ("libwholetrace-heap-recent.so", 29), ("other", 99)):
        (cache / name).touch()
        os.utime(cache / name, (time.time() - days * 86400,) * 2)
    script = shell("exec 2> complaints", workload("heap-32", "kinds"),
                   own_mounts(["mount", "-t", "tmpfs", "none", cache], "! printenv LD_PRELOAD"))
    lab.record(script, "-e", "heap")
    assert (lab.folder / "complaints").read_text() == ""
    assert [(cache / name).exists() for name in ("libwholetrace-heap-old.so", "libwholetrace-heap-recent.so", "other")
            ] == [False, True, True]


@pytest.mark.host_only
def test_a_folder_in_which_others_could_replace_the_shim_is_refused(lab):
    os.chown(lab.cache.name, 65534, 65534)
    done = lab.run([WHOLETRACE, "record", "--only", "-e", "heap", "-o", lab.new_path(), "--", "true"], status=125)
    assert f"{lab.cache.name} is open to other users" in done.stderr


@pytest.mark.host_only
def test_a_container_that_cannot_see_the_recorders_offer(lab):
    """Its shim's functions are not the program's, though one has the name that is asked for."""
    container = ["unshare", "--user", "--map-root-user", "--pid", "--fork",
                 *own_mounts("mount -t tmpfs none /run", ["exec", *workload("heap", "serve")])]
    path = lab.new_path()
    server = lab.serve([WHOLETRACE, "record", "--only", "-e", "heap,function:*:shim_keep_pace", "-o", path, "--",
                        *container])

    def is_heard():
        server.order("k")
        return Trace(lab, path).value("select count(*) from heap where size = 100007")

    wait_until(is_heard, "the recorder to join")
    server.finish()
    trace = Trace(lab, path)
    assert trace.value("select count(*) from lost where affects = 'heap' and reason like '%was starting'") > 0
    assert "shim_keep_pace: no file that was loaded has it" in remarks(trace)


def test_attaching(lab):
    server = lab.serve(workload("heap", "serve"))
    recorder = lab.start_recording("-e", "heap", "--pid", server.pid)
    for order in "rkkk":
        server.order(order)
    run = Run(recorder.stop(), server.facts)
    assert_fates(run, "each_kind", KINDS, 3)
    assert len(blocks(run)) == 3 * len(KINDS)
    server.order("k")
    server.finish()


@pytest.mark.host_only
def test_attaching_spares_exceptions_and_a_killed_recorder_leaves_nothing(lab):
    servers = [lab.serve(over(name, workload("heap-operators", "serve"))) for name in ("jemalloc", "tcmalloc")]
    recorder = lab.start_recording("-e", "heap", *(word for server in servers for word in ("--pid", server.pid)))
    for server in servers:
        server.order("x")
    saved = Trace(lab, lab.new_path())
    lab.run([WHOLETRACE, "save", "-o", saved.path])
    recorder.process.kill()
    recorder.wait(-signal.SIGKILL)
    for server in servers:
        server.order("x")
        server.finish()
        rows = made_in(Run(saved, server.facts), "use_operators")
        assert Counter((row["size"], row["unfreed"]) for row in rows) == Counter(
            (size, 0 if freed_by else size) for size, (_, freed_by) in OPERATORS.items())


@pytest.mark.host_only
def test_dropped_frees_are_not_leaks(lab):
    """A program with the shim is joined later. It waits for a stopped recorder only so long."""
    shim = shutil.copy(SHIM, lab.folder)
    flooder, bystander = (lab.serve(["env", f"LD_PRELOAD={shim}", *workload("heap", "serve")]) for _ in range(2))
    recorder = lab.start_recording("-e", "heap", "--pid", flooder.pid, "--pid", bystander.pid)
    flooder.order("a")
    flooder.order("t")
    bystander.order("a")
    recorder.process.send_signal(signal.SIGSTOP)
    wait_until(lambda: open(f"/proc/{recorder.process.pid}/stat").read().split(") ")[1][0] == "T", "it to stop")
    began = time.monotonic()
    flooder.order("m")
    assert time.monotonic() - began > 2, "threads that have ended must not let it run further ahead"
    resource.prlimit(flooder.pid, resource.RLIMIT_AS, (0, resource.RLIM_INFINITY))  # so that its buffer cannot grow
    flooder.order("m")
    flooder.order("r")
    recorder.process.send_signal(signal.SIGCONT)
    trace = recorder.stop()
    flooder.order("m")
    flooder.finish()
    assert trace.stat("lost_events") > 0
    assert trace.rows("select pid, unfreed, freed_by from heap where freed_by is not 'free' and size = 5002"
                      " or unfreed > 0 order by time_ns") == [
        {"pid": flooder.pid, "unfreed": None, "freed_by": "unknown"},
        {"pid": bystander.pid, "unfreed": 5002, "freed_by": None}]
