"""Held-out and training loss: by learner, and by the number of rows."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from genbound._report import ranking, study
from genbound._report.figures.marks import BLUE, GREY
from genbound._report.text import shortened
from genbound._report.verdicts import in_units, loss_name
from genbound._results.ranking import Ranking
from genbound._results.study import Study

_MOST_LEARNERS = 20
_HELD_OUT: dict[str, Any] = {"marker": "o", "color": BLUE, "label": "held out"}
_TRAINING: dict[str, Any] = {"marker": "s", "color": GREY, "mfc": "white", "label": "training"}


def units(values: Any, loss: str) -> Any:
    return np.vectorize(in_units, otypes=[float])(values, loss)


def label_losses(axis: Any, loss: str, rows: str = "") -> None:
    axis.set_label_text(f"{loss_name(loss)}{rows}")
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    if loss == "zero_one":
        axis.set_major_formatter(PercentFormatter(1))


def draw_ranking(ax: Axes, result: Ranking) -> None:
    """The learners above, and below them how well each measure follows their gaps."""
    table, taus = result.table[:_MOST_LEARNERS], ranking.correlations(result)
    train, test = (units(table[key], result.loss) for key in ("train_loss", "test_loss"))
    lines = -np.arange(len(table))
    ax.hlines(lines, train, test, color=GREY, linewidth=1)
    ax.plot(train, lines, linestyle="", **_TRAINING)
    ax.plot(test, lines, linestyle="", **_HELD_OUT)
    names = [shortened(name, 28) for name in table["name"]]
    ax.set_yticks(lines, names, parse_math=False, fontsize=9)
    ax.set_ylim(0.4 - len(table), 1.6)
    label_losses(ax.xaxis, result.loss, "; the line is the gap")
    ax.legend(fontsize=9, frameon=False, ncols=2, loc="upper center", borderaxespad=0)
    rows = len(table) + 1.2
    if taus:
        share = 0.7 * len(taus) / rows
        below = ax.inset_axes((0, -share - 2.3 / rows, 1, share))
        places = -np.arange(len(taus))
        below.barh(places, [tau for _, tau in taus], color=BLUE, alpha=0.6)
        below.set_yticks(
            places, [shortened(name) for name, _ in taus], parse_math=False, fontsize=9
        )
        below.axvline(0, color=GREY, linewidth=1)
        below.set(xlim=(-1.05, 1.05), xlabel="rank correlation with the gap")
        below.spines[["top", "right"]].set_visible(False)
    if ax.figure.get_label() == "page":
        height = 0.9 + 0.3 * (rows + (0.7 * len(taus) + 2.3) * bool(taus))
        ax.figure.set_size_inches(5.2, height)  # type: ignore[union-attr]


def draw_learning(ax: Axes, result: Study) -> None:
    found = study.curves(result)
    sizes = found["mean"].index.to_numpy()
    for key, look, line in ("test_loss", _HELD_OUT, "-"), ("train_loss", _TRAINING, "--"):
        mean, error = found["mean"][key], found["error"][key].fillna(0)
        ends = (units(mean + side * 2 * error, result.loss) for side in (-1, 1))
        ax.fill_between(sizes, *ends, color=look["color"], alpha=0.15, linewidth=0)
        ax.plot(sizes, units(mean, result.loss), linestyle=line, **look)
    ax.set(xscale="log", xlabel="training rows; bands are two standard errors")
    ax.set_xticks(sizes, [f"{n:,}" for n in sizes])
    label_losses(ax.yaxis, result.loss)
    ax.minorticks_off()
    ax.legend(fontsize=9, frameon=False)
