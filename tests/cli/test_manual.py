"""The manual's links lead somewhere, and its commands that read a trace are ones that the program takes."""
import collections
import os
import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("bench/*.md"), *ROOT.glob("docs/**/*.md")])


def prose(page):
    return re.sub(r"^ *```.*?^ *```$", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them from headings: a second one of the same name gets -1."""
    seen = collections.Counter()
    for heading in re.findall(r"^#+ (.*)", prose(page), re.M):
        name = re.sub(r"[^\w\- ]", "", re.sub(r"\]\(.*?\)", "", heading).lower()).replace(" ", "-")
        yield f"{name}-{seen[name]}" if seen[name] else name
        seen[name] += 1


def links(page):
    """Those within the repository, each as a file and an anchor."""
    for target in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        path, _, anchor = target.partition("#")
        if "://" not in path:
            yield (Path(os.path.normpath(page.parent / path)) if path else page), anchor


def test_every_link_and_anchor_resolves():
    known = {page: set(anchors(page)) for page in PAGES}
    found = [(page, *link) for page in PAGES for link in links(page)]
    assert len(found) > 200
    broken = [f"{page.relative_to(ROOT)}: {path}#{anchor}" for page, path, anchor in found
              if not path.exists() or (anchor and anchor not in known.get(path, ()))]
    assert not broken, "\n".join(broken)


def test_every_page_and_image_can_be_reached_from_the_readme():
    reached, waiting = set(), [ROOT / "README.md"]
    while waiting:
        path = waiting.pop()
        if path not in reached and path in PAGES:
            waiting += [target for target, _ in links(path)]
        reached.add(path)
    assert {*PAGES, *ROOT.glob("docs/images/*")} - reached == set()


def examples():
    """Not those that name other files, or the programs, times or fields of a trace of their own."""
    typed = r'^\s*wholetrace (report|table|tables|sql|why|export) \S+\.wtr\b((?:"[^"]*"|.)*)'
    particular = r"--(symbols|stacktags|regions|process|span|tid)\b|--range \d\d|\b(url|damage|sql)\b"
    for page in PAGES:
        for command, rest in re.findall(typed, page.read_text().replace("\\\n", ""), re.M):
            if not re.search(particular, rest) and page.parent.name != "guides":
                yield command, *shlex.split(rest, comments=True)


@pytest.mark.parametrize("example", sorted(set(examples())), ids=" ".join)
def test_an_example_runs_on_the_sample_trace(trace_at, tmp_path, monkeypatch, example):
    monkeypatch.chdir(tmp_path)
    trace_at(ROOT / "tests/formats/version-1.wtr").run(*example)
