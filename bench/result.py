"""A figure beside its peer's and its target, and how that is printed."""
from collections.abc import Sequence
from dataclasses import dataclass

ROW = "{:<4} {:<40} {:>12} {:>12}  {:<12} {:>7} {:>8}  {}"
HEADING = ROW.format("", "", "wholetrace", "peer", "", "ratio", "target", "").rstrip()


@dataclass(frozen=True)
class Result:
    title: str
    ours: str
    theirs: str
    peer: str
    ratio: str
    target: str
    met: bool
    notes: Sequence[str] = ()

    def text(self, name: str) -> str:
        row = ROW.format(name, self.title, self.ours, self.theirs, self.peer, self.ratio, self.target,
                         "met" if self.met else "MISSED")
        return "\n".join([row, *(f"       {note}" for note in self.notes)])


def times_less(title: str, form: str, ours: float, theirs: float, target: float, *, peer: str = "perf",
               notes: Sequence[str] = (), sound: bool = True) -> Result:
    """A cost that should be `target` times below the peer's. A cost at or below zero is noise, and proves nothing."""
    ratio = theirs / ours if ours > 0 and theirs > 0 else 0
    return Result(title, form.format(ours), form.format(theirs), peer, f"{ratio:.1f}x" if ratio else "noise",
                  f"{target:g}x", sound and ratio >= target, notes)
