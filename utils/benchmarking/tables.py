"""What the benchmarks' reports share."""

import platform
import re
from pathlib import Path


def markdown_table(rows: list[dict[str, str]]) -> str:
    """Each row maps the columns' titles to its cells."""
    titles, cells = list(rows[0]), [list(row.values()) for row in rows]
    widths = [max(map(len, column)) for column in zip(titles, *cells, strict=True)]
    rule = ["-" * width for width in widths]
    return "\n".join(
        f"| {' | '.join(map(str.ljust, row, widths))} |" for row in (titles, rule, *cells)
    )


def cpu_name() -> str:
    name = re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return name[1] if name else platform.machine()
