"""Runs the `plinalg` command that the package carries."""

import os
import sys
from pathlib import Path

from . import _core


def main() -> None:
    command = str(Path(_core.__file__).parent / "bin" / "plinalg")
    os.execv(command, [command, *sys.argv[1:]])


if __name__ == "__main__":
    main()
