"""Each source's cost per event. Every module of this folder lists some as COSTS."""
from dataclasses import dataclass

from bench.measure import Command


@dataclass(frozen=True)
class Cost:
    source: str  # as -e takes it
    event: str  # what one event is: "pipe message"
    command: Command  # makes many such events as fast as it can, for about half a second; runs in a scratch folder
    table: str  # whose rows count the events; may end in a WHERE clause
