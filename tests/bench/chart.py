"""Draws rates as an SVG bar chart. It has no background, and its colours show on light and dark pages."""

from html import escape

from results import Result, brief

WIDTH, LABELS, LONGEST, BAR, GAP = 720, 200, 400, 12, 12
TEXT = "#767f8b"
COLOURS = {"roost": "#e06c1f", "bare": "#8b949e"}
PEER = "#3b82d6"


def draw(results: dict[str, Result]) -> str:
    """Each row has a scale of its own, since their rates differ a thousandfold."""
    shapes = [f'<text x="{LABELS}" y="14" font-size="12">Calls a second; each row is scaled to its fastest</text>']
    top = 16 + GAP
    for name, result in results.items():
        shapes.append(f'<text x="{LABELS - 8}" y="{top + 10}" font-size="12" text-anchor="end">{escape(name)}</text>')
        for contestant, rate in result.figures.items():
            length = max(1, round(LONGEST * rate / max(result.figures.values())))
            shapes.append(f'<rect x="{LABELS}" y="{top + 1}" width="{length}" height="{BAR - 2}" '
                          f'fill="{COLOURS.get(contestant, PEER)}"/>'
                          f'<text x="{LABELS + length + 5}" y="{top + 10}">{escape(contestant)} {brief(rate)}</text>')
            top += BAR
        top += GAP
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{top}" '
                      f'viewBox="0 0 {WIDTH} {top}" font-family="sans-serif" font-size="11" fill="{TEXT}">',
                      *shapes, "</svg>\n"])
