"""Holds the code to the layers of docs/architecture.md, and the examples of CONTRIBUTING.md to the code."""
import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from conftest import BUILD

ROOT = Path(__file__).resolve().parents[2]


def read_layers():
    """Each folder of src, with itself and all that it may use, also by way of others."""
    rows = re.findall(r"^\| `src/(\w+)` \|.*\| (.*) \|$", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
    layers = {}
    for name, uses in rows:
        used = {"nothing": [], "all": list(layers)}.get(uses, uses.split(", "))
        layers[name] = {name}.union(*(layers[other] for other in used))
    return layers


def code_in(folder):
    """Each C file's path, and its text without comments."""
    paths = sorted((ROOT / folder).rglob("*.[ch]"))
    assert paths
    return [(str(path.relative_to(ROOT)), re.sub(r"^\s*//.*", "", path.read_text(), flags=re.MULTILINE))
            for path in paths]


def includes(text):
    return re.findall(r'^#include "(.*)"', text, re.MULTILINE)


def test_every_folder_has_a_layer():
    assert set(read_layers()) == {path.name for path in (ROOT / "src").iterdir() if path.is_dir()}


def test_no_include_crosses_the_layers():
    crossing = [(path, header) for layer, allowed in read_layers().items() for path, text in code_in(f"src/{layer}")
                for header in includes(text)
                if not header.endswith(".inc") and (header.split("/")[0] not in allowed or ".." in header)]
    assert crossing == []


def test_the_sdk_uses_only_the_unwinder_and_base():
    crossing = [(path, header) for path, text in code_in("sdk") for header in includes(text)
                if header.split("/")[0] in set(read_layers()) - {"unwind", "base"}]
    assert crossing == []


def test_only_cli_prints_or_exits():
    speaks = re.compile(r"(?<![\w>.])(v?printf|puts|putchar|perror|errx?|warnx|exit|_exit)\(|\bstd(out|err)\b")
    found = set()
    for path, text in code_in("src") + code_in("sdk"):
        code = re.sub(r'"(\\.|[^"\\\n])*"|//.*', "", text)
        # The child of a fork must not return into its parent's code.
        code = code.replace("_exit(", "(") if "fork()" in code else code
        if not path.startswith("src/cli/") and speaks.search(code):
            found.add(Path(path).name)
    # Memory has run out; the verifier's log was asked for.
    assert found == {"exhaustion.c", "probes.c"}


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    """A folder with the guide's files, and the list of sources as the guide changes it."""
    folder = tmp_path_factory.mktemp("examples")
    guide = (ROOT / "CONTRIBUTING.md").read_text()
    files = dict(re.findall(r"```c\n// (\S+)\n(.*?)```", guide, re.DOTALL))
    line, path = re.search(r"Add `(S\(.*?)` to the list in `(.*?)`", guide).groups()
    files[path] = (ROOT / path).read_text().replace("\n// clang-format on", f" {line}\n// clang-format on")
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder


def test_the_guide_s_examples_compile(examples):
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    words = shlex.split(next(entry["command"] for entry in commands if entry["file"].endswith("src/model/table.c")))
    flags = [word for word in words if word.startswith(("-W", "-D_GNU"))]
    bpf = ["-target", "bpf", "-g", "-Wall", "-idirafter", "/usr/include/x86_64-linux-gnu"]
    sources = sorted(examples.rglob("*.c"))
    assert len(sources) == 3
    for source in sources:
        subprocess.run(["clang", "-fsyntax-only", "-Werror", f"-I{examples}/src", f"-I{ROOT}/src",
                        *(bpf if source.name.endswith(".bpf.c") else flags), source], check=True)
