"""The dump has every event once, in time order, however the file holds them."""
import random
import subprocess

import pytest


def test_text(server):
    assert server.lines("report", "dump", "--range", "400ms..500ms", "--no-stacks") == [
        "   0.400000000 wakeup   cpu=1 wakee=server[10] thread=saver[10/11] context=thread by_sender=0",
        "   0.450000000 switch   cpu=0 prev=client[20] next=server[10] state=ready",
    ]
    assert server.lines("report", "dump")[0] == (
        '   0.000000000 process  id=1 origin=existing pid=10 parent_pid=1 name=server command_line="server --port 1"')


def test_json(server):
    assert len(server.json("report", "dump")) == dict(server.rows("name value", "report", "stats"))["events"]
    assert server.json("report", "dump", "--range", "0.9s..") == [{
        "time_ns": 900_000_000, "event": "sample", "cpu": 0, "process": "server", "pid": 10, "thread": "server",
        "tid": 10, "weight_ns": 25_000_000, "stack": "server!main;server!low", "in_interrupt": 0}]
    assert server.json("report", "dump", "--range", "1ms..2ms") == []


@pytest.fixture(scope="module")
def jumbled(make_trace):
    """Several batches of events, written in bursts from four CPUs. Each carries its place in `weight_ns` or `cpu`."""
    rng = random.Random(1)
    lines, expected = [], []
    for burst in range(250):
        for cpu in range(4):
            for time in sorted(rng.randrange(burst * 1000, burst * 1000 + 3000) for _ in range(450)):
                is_sample = rng.random() < 0.6
                lines.append(f"sample {time} weight_ns={len(lines)}" if is_sample else f"switch {time} cpu={cpu}")
                expected.append(f"{time},sample,{len(lines) - 1}" if is_sample else f"{time},switch,{cpu}")
    expected.sort(key=lambda line: (int(line.split(",")[0]), line.split(",")[1]))
    return make_trace("\n".join(lines)), expected


@pytest.mark.parametrize("start, end", [(0, 253_000), (100_001, 200_500)])
def test_order(jumbled, start, end):
    trace, expected = jumbled
    header, *rows = (line.split(",") for line in trace.lines(
        "report", "dump", "--format", "csv", "--range", f"{start}ns..{end}ns"))
    weight = header.index("weight_ns")
    assert [f"{row[0]},{row[1]},{row[weight] or row[2]}" for row in rows] == [
        line for line in expected if start <= int(line.split(",")[0]) < end]


def test_lines_longer_than_a_page_keep_their_order(make_trace):
    name = "f" * 65536
    trace = make_trace(f"sample 0 stack={name}\n" + "".join(f"sample {time} stack=2\n" for time in range(1, 300)))
    assert trace.rows("time_ns stack", "report", "dump") == [(time, f"app!{name}") for time in range(300)]


def test_closed_pipe_ends_quietly(jumbled):
    with subprocess.Popen(jumbled[0].command("report", "dump"), stdout=subprocess.PIPE, stderr=subprocess.PIPE) as dump:
        dump.stdout.readline()
        dump.stdout.close()
        assert (dump.stderr.read(), dump.wait()) == (b"", 0)
