"""Loopback traffic has its exact bytes, its endpoints and its process, however it was sent."""
import array
import contextlib
import ctypes
import errno
import os
import re
import sys
from pathlib import Path

import pytest
from harness import Server, assert_whole, functions, shell, wait_until, workload
from test_ring import save

SENT = [100, 200, 300, 400, 500, 501, 502, 600, 700, 3_000_000]
TCP_CASES = {"tcp4": 7000, "tcp6": 7001, "tcp4-32": 7002}
UDP_CASES = {"udp4": 7010, "udp6": 7020, "udp6-32": 7030}
REFUSED, LOSSY, URING = 7040, 7041, 7050
DROP_ONCE = f"""table inet test {{ chain input {{ type filter hook input priority 0;
    tcp dport {LOSSY} meta length > 500 numgen inc mod 1000000 == 0 drop; }}; }}"""


def own_network(*commands):
    return ["unshare", "--net", *shell(["ip", "link", "set", "lo", "up"], *commands)]


@pytest.fixture(scope="module")
def runs(module_lab):
    ports = {**TCP_CASES, **UDP_CASES, "refused": REFUSED, "lossy": LOSSY}
    commands = {case: workload("traffic" + "-32" * case.endswith("-32"), case, port) for case, port in ports.items()}
    commands["uring"] = workload("traffic_uring", URING)
    command = own_network(["nft", DROP_ONCE], *commands.values())
    trace, found = module_lab.record_runs(command, "-e", "network,ipc", "--stacks", "network")
    return dict(zip(commands, found, strict=True))


def events(trace, pid, *ops):
    return [row for row in trace.rows("select * from network") if row["pid"] == pid and row["op"] in ops]


def end(case, port):
    return f"[::1]:{port}" if "6" in case else f"127.0.0.1:{port}"


@pytest.mark.parametrize("case", TCP_CASES)
def test_every_byte_of_a_connection_is_counted_at_both_ends(runs, case):
    run = runs[case]
    sends, receives = events(run.trace, run.facts["client"], "send"), events(run.trace, run.pid, "receive")
    assert [row["size"] for row in sends] == SENT
    assert sum(row["size"] for row in receives) == run.facts["bytes"] == sum(SENT)
    assert [row["size"] for row in receives[:8] + receives[-1:]] == [10, 20, 30, 40, 40, 41, 42, 60, 0]
    assert [(row["size"], row["received"]) for row in events(run.trace, run.pid, "peek")] == [(50, 0)]
    client, server = sends[0]["local"], end(case, TCP_CASES[case])
    assert {(row["protocol"], row["local"], row["remote"]) for row in sends} == {("tcp", client, server)}
    assert {(row["protocol"], row["local"], row["remote"]) for row in receives} == {("tcp", server, client)}
    assert [row["duration_ns"] > 0 for row in sends] == [True] * 5 + [False] * 2 + [True] * 3
    assert_whole(sends, "tcp;send_each_way")
    assert_whole(receives, "tcp;receive_each_way")


@pytest.mark.parametrize("case", TCP_CASES)
def test_a_connection_from_start_to_end(runs, case):
    run, server = runs[case], end(case, TCP_CASES[case])
    ops = "listen", "connect", "establish", "accept", "shutdown", "hangup", "close"
    of_client, of_server = events(run.trace, run.facts["client"], *ops), events(run.trace, run.pid, *ops)
    client = of_client[0]["local"]
    assert sorted((row["op"], row["local"], row["remote"], row["result"]) for row in of_client) == [
        (op, client, server, 0) for op in ["close", "connect", "establish", "shutdown"]]
    assert {row["local"] for row in of_server} == {server}
    assert sorted((row["op"], row["remote"] or "") for row in of_server) == [
        ("accept", client), ("close", ""), ("close", client), ("hangup", client), ("listen", ""), ("shutdown", client)]
    assert events(run.trace, run.facts["client"], "establish")[0]["duration_ns"] > 0


@pytest.mark.parametrize("case", UDP_CASES)
def test_each_datagram_has_its_own_peer(runs, case):
    run = runs[case]
    first, second, sender = (end(case, UDP_CASES[case] + i) for i in range(3))
    sends, receives = events(run.trace, run.pid, "send"), events(run.trace, run.pid, "receive")
    assert [(row["protocol"], row["local"], row["remote"], row["size"]) for row in sends] == [
        ("udp", sender, second if size == 32 else first, size) for size in [10, 20, 30, 31, 32, 40]]
    assert [(row["local"], row["remote"], row["size"]) for row in receives] == [
        *((first, sender, size) for size in [10, 20, 30, 31]), (second, None, 32), (first, None, 40)]


def test_a_refused_connection_says_where_to(runs):
    run = runs["refused"]
    assert {(row["op"], row["remote"], row["result"]) for row in events(run.trace, run.pid, "connect", "close")} == {
        (op, f"127.0.0.1:{REFUSED}", -errno.ECONNREFUSED) for op in ["connect", "close"]}


def test_a_retransmit_belongs_to_the_sleeping_sender(runs):
    run = runs["lossy"]
    rows = [row for row in events(run.trace, run.pid, "retransmit") if row["size"]]
    assert len(rows) == run.facts["retransmits"] >= 1
    assert (rows[0]["tid"], rows[0]["size"], rows[0]["sent"], rows[0]["remote_port"]) == (run.pid, 1000, 0, LOSSY)
    assert functions(rows[0]["stack"]) == [], "the interrupted thread's frames are in the stack"
    assert "tcp_write_timer" in functions(rows[0]["stack"], kernel=True)
    assert f"127.0.0.1:{LOSSY}" in run.trace.report("network", "--by", "trouble")


def test_io_uring(runs):
    run = runs["uring"]
    tcp = [("tcp", size) for size in [100, 200, 300, 301, 302]]
    udp = [("udp", size) for size in [400, 500, 501, 502]]
    sends, receives = events(run.trace, run.pid, "send"), events(run.trace, run.pid, "receive")
    assert [(row["protocol"], row["size"], row["remote_port"]) for row in sends] == [(*r, URING) for r in tcp + udp]
    assert [(row["protocol"], row["size"]) for row in receives if row["size"]] == tcp + udp
    assert receives[5]["remote_port"] == URING + 1
    assert all(row["duration_ns"] > 0 for row in receives[:2])
    connect, accept = events(run.trace, run.pid, "connect", "accept")[:2]
    assert (connect["local"], connect["remote"]) == (accept["remote"], accept["local"])


def test_both_sides_of_a_splice_are_recorded(runs):
    run = runs["tcp4"]
    rows = run.trace.rows(f"select op, size from ipc where pid = {run.facts['client']} and protocol = 'pipe'")
    assert rows == [{"op": "send", "size": 700}, {"op": "receive", "size": 700}]


def test_reports(runs):
    trace = runs["tcp4"].trace
    assert "2.86 MiB" in trace.report("network")
    for by, text in {"host": "::1", "connection": "[::1]:7001", "op": "accept", "stack": "send_each_way"}.items():
        assert text in trace.report("network", "--by", by, "--limit", "all")


ECHO = """
import json, os, socket, sys
listener = socket.create_server(("127.0.0.1", 7060))
idle = socket.create_server(("127.0.0.1", 7061))
child = os.fork()
if not child:
    idle.close()
    client = socket.create_connection(("127.0.0.1", 7060))
    print(json.dumps({"pid": os.getppid()}), flush=True)
    sys.stdin.read(1)
    socket.create_connection(("127.0.0.1", 7061)).close()
    client.send(b"x" * 123)
    client.recv(1)
    print("{}", flush=True)
    sys.exit(sys.stdin.read(1))
server, _ = listener.accept()
server.send(server.recv(1000)[:1])
server.recv(1000)
"""


def test_calls_that_cross_the_ends_of_the_trace_and_sockets_from_before_it(lab):
    server = Server(lab.spawn(own_network("exec \"$0\" -c \"$1\"") + [sys.executable, ECHO]))

    def await_receive():
        wait_until(lambda: Path(f"/proc/{server.pid}/syscall").read_text().startswith("45 "), "the server's recvfrom")

    await_receive()
    recorder = lab.start_recording("--pid", server.pid, "-e", "network")
    server.order("x")
    await_receive()
    for trace in save(lab), save(lab), recorder.stop():
        first, last = events(trace, server.pid, "receive")
        assert (first["size"], first["duration_ns"]) == (123, None)
        assert (last["size"], last["result"], last["local"]) == (None, None, "127.0.0.1:7060")
        assert last["time_ns"] + last["duration_ns"] == trace.stat("duration_ns")
    assert [row["local_port"] for row in events(trace, server.pid, "hangup")] == [7061], "it was never accepted"


def fill_table(recorder):
    """Takes all the room in this recorder's table of sockets, with keys that are no addresses."""
    libbpf, room = ctypes.CDLL("libbpf.so.1"), 1 << 18
    keys = array.array("Q", range(room)).tobytes()
    for path in Path(f"/proc/{recorder.process.pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            found = dict(re.findall(r"(\w+):\t(\d+)", path.read_text()))
            if found.get("max_entries") == str(room) and found["value_size"] == "24":
                table, count = libbpf.bpf_map_get_fd_by_id(int(found["map_id"])), ctypes.c_uint(room)
                assert not libbpf.bpf_map_update_batch(table, keys, bytes(24 * room), ctypes.byref(count), None)
                os.close(table)


@pytest.mark.host_only
def test_a_full_table_of_sockets_is_a_row_of_lost(lab):
    waiting = lab.spawn(own_network("echo; read line", workload("traffic", "tcp4", 7000)))
    waiting.stdout.readline()
    recorder = lab.start_recording("--pid", waiting.pid, "-e", "network", "--stacks", "none")
    fill_table(recorder)
    waiting.communicate(b"\n")
    trace = recorder.wait()
    assert trace.rows("select distinct affects, count from lost where reason like '%too many sockets%'") == [
        {"affects": "network", "count": None}]
    # What TCP does needs the socket's owner; what a thread does is still there.
    assert trace.value("select count(*) from network where op = 'listen'") == 0
    assert trace.value("select sum(size) from network where op = 'send' and remote like '%:7000'") == sum(SENT)
