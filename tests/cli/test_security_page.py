"""docs/security.md names only tests that exist."""
import re
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]


def test_each_guard_has_its_tests():
    sources = "".join(path.read_text() for pattern in ("*/test_*.py", "unit/*.c") for path in TESTS.glob(pattern))
    known = set(re.findall(r"(?:def test_|cmocka_unit_test\w*\()(\w+)", sources))
    rows = re.findall(r"(?m)^\| (?!Guard \|).* \| (.*) \|$", (TESTS.parent / "docs/security.md").read_text())
    assert rows
    for row in rows:
        assert {name.strip("`") for name in row.split(", ")} <= known
