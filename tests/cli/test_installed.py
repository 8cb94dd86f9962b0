"""What `cmake --install` gives: the tree, its manual pages, and completion in real shells."""
import os
import pty
import re
import select
import shlex
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("WHOLETRACE_BUILD", "build")).resolve()
TOOLS = ["xperf", "wpr", "xbootmgr", "wpaexporter"]


def output(*words, **how):
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True, timeout=120, **how).stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Staged under DESTDIR, as packagers do, for a prefix that was not configured."""
    stage = tmp_path_factory.mktemp("stage")
    output("cmake", "--install", BUILD / "packaging", "--prefix", "/opt/100% ours", env=os.environ | {"DESTDIR": stage})
    return stage / "opt/100% ours"


@pytest.fixture(scope="module")
def commands():
    return re.findall(r"^  (\w+)  ", output(BUILD / "wholetrace", "--help"), re.M)


def test_the_committed_reference_is_current(tmp_path):
    output(BUILD / "make_pages", "docs", tmp_path)
    assert sorted(page.name for page in tmp_path.iterdir()) == ["commands.md", "sources.md", "tables.md"]
    for page in tmp_path.iterdir():
        assert (ROOT / "docs" / page.name).read_text() == page.read_text(), "run 'ninja -C build reference'"


def test_the_tree_is_whole_and_needs_no_checkout(prefix, server):
    assert "server" in output(prefix / "bin/wholetrace", "report", server.path, "processes")
    for name in TOOLS + [f"{tool}.exe" for tool in TOOLS]:
        assert re.match(f"Usage: (sudo )?{name.removesuffix('.exe')} ", output(prefix / "bin" / name, "-help"))
    names = {path.name for path in prefix.rglob("*")}
    assert names >= {"libwholetrace-heap.so", "libwholetrace.so.0", "libwholetrace.a", "wholetrace.h", "wholetrace.pc",
                     "wholetrace-config.cmake", "wholetrace.py", "watch.conf", "README.md", "NOTICE", "install.md"}
    for path in prefix.rglob("*"):
        assert path.exists() and path.resolve().is_relative_to(prefix)
        if path.suffix in (".pc", ".cmake", ".service", ".1"):
            assert f"{ROOT}/" not in path.read_text() and str(prefix) not in path.read_text(), path


def test_the_unit_names_the_installed_files(prefix):
    unit = (prefix / "lib/systemd/system/wholetrace-watch.service").read_text()
    assert '\nExecStart="/opt/100%% ours/bin/wholetrace" watch --folder ${STATE_DIRECTORY} ' in unit
    assert '"/opt/100%% ours/share/wholetrace/watch.conf"' in unit
    assert not list(prefix.rglob("*.wants"))


def test_each_command_has_a_manual_page_with_all_of_its_help(prefix, commands):
    folder = prefix / "share/man/man1"
    assert output("mandoc", "-T", "lint", "-W", "warning", *folder.iterdir()) == ""
    assert len(commands) >= 24
    for command in commands:
        name = command if command in TOOLS else f"wholetrace-{command}"
        page = re.sub(".\b", "", output("mandoc", "-T", "ascii", "-O", "width=1000", folder / f"{name}.1"))
        said = re.sub(r"Usage:|Examples?:|^ +(sudo )?xperf .*  .*", "", output(BUILD / "wholetrace", "help", command),
                      flags=re.M)
        assert {word.rstrip(":") for word in said.split()} <= {word.rstrip(":") for word in page.split()}
        assert f".BR {name} (1)" in (folder / "wholetrace.1").read_text()


def offered(line):
    """The kind of completion, and the words, for a line that ends where the cursor is."""
    program, *words = line.split(" ")
    head, *rows = output(BUILD / program, "--complete", *words).splitlines()
    return head.split("\t")[0], [row.split("\t")[0] for row in rows]


@pytest.mark.parametrize("line, words", [
    ("wholetrace sta", "start status"), ("wholetrace help ex", "export"), ("wholetrace --v", "--version"),
    ("wholetrace record --ro", "--rotate"), ("wholetrace record -d ", ""), ("wholetrace nothing ", ""),
    ("wholetrace start -p g", "general gpu"), ("wholetrace start -p cpu.", "cpu.light"),
    ("wholetrace start -e disk,f", "files faults function:"), ("wholetrace start -e co", "config counters"),
    ("wholetrace record --stacks n", "none network"), ("wholetrace sources us", "usdt"),
    ("wholetrace report t.wtr fl", "flame"), ("wholetrace report --limit 3 t.wtr --tree cp", "cpu"),
    ("wholetrace report t.wtr waits --by ", "thread stack waker"), ("wholetrace report t.wtr waits --t", "--tid"),
    ("wholetrace report t.wtr cpu --t", "--tid --tree"), ("wholetrace report t.wtr nothing --by ", ""),
    ("wholetrace table t.wtr s", "samples switches syscalls stats"), ("wholetrace diff a b disk_io --group pa", "path"),
    ("wholetrace table t.wtr switches --show thread,wait", "wait_ns"), ("wholetrace table t.wtr samples --limit ", ""),
    ("wholetrace boot ", "arm status stop disarm"), ("wholetrace boot arm s", "shutdown suspend"),
    ("wholetrace status --format ", "text csv json xml"), ("wholetrace xperf -stackw", "-stackwalk"),
    ("xperf -ON base+lat", "Latency"), ("xperf -on base -stackwalk cs", "CSwitch"), ("wpr.exe -start diski", "DiskIO"),
    ("xperf -i t.etl -a dp", "dpcisr"), ("xperf -i t.etl -a dumper -exc", "-exc_dpcisr"),
    ("xperf -i t.etl -target ", "human machine"), ("xperf -stop -d", "-d"), ("xbootmgr -trace re", "rebootCycle"),
])
def test_completion_offers_what_may_follow(line, words):
    kind, found = offered(line)
    assert (kind, sorted(found)) == ("words", sorted(words.split()))


@pytest.mark.parametrize("before, option, count", [
    ("report cpu", "--format", 4), ("report flame --folded", "--of", 6), ("export -o /dev/null", "--to", 5),
    ("export --to folded --of heap", "--by", 6), ("diff samples --before ..1s --after ..1s", "--sort", 4),
])
def test_the_choices_that_help_describes_are_taken(server, before, option, count):
    command, *words = before.split()
    _, choices = offered(f"wholetrace {command} t.wtr {' '.join(words)} {option} ")
    assert len(choices) == count
    for choice in choices:
        assert subprocess.run(server.command(command, *words, option, choice), capture_output=True).returncode != 2


# What is typed before a tab, and what the line then is.
TYPED = {
    "wholetrace expo": "wholetrace export ",
    "wholetrace report my": r"wholetrace report my\ trace.wtr ",
    r"wholetrace report my\ trace.wtr wai": r"wholetrace report my\ trace.wtr waits ",
    "wholetrace report t --format=j": "wholetrace report t --format=json ",
    "wholetrace report t --output=my": r"wholetrace report t --output=my\ trace.wtr ",
    "wholetrace watch --folder m": "wholetrace watch --folder moments/",
    "wholetrace record -e disk,prov": "wholetrace record -e disk,provider:",
    "wholetrace record -e provider:a,sysc": "wholetrace record -e provider:a,syscalls ",
    "wholetrace record -e provider:a -- wpaexporter -prof": "wholetrace record -e provider:a -- wpaexporter -profile ",
    "sudo wholetrace start -p gen": "sudo wholetrace start -p general ",
    "xperf -on Base+lat": "xperf -on Base+Latency ",
}

# Each makes Ctrl-T write the line to a file, and empty it.
START_UP = {
    "bash": """
        XDG_DATA_DIRS={prefix}/share:/usr/share
        . /usr/share/bash-completion/bash_completion
        bind -x '"\\C-t": echo "$READLINE_LINE" >>lines; READLINE_LINE='
    """,
    "zsh": """
        fpath=({prefix}/share/zsh/site-functions $fpath)
        autoload compinit && compinit -u -D
        keep() {{ print -r -- $BUFFER >>lines; BUFFER= }}
        zle -N keep && bindkey -e '^T' keep
    """,
}


@pytest.mark.parametrize("shell", [["bash", "--rcfile", ".zshrc"], ["zsh", "-d"]], ids=lambda words: words[0])
def test_completion_in_a_real_shell(prefix, tmp_path, shell):
    (tmp_path / "my trace.wtr").touch()
    (tmp_path / "moments").mkdir()
    (tmp_path / ".zshrc").write_text(START_UP[shell[0]].format(prefix=shlex.quote(str(prefix))) + "PS1=READY")
    ours, theirs = pty.openpty()
    env = {"HOME": tmp_path, "PATH": f"{prefix}/bin:/usr/bin", "TERM": "vt100"}
    with subprocess.Popen(["setsid", "--ctty", *shell], stdin=theirs, stdout=theirs, stderr=theirs, cwd=tmp_path,
                          env=env) as process:
        def read_until(text):
            screen = b""
            while text not in screen:
                assert select.select([ours], [], [], 120)[0], screen
                screen += os.read(ours, 4096)

        try:
            read_until(b"READY")
            os.write(ours, "".join(f"{typed}\t\x14" for typed in TYPED).encode() + b"echo $((111 * 111))\n")
            read_until(b"12321")
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)
    assert (tmp_path / "lines").read_text().splitlines() == list(TYPED.values())
