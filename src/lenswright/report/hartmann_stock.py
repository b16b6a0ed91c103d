"""The stock classifier's scores and confusion matrices."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from lenswright.hartmann.stock import Method, Score, StockClassifier
from lenswright.report.page import render


def stock_report(classifier: StockClassifier, scores: Mapping[Method, Score]) -> str:
    """The page for a trained classifier."""
    figures = {method: plot_confusion(classifier.classes, scores[method]) for method in scores}
    return render("hartmann_stock.html", classifier=classifier, scores=scores, figures=figures)


def plot_confusion(classes: list[str], score: Score) -> Figure:
    """How many held-out frames of each lens were given each name."""
    figure = Figure(figsize=(5.6, 5))
    axes = figure.add_axes((0.16, 0.19, 0.66, 0.76))
    image = axes.imshow(score.confusion, cmap="Blues", interpolation="none")
    figure.colorbar(image, cax=figure.add_axes((0.84, 0.19, 0.025, 0.76)), label="Frames")
    ticks = np.arange(0, len(classes), -(-len(classes) // 14))
    names = [classes[tick][:10] for tick in ticks]
    axes.set_xticks(ticks, names, rotation=90, parse_math=False)
    axes.set_yticks(ticks, names, parse_math=False)
    axes.set(xlabel="Named as", ylabel="True lens")
    return figure
