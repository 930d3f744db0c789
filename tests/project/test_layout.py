import re
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[2]
PACKAGES = ("crawler", "indexer_hooks", "webbase")


def test_no_folder_has_over_15_modules():
    folders = Counter(path.parent for name in PACKAGES for path in (ROOT / name).rglob("*.py"))
    assert folders
    assert [folder for folder, modules in folders.items() if modules > 15] == []


def test_the_architecture_names_only_paths_that_exist():
    named = re.findall(r"`([\w/]+(?:/|\.py))`", (ROOT / "docs/architecture.md").read_text())
    assert len(named) > 50
    missing = [
        path
        for path in named
        if not (ROOT / path).exists() and not (ROOT / "crawler" / path).exists()
    ]
    assert missing == []
