"""Stock programs that were not written for us: their hot functions and their waits are named."""
import socket
from pathlib import Path

import pytest
from harness import IN_VM, SOURCES, WORKLOADS, Run, assert_whole, fewest_samples, functions, through, wait_until


def assert_nearly_all_whole(rows, at_least):
    rows = [row for row in rows if functions(row["stack"]) or not row["stack"]]
    assert len(rows) >= at_least
    cut = [row["stack"] for row in rows if not row["stack_complete"]]
    assert len(cut) <= 0.005 * len(rows), f"{len(cut)} of {len(rows)} stacks are cut, such as {cut[:3]}"


def mentioning(rows, *texts):
    return [row for row in rows if all(text in (row["stack"] or "") for text in texts)]


@pytest.mark.host_only
def test_parallel_gcc_build(lab):
    programs = [lab.folder / source.stem for source in SOURCES.glob("*.c") if "int main(" in source.read_text()]
    trace, _ = lab.record_runs(["make", "-j4", "-C", SOURCES, f"OUT={lab.folder}", *programs])
    samples = trace.rows("select process, stack, stack_complete from samples")
    assert_nearly_all_whole(samples, at_least=300)
    assert len(mentioning(samples, "cc1!main;", "toplev::main")) > len(samples) / 3
    assert {"make", "gcc", "cc1", "as", "ld"} <= set(trace.column("select process from processes"))
    assert trace.stat("lost_events") == 0

    # The driver waits for its children, and each wakes it by exiting.
    waits = mentioning(trace.rows("select * from switches where process = 'gcc' and state = 'sleeping'"), "do_wait")
    assert {"cc1", "as"} <= {row["waker_process"] for row in waits}
    assert "cc1" in trace.report("cpu")


def test_redis_under_load(lab):
    path = lab.folder / "redis.socket"
    redis = lab.spawn(["redis-server", "--port", 0, "--unixsocket", path, "--save", "", "--loglevel", "warning"])
    wait_until(lambda: socket.socket(socket.AF_UNIX).connect_ex(str(path)) == 0, "Redis to listen")
    recorder = lab.start_recording("--pid", redis.pid)
    lab.run(["redis-benchmark", "-s", path, "-t", "set,get", "-n", 3000 if IN_VM else 50000, "-c", 4, "-q"])
    run = Run(recorder.stop(), {"pid": redis.pid})

    assert_nearly_all_whole(run.samples(), fewest_samples(100))
    assert_whole(through(run.samples(), "readQueryFromClient"), "main;aeMain", at_least=10)
    waits = run.trace.rows(
        f"select distinct stack, stack_complete from switches where tid = {redis.pid} and state = 'sleeping'"
    )
    assert_whole(mentioning(waits, "epoll_wait"), "main;aeMain")
    assert run.trace.stat("lost_events") == 0
    assert "epoll_wait" in run.trace.report("waits", "--by", "stack")


@pytest.mark.host_only
def test_python(lab):
    script = """if True:
        import os, time
        while time.thread_time() < 0.7:
            sum(i * i for i in range(10000))
        time.sleep(0.3)
        print('{"pid": %d}' % os.getpid())"""
    run = lab.record(["python3", "-I", "-S", "-c", script])
    assert_nearly_all_whole(run.samples(), fewest_samples(100))
    assert len(mentioning(run.samples(), "!Py_BytesMain;", "!_PyEval_EvalFrameDefault")) > len(run.samples()) / 3
    assert_whole(mentioning(run.sleeps(), "!_PyEval_EvalFrameDefault;", "nanosleep"), "Py_BytesMain")
    assert "_PyEval_EvalFrameDefault" in run.trace.report("cpu")


# Without the last option, functions that are still interpreted have no frame of their own.
NODE = ["node", "--no-turbo-inlining", "--interpreted-frames-native-stack"]
JAVA = ["java", "-XX:+PreserveFramePointer", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit"]


@pytest.mark.host_only
@pytest.mark.parametrize(
    "command, entry",
    [
        ([*NODE, "--perf-basic-prof", SOURCES / "language.js"], "node::Start"),
        ([*NODE, "--perf-prof", SOURCES / "language.js"], "node::Start"),
        ([*JAVA, "-XX:-Inline", "-Xbatch", "-cp", WORKLOADS, "Language"], "start_thread"),
    ],
    ids=["node-perf-map", "node-jitdump", "java"],
)
def test_jit_compiled_functions_are_named(lab, command, entry):
    run = lab.record(command)
    Path(f"/tmp/perf-{run.pid}.map").unlink(missing_ok=True)
    hot = [row for row in run.samples() if "addUp" in (row["function"] or "")]
    assert len(hot) >= 200
    whole = [row for row in mentioning(hot, entry, "checkout") if row["stack_complete"]]
    assert len(whole) >= 0.95 * len(hot), [row["stack"] for row in hot if row not in whole][:3]


@pytest.mark.host_only
def test_a_jvm_without_frame_pointers_gets_no_false_stacks(lab):
    options = [word for word in JAVA if "PreserveFramePointer" not in word]
    run = lab.record([*options, "-XX:-Inline", "-Xbatch", "-cp", WORKLOADS, "Language"])
    Path(f"/tmp/perf-{run.pid}.map").unlink(missing_ok=True)
    hot = [row for row in run.samples() if "addUp" in (row["function"] or "")]
    assert len(hot) >= 200
    assert {(row["stack_complete"], row["stack"].count(";")) for row in hot} == {(0, 1)}
