# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""How the commands take options and give up."""

import argparse
import pathlib
import sys
from typing import NoReturn, Optional

VERSION = "0.1.0"


def make_parser(description: Optional[str], examples: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, epilog=examples,
                                     usage=argparse.SUPPRESS,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--version", action="version", version=f"%(prog)s {VERSION}")
    return parser


def warn(message: str) -> None:
    print(f"{pathlib.Path(sys.argv[0]).name}: {message}", file=sys.stderr)


def fail(message: str) -> NoReturn:
    sys.exit(f"{pathlib.Path(sys.argv[0]).name}: {message}")
