"""How fast a Windows trace is read, on a made one with the mix of a CPU recording: switches, samples and stacks."""
import random
import struct
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from bench.measure import WHOLETRACE, Bench
from bench.result import Result

LEAST_PER_SECOND = 5_000_000
CPUS, PROCESSES, THREADS, STACKS, BUFFER_BYTES = 8, 20, 200, 5000, 1 << 16
KERNEL, NTDLL, PROGRAM = 0xFFFFF80000000000, 0x7FF000000000, 0x140000000


def record(ticks: int, group: int, opcode: int, payload: bytes) -> bytes:
    return struct.pack("<HBBHBBq", 2, 17, 0xC0, 16 + len(payload), opcode, group, ticks) + payload + bytes(
        -len(payload) % 8)


def buffer(records: bytes | bytearray, cpu: int, kind: int = 0) -> bytes:
    used = 72 + len(records)
    start = struct.pack("<II32xH6xIHH16x", BUFFER_BYTES, used, cpu, used, 0x20, kind)
    return (start + records).ljust(BUFFER_BYTES, b"\xff")


def pid_of(tid: int) -> int:
    return 8 + tid // 4 % PROCESSES * 4


def opening() -> bytes:
    """The file's header, and its threads and images."""
    header = struct.pack("<12xI28xI200x8xq8xI8x", CPUS, 8, 10_000_000, 1)
    records = [record(0, 0, 0, header), record(0, 0x0F, 73, struct.pack("<III", 0, 10_000, 10_000))]
    records += [record(0, 5, 3, struct.pack("<II48xQ8x", pid_of(tid), tid, 4096))
                for tid in range(4, 4 * THREADS + 4, 4)]
    images = [(0, KERNEL, "ntoskrnl.exe")]
    for pid in {pid_of(4 * number) for number in range(PROCESSES)}:
        images += [(pid, NTDLL, "ntdll.dll"), (pid, PROGRAM, f"{pid}.exe")]
    records += [record(0, 0x14, 3, struct.pack("<QQI36x", start, 1 << 24, pid) + f"{name}\0".encode("utf-16le"))
                for pid, start, name in images]
    return buffer(b"".join(records), 0, 4)


def write_trace(path: Path, count: int) -> int:
    """Each event is followed by the two halves of its stack. Returns the number of records."""
    chance = random.Random(1)

    def frames(start: int, depth: int) -> bytes:
        return b"".join(struct.pack("<Q", start + 64 * (level * 8 + chance.randrange(min(depth - level, 8))))
                        for level in range(depth))

    kernel = [frames(KERNEL, 8) for _ in range(STACKS // 100)]
    user = [frames(PROGRAM, 20) + struct.pack("<Q", NTDLL + 64) for _ in range(STACKS // THREADS)]
    filling, running, rounds = [bytearray() for _ in range(CPUS)], [0] * CPUS, count // 9
    with path.open("wb") as file:
        file.write(opening())
        for turn in range(rounds):
            cpu, ticks = turn % CPUS, 10 + 10 * turn
            old = running[cpu]
            new = running[cpu] = 4 * (1 + cpu + CPUS * ((turn // CPUS * 7) % (THREADS // CPUS)))
            if len(filling[cpu]) > BUFFER_BYTES - 2048:
                file.write(buffer(filling[cpu], cpu))
                filling[cpu].clear()
            for at, group, opcode, tid, payload in (
                    (ticks, 5, 50, old, struct.pack("<I4x", new)),
                    (ticks + 20, 5, 36, new, struct.pack("<IIBB2xBxB9x", new, old, 8, 8, 6, 5)),
                    (ticks + 40, 0x0F, 46, new, struct.pack("<QIH2x", KERNEL, new, 1))):
                owner = struct.pack("<qII", at, pid_of(tid), tid)
                filling[cpu] += record(at, group, opcode, payload)
                filling[cpu] += record(at + 1, 0x18, 32, owner + chance.choice(kernel))
                filling[cpu] += record(at + 9, 0x18, 32, owner + chance.choice(user))
        file.writelines(buffer(records, cpu) for cpu, records in enumerate(filling))
    return 9 * rounds


def read_etl(bench: Bench) -> Iterator[Result]:
    path = bench.folder / "made.etl"
    count = write_trace(path, bench.size(4_000_000))
    uses, = bench.interleave(lambda: bench.time([WHOLETRACE, "report", path, "stats"]))
    rate = count / median(use.wall_ns for use in uses) * 1e9
    yield Result("reading .etl, records a second", f"{rate / 1e6:.1f} M", "", "", "", f"{LEAST_PER_SECOND / 1e6:g} M",
                 rate >= LEAST_PER_SECOND,
                 [f"{count:,} records, {path.stat().st_size / 1e6:,.0f} MB, "
                  f"{median(use.cpu_ns for use in uses) / count:.0f} ns of CPU each"])
