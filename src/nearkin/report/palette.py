"""How a plot colours its known rows and its regions. No meaning rests on hue alone."""

from dataclasses import dataclass

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_rgb

from nearkin.core.numeric import Floats, Integers
from nearkin.neighbours.neighbour_model import NeighbourModel

INK, MUTED, GREY = "#1b2430", "#566170", "#8a929c"
# Okabe and Ito's colours, which the colour-blind can tell apart, and a shape to go with each.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#5b3794", GREY)
MARKERS = ("o", "^", "s", "D", "v", "P", "X", ".")
TINT = 0.17  # of a class's colour in its region; pale, so that the rows stand out


@dataclass(frozen=True)
class ClassStyles:
    """A colour and a shape for each of a few classes. The others share the last."""

    of_class: Integers
    names: dict[int, str]  # of each style in use

    def regions(self, answers: Floats) -> Floats:
        tints = 1 - TINT * (1 - np.array([to_rgb(colour) for colour in COLOURS]))
        return tints[self.of_class[answers.astype(np.intp)]]


def class_styles(model: NeighbourModel, featured: list[int], positive: int | None) -> ClassStyles:
    """Styles go to the featured classes, then the commonest. `positive` gets the warm one."""
    sizes = np.bincount(model.target.values, minlength=len(model.target.classes))
    last = len(COLOURS) - 1
    wanted = [*featured, *np.argsort(-sizes, kind="stable").tolist()]
    own = sorted(list(dict.fromkeys(wanted if positive is None else [positive, *wanted]))[:last])
    if positive is not None:
        own.remove(positive)
        own.insert(1, positive)
    styles = np.full(len(sizes), last)
    styles[own] = np.arange(len(own))
    names = {style: model.target.classes[choice] for style, choice in enumerate(own)}
    if others := len(sizes) - len(own):
        alone = model.target.classes[styles.argmax()]
        names[last] = alone if others == 1 else f"{others:,} other classes"
    return ClassStyles(styles, names)


def chance_scale(highest: float) -> ScalarMappable:
    """It ends at the next 5%, so that a rare class gets the whole range of shades."""
    shades = LinearSegmentedColormap.from_list("chance", ["#ffffff", "#fff0d2", "#f7c581"])
    return ScalarMappable(Normalize(0, min(1.0, np.ceil(20 * highest) / 20) or 1.0), shades)


def number_scale(numbers: Floats) -> ScalarMappable:
    """The extremes are left out, or they would take up most of the shades."""
    low, high = np.quantile(numbers, [0.01, 0.99], method="inverted_cdf")
    if low == high:
        low, high = numbers.min(), numbers.max()
    if low == high:
        low, high = low - max(1, abs(low) / 10), high + max(1, abs(high) / 10)
    shades = colormaps["YlGnBu"](np.linspace(0, 0.72, 64))  # black lines show on all of these
    return ScalarMappable(Normalize(low, high), LinearSegmentedColormap.from_list("number", shades))
