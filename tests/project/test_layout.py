import re
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[2]
PACKAGES = ("crawler", "indexer_hooks", "webbase")


def test_no_folder_has_over_15_modules():
    folders = Counter(path.parent for name in PACKAGES for path in (ROOT / name).rglob("*.py"))
    assert folders
    assert [folder for folder, modules in folders.items() if modules > 15] == []


def test_a_public_class_has_a_name_of_its_own():
    # These modules' names are promised: the survey's by its docs, and the API's by its schema.
    promised = (ROOT / "crawler/survey/results.py", ROOT / "crawler/web/routes/api.py")
    paths = [path for name in PACKAGES for path in (ROOT / name).rglob("*.py")]
    source = "\n".join(path.read_text() for path in paths if path not in promised)
    names = Counter(re.findall(r"^class ([A-Z]\w*)", source, re.MULTILINE))
    assert len(names) > 100
    assert [name for name, classes in names.items() if classes > 1] == []


def test_the_architecture_names_only_paths_that_exist():
    named = re.findall(r"`([\w/]+(?:/|\.py))`", (ROOT / "docs/architecture.md").read_text())
    assert len(named) > 50
    missing = [
        path
        for path in named
        if not (ROOT / path).exists() and not (ROOT / "crawler" / path).exists()
    ]
    assert missing == []
