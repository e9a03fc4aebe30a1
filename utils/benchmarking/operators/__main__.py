"""Times each family of DirectML operators, small and large, against ONNX Runtime's equivalent."""

import argparse
import subprocess
import sys

from benchmarking.arguments import add_timing_options, parse_checking_threads
from benchmarking.operators.cases import CASES
from benchmarking.operators.measurement import Result, measure
from benchmarking.operators.report import as_markdown, shape_text
from benchmarking.operators.twins import Case
from harness.accuracy import MAX_RELATIVE_ERROR
from harness.runtime import OpweaveError

PROGRAM = "utils/benchmark-operators"


def matching_cases(text: str) -> list[Case]:
    cases = [case for case in CASES if text.lower() in f"{case.family} {case.name}".lower()]
    if not cases:
        families = ", ".join(dict.fromkeys(case.family for case in CASES))
        raise argparse.ArgumentTypeError(f"nothing matches {text}; the families are {families}")
    return cases


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog=PROGRAM, description=__doc__, epilog=f"example: {PROGRAM} pooling lstm --threads 1"
    )
    add = parser.add_argument
    add("names", nargs="*", type=matching_cases, help="parts of families' or operators' names")
    add_timing_options(parser, turns=3)
    return parse_checking_threads(parser)


def main() -> None:
    arguments = parse_arguments()
    results: list[Result] = []
    failures = []
    for case in dict.fromkeys(case for cases in arguments.names or [CASES] for case in cases):
        print(f"timing {case.name}", file=sys.stderr)
        try:
            for shape in case.shapes:
                results += measure(case, shape, arguments.threads, arguments.turns)
        except (OpweaveError, subprocess.CalledProcessError) as error:
            failures.append(f"{case.name}: {error}")
    if results:
        print(as_markdown(results))
    failures += [
        f"{result.case.name} is off by {result.error:.1e} at {shape_text(result)}"
        for result in results
        if result.error is not None and not result.error <= MAX_RELATIVE_ERROR
    ]
    if failures:
        sys.exit("\n".join(f"{PROGRAM}: {failure}" for failure in failures))


if __name__ == "__main__":
    main()
