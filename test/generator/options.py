"""The arguments by which `generate` and `soak` choose programs."""

import argparse

from .source import KINDS


def natural(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number from 0 up")
    return int(text)


def positive(text: str) -> int:
    if natural(text) == 0:
        raise argparse.ArgumentTypeError("it must be at least 1")
    return int(text)


def kinds(text: str) -> list[str]:
    chosen: list[str] = []
    for word in text.split(","):
        if word != "all" and word.removeprefix("-") not in KINDS:
            raise argparse.ArgumentTypeError(f"there is no kind '{word}'; see --help")
        if word.startswith("-"):
            chosen = [kind for kind in chosen if kind != word[1:]]
        else:
            chosen += KINDS if word == "all" else [word]
    if not chosen:
        raise argparse.ArgumentTypeError(f"'{text}' leaves no kind")
    return chosen


def add_choice_of_programs(parser: argparse.ArgumentParser, default_count: int) -> None:
    parser.add_argument("first", type=natural, help="the first seed")
    parser.add_argument("count", type=positive, nargs="?", default=default_count, help="of seeds")
    parser.add_argument(
        "--kinds",
        type=kinds,
        default="all",
        help=f"which the seeds take in turn, as in loops,locks or all,-arrays: {', '.join(KINDS)}",
    )
