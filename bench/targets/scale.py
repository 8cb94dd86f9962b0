"""Whether any analysis takes time or memory that grows faster than its input."""
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from bench.measure import Bench, Usage
from bench.result import Result
from bench.scale import commands, foreign
from bench.scale.shapes import AXES, GROWTH, LARGEST, Shape, write_ours

MOST_GROWTH = 2 * GROWTH  # sorting, and tables that outgrow the caches, account for some
LISTED = 5


@dataclass(frozen=True)
class Timing:
    command: str
    small: Usage
    large: Usage

    @property
    def growth(self) -> float:
        return max(self.large.cpu_ns / self.small.cpu_ns, self.large.peak_bytes / self.small.peak_bytes)

    def text(self) -> str:
        small, large = self.small, self.large
        return (f"{small.cpu_ns / 1e6:6,.0f} -> {large.cpu_ns / 1e6:6,.0f} ms {small.peak_bytes / 1e6:5,.0f} -> "
                f"{large.peak_bytes / 1e6:5,.0f} MB {self.growth:5.1f}x  {self.command}")


def compare(bench: Bench, command: str, small: Path, large: Path) -> Timing:
    """One round will do, unless it says that the command grows too fast."""
    timings: list[Timing] = []
    while not timings or (timings[-1].growth > MOST_GROWTH and len(timings) < min(bench.rounds, 2)):
        timings.append(Timing(command.replace("FILE", large.name),
                              *(bench.time(commands.spelled(command, trace)) for trace in (small, large))))
    return timings[-1]


def summarise(bench: Bench, title: str, timings: Iterable[Timing]) -> Result:
    slowest = sorted(timings, key=lambda timing: -timing.large.cpu_ns)
    worst = max(slowest, key=lambda timing: timing.growth)
    listed = [timing for rank, timing in enumerate(slowest)
              if bench.verbose or rank < LISTED or timing is worst or timing.growth > MOST_GROWTH]
    return Result(f"{title}: median of {len(slowest)}", f"{slowest[len(slowest) // 2].large.cpu_ns / 1e6:,.0f} ms", "",
                  "", f"{worst.growth:.1f}x", f"<= {MOST_GROWTH}x", worst.growth <= MOST_GROWTH,
                  [timing.text() for timing in listed])


def time_shape(bench: Bench, shape: Shape) -> Iterator[Timing]:
    large_shape = shape.divided(20 if bench.quick else 1)
    shapes = {bench.folder / "small": large_shape.divided(GROWTH), bench.folder / "large": large_shape}
    for folder, each in shapes.items():
        folder.mkdir()
        write_ours(folder / "t.wtr", each)
    small, large = (folder / "t.wtr" for folder in shapes)
    for command in commands.few() if shape is LARGEST else commands.everything(small):
        yield compare(bench, command, small, large)
    for name in () if shape is LARGEST else foreign.FORMATS:
        for folder, each in shapes.items():
            foreign.write(folder / name, each)
        yield compare(bench, "report FILE stats", small.with_name(name), large.with_name(name))
    for folder in shapes:
        shutil.rmtree(folder)


def scale(bench: Bench) -> Iterator[Result]:
    for axis, shape in [*AXES.items(), ("events", LARGEST)]:
        yield summarise(bench, f"{getattr(shape, axis):,} {axis}", time_shape(bench, shape))
