"""Running commands, timing them, and taking turns."""
import os
import shlex
import shutil
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / os.environ.get("WHOLETRACE_BUILD", "build")
WHOLETRACE = BUILD / "wholetrace"

Command = Sequence[str | Path | int]
Figure = TypeVar("Figure")


class CannotMeasure(Exception):
    pass


@dataclass(frozen=True)
class Usage:
    wall_ns: int
    cpu_ns: int
    peak_bytes: int

    @staticmethod
    def read(path: Path) -> "Usage":
        return Usage(*map(int, path.read_text().split()))


def require(program: str, remedy: str) -> None:
    if not shutil.which(program):
        raise CannotMeasure(f"{program} is missing: {remedy}")


def run(command: Command, *, keep_output: bool = True, given: str = "") -> str:
    words = [str(word) for word in command]
    # No tool may download symbols, and wholetrace must run the workload as the same user as perf does.
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("SUDO_", "DEBUGINFOD_"))}
    try:
        done = subprocess.run(words, input=given, stdout=subprocess.PIPE if keep_output else subprocess.DEVNULL,
                              stderr=subprocess.PIPE, text=True, errors="replace", env={**environment, "LC_ALL": "C"})
    except OSError as cause:
        raise CannotMeasure(f"{words[0]}: {cause.strerror}") from cause
    if done.returncode:
        raise CannotMeasure(f"{shlex.join(words)} failed:\n{done.stderr[-2000:].rstrip()}")
    return done.stdout or ""


def stopwatch(path: Path, command: Command) -> Command:
    return [BUILD / "bench/stopwatch", path, *command]


def on_cpus(cpus: Sequence[int], command: Command) -> Command:
    return ["taskset", "-c", ",".join(map(str, cpus)), *command] if cpus else command


@dataclass(frozen=True)
class Bench:
    folder: Path  # removed at the end
    rounds: int
    quick: bool
    whole_machine: bool
    verbose: bool = False

    def size(self, full: int) -> int:
        return max(full // 20, 1) if self.quick else full

    def time(self, command: Command) -> Usage:
        run(stopwatch(self.folder / "usage", command), keep_output=False)
        return Usage.read(self.folder / "usage")

    def interleave(self, *contenders: Callable[[], Figure]) -> list[list[Figure]]:
        """Each contender's figures, one per round. They take turns at going first."""
        figures: list[list[Figure]] = [[] for _ in contenders]
        for first in range(self.rounds):
            for turn in range(len(contenders)):
                index = (first + turn) % len(contenders)
                figures[index].append(contenders[index]())
        return figures
