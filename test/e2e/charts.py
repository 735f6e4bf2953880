# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""What an SVG of lbverbs-report shows."""

import re
import xml.etree.ElementTree as ElementTree

SVG = "{http://www.w3.org/2000/svg}"


def texts(*elements):
    return [text.text for element in elements for text in element.iter(f"{SVG}text")]


def corners(group):
    """The points of a group's first path. y grows downward."""
    numbers = [float(word) for word in re.findall(r"-?[\d.]+", group.find(f"{SVG}path").get("d"))]
    return list(zip(numbers[::2], numbers[1::2]))


def groups(element, name):
    return [group for group in element.iter(f"{SVG}g")
            if re.fullmatch(rf"{name}(_\d+)?", group.get("id", ""))]


class Panel:
    """curves and bars: lists of points. whiskers: their number. frame: the corners."""

    def __init__(self, axes):
        x_axis, y_axis = groups(axes, "matplotlib.axis")
        *self.x_ticks, self.x_title = texts(x_axis)
        self.y_ticks, self.y_title = texts(*groups(y_axis, "ytick")), texts(y_axis)[-1]
        self.curves = [corners(curve) for curve in groups(axes, "curve")
                       if curve.find(f"{SVG}path") is not None]
        self.bars = [corners(bar) for bar in groups(axes, "bar")]
        self.whiskers = sum(len(each.findall(f"{SVG}path")) for each in groups(axes, "spread"))
        self.frame = corners(groups(axes, "patch")[0])


class Picture:
    def __init__(self, path):
        self.root = ElementTree.parse(path).getroot()
        self.legend = texts(*groups(self.root, "legend"))
        self.panels = [Panel(axes) for axes in groups(self.root, "axes")]

    def legend_is_clear(self):
        """Whether its lines are all in the picture, and above every panel."""
        top = min(y for panel in self.panels for _, y in panel.frame)
        places = [(float(text.get("x")), float(text.get("y")))
                  for legend in groups(self.root, "legend") for text in legend.iter(f"{SVG}text")]
        return all(x > 0 and 0 < y < top for x, y in places)
