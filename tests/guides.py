"""Takes the commands out of a page of docs/guides, with the output that it shows for each."""
import re
from dataclasses import dataclass, field
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[1] / "docs/guides"

# The tests run as root already, and the real sudo would drop the variables that keep their recordings apart.
SUDO = 'sudo() { "$@"; }; '
INTERRUPT = "^C"


@dataclass
class Step:
    """A command, or Ctrl-C for the one that was left running."""
    command: str
    shown: list = field(default_factory=list)


def steps(name):
    """In a `console` block, a line that begins with `$ ` is typed, and so is a here-document. The rest is output."""
    found = []
    for block in re.findall(r"^```console\n(.*?)^```$", (FOLDER / f"{name}.md").read_text(), re.M | re.S):
        for typed, printed in re.findall(r"^\$ ([^\n]*<<'END'\n.*?^END|[^\n]*)\n|^([^\n]*)\n", block, re.M | re.S):
            if typed or printed == INTERRUPT:
                found.append(Step(typed or INTERRUPT))
            else:
                found[-1].shown.append(printed)
    return found


def suggestions(name):
    """The commands in the prose and tables that read a trace, unless they have a word in capitals to fill in."""
    prose = re.sub(r"^```.*?^```$", "", (FOLDER / f"{name}.md").read_text(), flags=re.M | re.S)
    commands = re.findall(r"`(wholetrace (?:report|why|table|sql|diff|export) [^`]+)`", prose)
    return [command.replace("\n", " ") for command in commands if not re.search(r"\b[A-Z]{2,}\b", command)]


class Transcript(dict):
    """What each command printed."""

    def __str__(self):
        return "".join(f"$ {command}\n{text}" for command, text in self.items())

    def of(self, words):
        (text,) = (text for command, text in self.items() if command.endswith(words))
        return text

    def find(self, words, pattern):
        """Searches one command's output, in which any run of spaces and line breaks counts as one space."""
        match = re.search(pattern, " ".join(self.of(words).split()))
        assert match, f"no '{pattern}' in the output of '{words}':\n{self.of(words)}"
        return match


def shown(name):
    return Transcript({step.command: "\n".join(step.shown) for step in steps(name)})
