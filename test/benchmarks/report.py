"""Results as a Markdown table or an SVG chart."""

import math
from html import escape

# By contender and then by row: a value and its unit. The first contender is the reference.
Results = dict[str, dict[str, tuple[float, str]]]


def ratio(results: Results, contender: str, row: str) -> float | None:
    reference = next(iter(results.values()))
    # A copy is held to the speed of the bus, where that was measured.
    base = reference.get(f"{row}_pinned", reference.get(row))
    if row not in results[contender] or base is None or base[0] == 0:
        return None
    return results[contender][row][0] / base[0]


def rows(results: Results) -> dict[str, str]:
    return {row: unit for each in results.values() for row, (_, unit) in each.items()}


def cell(results: Results, contender: str, row: str) -> str:
    if row not in results[contender]:
        return ""
    value = results[contender][row][0]
    text = f"{value:,.0f}" if value >= 100 else f"{value:.1f}"
    times = ratio(results, contender, row)
    return text if contender == next(iter(results)) or times is None else f"{text} ({times:.2f})"


def table(results: Results) -> str:
    lines = [["Row", *results]]
    for row, unit in rows(results).items():
        lines.append([f"{row}, {unit}", *(cell(results, name, row) for name in results)])
    widths = [max(map(len, column)) for column in zip(*lines)]
    lines.insert(1, ["-" * widths[0], *(":".rjust(width, "-") for width in widths[1:])])
    return "\n".join(
        "| " + " | ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])]) + " |"
        for line in lines
    )


def chart(results: Results) -> str:
    """A bar for each ratio, on a logarithmic axis that starts at the reference."""
    reference, *others = results
    colours = dict(zip(others, ["#1b6ca8", "#7db7dd", "#c2571a"]))
    left, one, per_doubling, bar, width = 120, 220, 110, 12, 720
    parts = []

    def text(x: float, y: float, words: str, anchor: str = "start") -> None:
        parts.append(f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>')

    def box(x: float, y: float, length: float, colour: str) -> None:
        size = f'width="{max(length, 2):.0f}" height="{bar - 2}"'
        parts.append(f'<rect x="{x:.0f}" y="{y:.0f}" {size} fill="{colour}"/>')

    text(10, 18, f"Time divided by that of {reference} (log scale; left is faster)")
    for index, (name, colour) in enumerate(colours.items()):
        box(10 + 130 * index, 28, bar - 2, colour)
        text(25 + 130 * index, 37, name)
    y = top = 52
    for row in rows(results):
        bars = {name: times for name in colours if (times := ratio(results, name, row))}
        if bars:
            text(left - 10, y + bar * len(bars) / 2 + 3, row, "end")
        for name, times in bars.items():
            end = min(max(one + per_doubling * math.log2(times), left), width - 45)
            box(min(one, end), y, abs(end - one), colours[name])
            text(max(one, end) + 6, y + bar - 3, f"{times:.2f}")
            y += bar
        y += 8 if bars else 0
    parts.append(f'<path d="M{one} {top - 4}V{y}" stroke="#444"/>')
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{y + 6}"'
    head += ' font-family="sans-serif" font-size="11">'
    background = '<rect width="100%" height="100%" fill="white"/>'
    return "\n".join([head, background, *parts, "</svg>\n"])
