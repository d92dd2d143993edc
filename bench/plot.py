"""Isomem's time over the best peer's, as bars on a logarithmic scale, in SVG."""

from math import log10

from .measurements import APPS, COMPARED
from .samples import Results

_ROW, _LABELS, _DECADE, _MARGIN = 17, 190, 150, 30
_TICKS = (0.001, 0.01, 0.1, 1, 3)
_WIDTH = _LABELS + round(_DECADE * log10(_TICKS[-1] / _TICKS[0])) + 2 * _MARGIN


def _x_of(ratio: float) -> float:
    return _LABELS + _DECADE * log10(min(max(ratio, _TICKS[0]), _TICKS[-1]) / _TICKS[0])


def _text(x: float, y: float, anchor: str, words: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{words}</text>'


def _bar(top: float, metric: str, ratio: float) -> list[str]:
    left, right = sorted((_x_of(ratio), _x_of(1)))
    colour, line = "#2b7bba" if ratio <= 1 else "#d9822b", top + _ROW - 5
    return [
        _text(_LABELS - 10, line, "end", metric),
        f'<rect x="{left:.0f}" y="{top + 2:.0f}" width="{max(right - left, 1):.0f}"'
        f' height="{_ROW - 4}" fill="{colour}"/>',
        _text(right + 5, line, "start", f"{ratio:.{3 if ratio < 0.1 else 2}f}"),
    ]


def plot(results: Results) -> str:
    """The applications, and below them the operations of the geometric mean."""
    bars, top = [], 2 * _MARGIN - _ROW
    for group in (APPS, COMPARED):
        for metric in group:
            if (ratio := results.against_peer(metric)) is not None:
                bars += _bar(top := top + _ROW, metric, ratio)
        top += _ROW
    height = top + _ROW
    title = "Isomem's time over the best peer's; blue is faster"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}"'
        ' font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        _text(_WIDTH / 2, 20, "middle", title),
    ]
    for tick in _TICKS:
        parts.append(_text(_x_of(tick), 2 * _MARGIN - 10, "middle", f"{tick:g}"))
        parts.append(f'<path d="M{_x_of(tick):.0f} {2 * _MARGIN - 5}V{top}" stroke="#ccc"/>')
    return "\n".join([*parts, *bars, "</svg>\n"])
