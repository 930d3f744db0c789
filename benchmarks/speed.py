"""The speed benchmark: `python -m benchmarks.speed [--chart FILE] [PART...]`

Prints each part's figures as JSON. It needs the extra `bench`, MariaDB, nginx, wget, wget2, and
Debian's python3.11-doc, postgresql-doc-15 and sqlite3-doc.
"""

import argparse
import json

from benchmarks import peers, real_sites, scale
from tests.support.mariadb import MariaDB

PARTS = {
    "peers": peers.run,
    "floor": lambda _: peers.floor(),
    "rebuild": scale.rebuild,
    "main-job": real_sites.main_job,
    "mirror": lambda _: real_sites.mirror(),
    "start-up": lambda _: peers.start_up(),
    "politeness": scale.politeness,
    "big-base": scale.big_base,
    "big-site": scale.big_site,
    "big-whoosh": scale.big_whoosh,
}
DURABLE = ("--innodb-flush-log-at-trx-commit=1", "--innodb-doublewrite=1")


def chart(results, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 2.7), layout="constrained")
    for axes, (work, by_name) in zip(figure.subplots(1, 2), results.items(), strict=True):
        colours = ["#2563eb" if name.startswith("webbase") else "#9ca3af" for name in by_name]
        bars = axes.barh(list(by_name), [own["seconds"] for own in by_name.values()], color=colours)
        axes.bar_label(bars, fmt="%.1f s", padding=3)
        axes.set(title=work.capitalize(), xticks=[], xmargin=0.2, ylim=(len(by_name) - 0.5, -0.5))
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--chart", help="draw the part `peers` into this file")
    parser.add_argument("--turns", type=int, default=3, help="of the part `peers`")
    parser.add_argument("--whoosh-seconds", type=float, default=900)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - PARTS.keys():
        parser.error(f"there is no part {min(unknown)}")
    with MariaDB(*DURABLE, "--innodb-buffer-pool-size=1G") as server:
        for name in arguments.parts or PARTS:
            more = {
                "peers": {"turns": arguments.turns},
                "big-whoosh": {"seconds": arguments.whoosh_seconds},
            }
            results = PARTS[name](server, **more.get(name, {}))
            print(json.dumps({name: results}), flush=True)
            if name == "peers" and arguments.chart:
                chart(results, arguments.chart)


if __name__ == "__main__":
    main()
