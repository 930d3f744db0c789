"""The main job and a mirror on Debian's documentation, checked against wget."""

import tempfile
from pathlib import Path

from benchmarks.measure import ScratchBase, measure, median
from tests.support.nginx import Nginx, copy_debian_docs


def _html(nginx):
    return {path for code, kind, path in nginx.answers() if (code, kind) == (200, "text/html")}


def main_job(server):
    with (
        tempfile.TemporaryDirectory() as root,
        tempfile.TemporaryDirectory() as scratch,
        Nginx(Path(root)) as nginx,
        ScratchBase(server, "whoosh") as base,
    ):
        urls = [nginx.url(path) for path in copy_debian_docs(nginx.root)]
        measure("wget", "-q", "-r", "-l", "inf", "-np", *urls, cwd=scratch, codes=(0, 8))
        theirs = _html(nginx)
        costs = {"first crawl": base.run("-robot_delay", 0, "-depth", -1, *urls)}
        ours = _html(nginx)
        costs["nothing due"] = base.run("-update")
        assert nginx.answers() == []
        costs["all 304"] = base.run("-update", "-noheuristics")
        assert {code for code, _, _ in nginx.answers()} == {304, 404}

        folder = nginx.root / "postgresql"
        edited, deleted = (
            sorted(folder.glob("sql-create*"))[:10],
            sorted(folder.glob("spi-spi-c*"))[:3],
        )
        for path in edited:
            more = '<p>zebraedit <a href="new0.html">0</a> <a href="new1.html">1</a></body>'
            path.write_text(path.read_text().replace("</body>", more))
        for n in range(2):
            (folder / f"new{n}.html").write_text(f"<p>zebranew {n}")
        for path in deleted:
            path.unlink()
        before = base.run("-search", "site:127.0.0.1").json["total"]
        costs["10 edited, 2 added, 3 deleted"] = last = base.run("-update", "-noheuristics")
        assert [last.json[name] for name in ("changed", "added", "removed")] == [10, 2, 3]
        totals = [
            base.run("-search", q).json["total"]
            for q in ("zebraedit", "zebranew", "site:127.0.0.1")
        ]
        assert totals == [10, 2, before - 1]
    pages = {
        "pages": len(ours),
        "only ours": sorted(ours - theirs),
        "only wget's": sorted(theirs - ours),
    }
    return pages | {name: median([cost]) for name, cost in costs.items()}


def mirror(turns=3):
    commands = {
        "gromit": ["gromit", "-q", "--delay", 0, "-mirror"],
        "wget": ["wget", "-q", "-m", "-k"],
    }
    costs = {name: [] for name in commands}
    with tempfile.TemporaryDirectory() as root, Nginx(Path(root)) as nginx:
        url = nginx.url(copy_debian_docs(nginx.root)[0])
        for name in [*commands] * turns:
            with tempfile.TemporaryDirectory() as folder:
                costs[name].append(measure(*commands[name], url, cwd=folder, codes=(0, 8)))
    return {name: median(own) for name, own in costs.items()}
