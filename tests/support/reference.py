"""Writes docs/options.md from the table of options."""

from pathlib import Path

from crawler.cli.help_text import described
from crawler.settings import options

PAGE = Path(__file__).parents[2] / "docs/options.md"
INTRO = """\
# Options of `crawler`

Options take one dash or two, and no abbreviation. `DAYS` take fractions or a unit: `30m`, `6h`,
`2d`, `1w`. Sizes take `k`, `M` or `G`. The values of a repeatable option add up, and in TOML and
Python it takes a list. Of a setting that the config file may hold, such as `-depth`, the last value
on the command line counts, and a notice says so. Any other option is refused if it is given two
values, and so is one that the command has no use for.
[crawling.md](crawling.md) explains how they work together.
"""


def render():
    lines = [INTRO]
    for topic, listed in options.TOPICS.items():
        lines += [f"## {topic}", "", "| Option | Meaning |", "|---|---|"]
        for option in listed:
            usage = f"-{option.name} {option.metavar}".strip()
            lines.append(f"| `{usage}` | {described(option).replace('*', '&#42;')} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(render())
