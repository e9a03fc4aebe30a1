"""The `opweave` command, which the installed package carries."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(Path(__file__).with_name("opweave"), ["opweave", *sys.argv[1:]])


if __name__ == "__main__":
    main()
