"""Leaves a ring and a file recording on a churn of processes, and prints each recorder's memory and descriptors.

    sudo python3 -m bench.flatness [MINUTES]

It fails if the ring's figures rise from the second quarter of the run to the last, or if a save loses events.
"""
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
WHOLETRACE = ROOT / "build/wholetrace"
TURNOVER = ROOT / "build/workloads/turnover"
SOURCES = ["-p", "general", "-e", "syscalls,files"]
SAVE_EVERY_SECONDS = 60


class Reading(NamedTuple):
    memory_kib: int
    descriptors: int


def read(pid: int) -> Reading:
    """Counts the recorder's own pages and its ring, and not the probes' buffers, whose size is fixed."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    descriptors = list(Path(f"/proc/{pid}/fd").iterdir())
    ring_bytes = 0
    for path in descriptors:
        try:
            ring_bytes += path.stat().st_size if os.readlink(path).startswith("/memfd:") else 0
        except FileNotFoundError:
            continue
    return Reading(int(status["RssAnon"].split()[0]) + ring_bytes // 1024, len(descriptors))


def median(readings: list[Reading]) -> Reading:
    return Reading(*(sorted(column)[len(column) // 2] for column in zip(*readings)))


def save_and_count_losses() -> int:
    subprocess.run([WHOLETRACE, "save", "record", "-q", "-o", "saved.wtr"], check=True)
    query = "select count(*) as n from lost"
    answer = subprocess.run([WHOLETRACE, "sql", "saved.wtr", query, "--format", "json"], capture_output=True)
    return int(json.loads(answer.stdout)[0]["n"])


def watch(churn: "subprocess.Popen[bytes]", pids: list[int], minutes: float) -> bool:
    assert churn.stdin and churn.stdout
    readings: list[list[Reading]] = [[] for _ in pids]
    losses, started = 0, time.monotonic()
    print("minute  programs  ring KiB  ring fds  file KiB  file fds", flush=True)
    for minute in range(1, max(4, round(minutes)) + 1):
        while time.monotonic() < started + minute * SAVE_EVERY_SECONDS:
            for order in b"ct":
                churn.stdin.write(bytes([order]))
                churn.stdin.flush()
                programs = json.loads(churn.stdout.readline())["programs"]
            # The files that are open go with the rate of new programs, so that must not depend on the load.
            time.sleep(1 - (time.monotonic() - started) % 1)
            for pid, own in zip(pids, readings):
                own.append(read(pid))
        figures = "".join(f"{figure:10}" for own in readings for figure in median(own[-50:]))
        print(f"{minute:6}{programs:10}{figures}", flush=True)
        losses += save_and_count_losses()
    quarter = len(readings[0]) // 4
    early, late = median(readings[0][quarter:2 * quarter]), median(readings[0][-quarter:])
    print(f"ring: {early} in the second quarter, {late} in the last; {losses} losses in the saves")
    return not losses and all(after <= 1.1 * before for before, after in zip(early, late))


def main() -> int:
    subprocess.run(["make", "--silent", "-C", ROOT / "tests/workloads"], check=True)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.pop("SUDO_UID", None)
        os.environ["WHOLETRACE_RUNTIME_DIR"] = f"{folder}/run"
        with subprocess.Popen([TURNOVER], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as churn:
            assert churn.stdout
            churn.stdout.readline()
            record = [str(WHOLETRACE), "record", "-q", *SOURCES, "--pid", str(churn.pid), "-o"]
            apart = {**os.environ, "WHOLETRACE_RUNTIME_DIR": f"{folder}/apart"}
            recorders = [subprocess.Popen([*record, "ring.wtr", "--ring", "1M"]),
                         subprocess.Popen([*record, "file.wtr"], env=apart)]
            try:
                return 0 if watch(churn, [recorder.pid for recorder in recorders], float((sys.argv + ["20"])[1])) else 1
            finally:
                for recorder in recorders:
                    recorder.send_signal(signal.SIGTERM)
                    recorder.wait()


if __name__ == "__main__":
    sys.exit(main())
