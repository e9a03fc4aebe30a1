"""The benchmark's results, as Markdown or as JSON."""

import json
import math
from dataclasses import asdict, dataclass
from importlib.metadata import version
from statistics import geometric_mean

from benchmarking.engines import BASELINE, OURS
from benchmarking.measurement import Result
from benchmarking.tables import cpu_name, markdown_table
from harness.accuracy import MAX_RELATIVE_ERROR


@dataclass(frozen=True)
class Report:
    results: list[Result]
    peers: list[str]
    peak_gflops: dict[int, float]
    caveats: list[str]

    def inaccurate(self, engine: str) -> list[str]:
        return [
            f"{engine} is off by {error:.1e} on {result.case}, {result.threads} thread(s)"
            for result in self.results
            if not (error := result.engines[engine].error) <= MAX_RELATIVE_ERROR
        ]

    def speedups(self, threads: int) -> dict[str, float]:
        """Over the faster peer."""
        chosen = [result for result in self.results if result.threads == threads]
        return {result.case: 1 / self._ratios(result)["ratio_to_faster_peer"] for result in chosen}

    def as_json(self) -> str:
        results = [dict(asdict(result), **self._ratios(result)) for result in self.results]
        for timing in (timing for result in results for timing in result["engines"].values()):
            if math.isinf(timing["error"]):
                timing["error"] = None  # JSON has no infinity.
        report = {
            "cpu": cpu_name(),
            "peers": {peer: version(peer) for peer in self.peers},
            "peak_gflops": self.peak_gflops,
            "notes": self._notes(),
            "results": results,
        }
        return json.dumps(report, indent=2)

    def as_markdown(self) -> str:
        table = markdown_table([self._cells(result) for result in self.results])
        peaks = ", ".join(f"{peak:.0f} GFLOP/s on {n}" for n, peak in self.peak_gflops.items())
        setting = [f"CPU: {cpu_name()}. Measured FMA peak: {peaks} thread(s)."]
        if self.peers:
            versions = ", ".join(f"{peer} {version(peer)}" for peer in self.peers)
            setting.append(f"Peers: {versions}. A ratio is our time over theirs; lower is better.")
            for threads in self.peak_gflops:
                mean = geometric_mean(self.speedups(threads).values())
                setting.append(f"On {threads} thread(s): {mean:.2f} times the faster peer's speed.")
        return "\n".join([table, "", *(f"- {line}" for line in setting + self._notes())])

    def _notes(self) -> list[str]:
        return self.caveats + [line for peer in self.peers for line in self.inaccurate(peer)]

    def _ratios(self, result: Result) -> dict[str, float]:
        ms = {engine: timing.median_ms for engine, timing in result.engines.items()}
        ratios = {}
        if BASELINE in self.peers:
            ratios[f"ratio_to_{BASELINE}"] = ms[OURS] / ms[BASELINE]
        if self.peers:
            ratios["ratio_to_faster_peer"] = ms[OURS] / min(ms[peer] for peer in self.peers)
        gflops = result.flops / ms[OURS] / 1e6
        return ratios | {"share_of_peak": gflops / self.peak_gflops[result.threads]}

    def _cells(self, result: Result) -> dict[str, str]:
        return {
            "model": result.case,
            "threads": str(result.threads),
            **{f"{name} ms": f"{timing.median_ms:.2f}" for name, timing in result.engines.items()},
            **{
                name.replace("_", " "): f"{value:.0%}" if "share" in name else f"{value:.2f}"
                for name, value in self._ratios(result).items()
            },
            "error": f"{result.engines[OURS].error:.1e}",
            "compile s": f"{result.compile.seconds:.2f}",
            "compile MB": f"{result.compile.peak_rss_mb:.0f}",
        }
