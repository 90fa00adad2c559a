"""The legend under a figure, which says what each kind of line and band means."""

import math
from collections.abc import Mapping, Sequence

from matplotlib.artist import Artist
from matplotlib.figure import FigureBase

from simcap.results.result import Result

Key = dict[str, Artist]


def add_key(figure: FigureBase, key: Mapping[str, Artist], title: str) -> None:
    """Add the legend, in as few rows as fit the figure's width."""
    room = 0.98 * figure.get_window_extent().width
    for rows in range(1, len(key) + 1):
        columns = math.ceil(len(key) / rows)
        legend = figure.legend(
            list(key.values()), list(key), loc="outside lower center", ncols=columns, title=title
        )
        if columns == 1 or legend.get_window_extent().width < room:
            return
        legend.remove()


def briefly(key: Key) -> Key:
    """The entries that a printed column has room for, in few words."""
    short = {"± 1 standard error": "± 1 s.e.", "mean unreliable": "unreliable"}
    short |= {"unreliable, off the scale": "off scale", "exact theory, where known": "theory"}
    short |= {"exact theory": "theory"}
    kept = sorted(key, key=lambda text: text == "exact theory")  # a line wins over lone points
    return {short.get(text, text): key[text] for text in kept}


def sample_sizes(results: Sequence[Result]) -> str:
    counts = list(dict.fromkeys(result.replicates for result in results))
    if len(counts) > 2:
        text = f"{min(counts):,} to {max(counts):,}"
    else:
        text = " and ".join(f"{count:,}" for count in counts)
    weighted = [result.weights is not None for result in results]
    note = f", {'' if all(weighted) else 'some '}importance-weighted" if any(weighted) else ""
    return f"{text} {'replicate' if counts == [1] else 'replicates'}{note}"
