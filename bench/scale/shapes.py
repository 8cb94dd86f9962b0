"""The ways in which a trace can be large, and our own trace of each shape."""
import subprocess
from dataclasses import dataclass
from pathlib import Path

from bench.measure import BUILD

GROWTH = 10


@dataclass(frozen=True)
class Shape:
    events: int
    threads: int = 100  # at one time
    processes: int = 100  # that come and go
    stacks: int = 1000

    def divided(self, by: int) -> "Shape":
        """With that many times fewer events, and fewer of whatever is not of the usual number."""
        usual = Shape(0)
        return Shape(self.events // by, max(self.threads // by, usual.threads),
                     max(self.processes // by, usual.processes), max(self.stacks // by, usual.stacks))


# Events grow along with each axis, so that work for each pair of an event and a thread, say, grows a hundredfold.
AXES = {
    "threads": Shape(1_000_000, threads=10_000),
    "processes": Shape(1_000_000, processes=100_000),
    "stacks": Shape(1_000_000, stacks=1_000_000),
    "events": Shape(3_000_000),
}
LARGEST = Shape(100_000_000)


def write_ours(path: Path, shape: Shape) -> None:
    numbers = shape.events, shape.threads, shape.stacks, 8, shape.processes
    with path.open("wb") as file:
        subprocess.run([BUILD / "tests/simulate", *map(str, numbers)], stdout=file, check=True)
