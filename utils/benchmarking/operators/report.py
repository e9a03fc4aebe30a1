"""The results as Markdown: every measurement, then the worst of each family."""

from importlib.metadata import version

from benchmarking.engines import BASELINE, OURS
from benchmarking.operators.measurement import Result
from benchmarking.tables import markdown_table


def as_markdown(results: list[Result]) -> str:
    families: dict[str, list[Result]] = {}
    for result in results:
        families.setdefault(result.case.family, []).append(result)
    every = [result for family in families.values() for result in family]
    worst = [max(family, key=lambda result: result.ratio) for family in families.values()]
    worst.sort(key=lambda result: -result.ratio)
    note = f"A ratio is our time over that of {BASELINE} {version(BASELINE)}; lower is better."
    return "\n\n".join([_table(every), "The worst ratio of each family:", _table(worst), note])


def shape_text(result: Result) -> str:
    return "x".join(map(str, result.shape))


def _cells(result: Result) -> dict[str, str]:
    return {
        "family": result.case.family,
        "operator": result.case.name,
        "size": shape_text(result),
        "threads": str(result.threads),
        f"{OURS} us": f"{1e6 * result.our_seconds:.1f}",
        f"{BASELINE} us": f"{1e6 * result.baseline_seconds:.1f}",
        "ratio": f"{result.ratio:.2f}",
        "error": "n/a" if result.error is None else f"{result.error:.1e}",
    }


def _table(results: list[Result]) -> str:
    return markdown_table([_cells(result) for result in results])
