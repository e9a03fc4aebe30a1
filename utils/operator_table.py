"""Rewrites the table of operators in docs/operators.md from what `opweave ops list` says."""

import argparse
import json
import re
import subprocess

from harness.paths import OPWEAVE, ROOT

PAGE = ROOT / "docs" / "operators.md"
DOMAINS = {"onnx": "Standard", "ort": "`com.microsoft`", "preview": "Preview"}
HEADER = "| Domain | State | Count | Operators |\n|---|---|---|---|\n"


def render() -> str:
    listing = subprocess.run([OPWEAVE, "ops", "list", "--json"], check=True, capture_output=True)
    entries = json.loads(listing.stdout)
    table = HEADER
    for dialect, domain in DOMAINS.items():
        for implemented, state in ((True, "Supported"), (False, "Refused")):
            kind = (dialect, implemented)
            names = [op["name"] for op in entries if (op["dialect"], op["implemented"]) == kind]
            if names:
                table += f"| {domain} | {state} | {len(names)} | {', '.join(names)} |\n"
    return table


def updated_page() -> str:
    page, count = re.subn(re.escape(HEADER) + r"(\|.*\n)*", render(), PAGE.read_text())
    if count != 1:
        raise ValueError(f"{PAGE} must have one table that starts with:\n{HEADER}")
    return page


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    PAGE.write_text(updated_page())
