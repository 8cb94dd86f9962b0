"""Other tools' files of a given shape. Each has threads that take turns on the CPUs, with a stack at each turn."""
import json
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from bench.scale.shapes import Shape
from bench.targets import etl

CPUS, CODE, LOW_BITS = 8, 0x400000, 10
EVENTS_PER_TURN = 5  # of one of our traces, since these files are slow to make


class Turn(NamedTuple):
    time_us: int
    cpu: int
    old_tid: int
    tid: int
    pid: int
    starts: bool  # the thread and its process are new
    calls: tuple[int, ...]  # numbers of functions, the innermost first


def calls_of(bits: int, first_function: int) -> tuple[int, ...]:
    return tuple(first_function + 2 * level + (bits >> level & 1) for level in range(LOW_BITS))


def turns(shape: Shape) -> Iterator[Turn]:
    count = shape.events // EVENTS_PER_TURN
    inner, outer = ([calls_of(bits, first) for bits in range(1 << LOW_BITS)] for first in (1, 1 + 2 * LOW_BITS))
    seats, running, last_tid = [0] * shape.threads, [0] * CPUS, 0
    for number in range(count):
        seat, cpu, stack = number % shape.threads, number % CPUS, number * 7919 % shape.stacks
        starts = not seats[seat] or number * shape.processes % count < shape.processes
        if starts:
            seats[seat] = last_tid = last_tid + 4
        yield Turn(10 + 10 * number, cpu, running[cpu], seats[seat], seats[seat], starts,
                   inner[stack % len(inner)] + outer[stack >> LOW_BITS])
        running[cpu] = seats[seat]


def addresses(turn: Turn) -> bytes:
    return struct.pack(f"<{len(turn.calls)}Q", *[CODE + 64 * call for call in turn.calls])


def chrome(shape: Shape) -> Iterator[bytes]:
    yield b"[\n"
    for turn in turns(shape):
        owner = f'"pid":{turn.pid},"tid":{turn.tid},"ts":{turn.time_us}'
        if turn.starts:
            yield f'{{"ph":"M","name":"process_name",{owner},"args":{{"name":"program"}}}},\n'.encode()
        yield (f'{{"ph":"B","name":"outer",{owner}}},\n'
               f'{{"ph":"X","name":"f{turn.calls[0]}",{owner},"dur":3,"args":{{"n":{turn.time_us % 1000}}}}},\n'
               f'{{"ph":"E",{owner}.5}},\n').encode()
    yield json.dumps({"ph": "i", "name": "end", "pid": 4, "tid": 4, "ts": 0}).encode() + b"]"


def folded(shape: Shape) -> Iterator[bytes]:
    names = [f"function{call}" for call in range(1 + 4 * LOW_BITS)]
    for turn in turns(shape):
        yield f"program{turn.pid};{';'.join([names[call] for call in turn.calls[::-1]])} 1\n".encode()


def ftrace(shape: Shape) -> Iterator[bytes]:
    yield b"# tracer: nop\n"
    for turn in turns(shape):
        start = f" work-{turn.old_tid} [{turn.cpu:03}] d..2. {turn.time_us / 1e6:.6f}:"
        if turn.starts:
            yield (f"{start} sched_process_fork: comm=work pid={turn.old_tid} child_comm=work "
                   f"child_pid={turn.tid}\n").encode()
        yield (f"{start} sched_waking: comm=work pid={turn.tid} prio=120 target_cpu={turn.cpu:03}\n"
               f"{start} sched_switch: prev_comm=work prev_pid={turn.old_tid} prev_prio=120 prev_state=S ==> "
               f"next_comm=work next_pid={turn.tid} next_prio=120\n").encode()


def perf_record(kind: int, body: bytes) -> bytes:
    return struct.pack("<IHH", kind, 2, 8 + len(body)) + body


def perf_data(shape: Shape) -> Iterator[bytes]:
    """As perf writes to a pipe. Samples have an address, a thread, a time, a CPU, a period and a call chain."""
    attr = struct.pack("<II5Q", 1, 128, 0, 10_000, 0x1A7, 0, 1 << 18).ljust(128, b"\0")
    yield b"PERFILE2" + struct.pack("<Q", 16) + perf_record(64, attr + struct.pack("<Q", 1))
    for turn in turns(shape):
        owner = struct.pack("<IIQQ", turn.pid, turn.tid, 1000 * turn.time_us, turn.cpu)
        if turn.starts:
            yield perf_record(7, struct.pack("<4IQ", turn.pid, 1, turn.tid, 1, 1000 * turn.time_us) + owner)
            yield perf_record(3, owner[:8] + b"program\0" + owner)
            yield perf_record(1, owner[:8] + struct.pack("<3Q", CODE, 1 << 20, 0) + b"/absent\0" + owner)
        chain = addresses(turn)
        yield perf_record(9, chain[:8] + owner + struct.pack("<2Qq", 10_000, 1 + len(turn.calls), -512) + chain)


def windows(shape: Shape) -> Iterator[bytes]:
    yield etl.opening()
    filling = [bytearray() for _ in range(CPUS)]
    for turn in turns(shape):
        records, ticks = filling[turn.cpu], 10 * turn.time_us
        if len(records) > etl.BUFFER_BYTES - 2048:
            yield etl.buffer(records, turn.cpu)
            records.clear()
        if turn.starts:
            records += etl.record(ticks, 5, 1, struct.pack("<II48xQ8x", turn.pid, turn.tid, 4096))
            records += etl.record(ticks, 0x14, 3, struct.pack("<QQI36x", CODE, 1 << 20, turn.pid)
                                  + "program.exe\0".encode("utf-16le"))
        records += etl.record(ticks + 1, 5, 36, struct.pack("<IIBB2xBxB9x", turn.tid, turn.old_tid, 8, 8, 6, 5))
        records += etl.record(ticks + 2, 0x0F, 46, struct.pack("<QIH2x", CODE, turn.tid, 1))
        records += etl.record(ticks + 3, 0x18, 32, struct.pack("<qII", ticks + 2, turn.pid, turn.tid) + addresses(turn))
    yield from (etl.buffer(records, cpu) for cpu, records in enumerate(filling))


FORMATS: dict[str, Callable[[Shape], Iterator[bytes]]] = {
    "chrome.json": chrome, "stacks.folded": folded, "ftrace.txt": ftrace, "perf.data": perf_data, "made.etl": windows}


def write(path: Path, shape: Shape) -> None:
    """In the format that the file's name stands for."""
    with path.open("wb") as file:
        file.writelines(FORMATS[path.name](shape))
