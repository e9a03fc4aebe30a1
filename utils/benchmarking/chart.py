"""A bar for each result: how many times as fast as the faster peer."""

from html import escape

ROW, LABELS, UNIT, MARGIN = 22, 200, 180, 26


def bar_chart(speedups: dict[str, float]) -> str:
    ticks = range(int(max(speedups.values())) + 2)
    width, height = LABELS + ticks[-1] * UNIT + MARGIN, len(speedups) * ROW + MARGIN
    parts = [f'<rect width="{width}" height="{height}" fill="white"/>']
    for tick in ticks:
        x = LABELS + tick * UNIT
        parts.append(f'<path d="M{x} 0V{height - MARGIN}" stroke="#999"/>')
        parts.append(f'<text x="{x}" y="{height - 8}" text-anchor="middle">{tick}x</text>')
    for row, (name, speedup) in enumerate(speedups.items()):
        top, length = row * ROW + 3, round(speedup * UNIT)
        parts += [
            f'<text x="{LABELS - 8}" y="{top + 13}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{LABELS}" y="{top}" width="{length}" height="16" fill="#2b6cb0"/>',
            f'<text x="{LABELS + length + 6}" y="{top + 13}">{speedup:.2f}</text>',
        ]
    size = f'width="{width}" height="{height}" font-family="sans-serif" font-size="13"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *parts, "</svg>\n"])
