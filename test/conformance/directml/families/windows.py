"""The geometry of sliding windows, which convolution and pooling share."""

import math

import numpy as np

OUTSIDE = -1


def window_fields(strides, start, end, dilations=None):
    return {"Strides": strides, "StartPadding": start, "EndPadding": end, "Dilations": dilations}


class Windows:
    """`positions[tap, window]` is a flat position in the image, or OUTSIDE."""

    def __init__(self, d, image, window, counts=None):
        strides, dilations, start, uncovered = _geometry(d, window)
        self.image = tuple(image)
        self.counts = tuple(counts or ((image + uncovered) // strides + 1).tolist())
        taps = np.array(list(np.ndindex(*window))) * dilations
        origins = np.array(list(np.ndindex(*self.counts))) * strides - start
        points = taps[:, None] + origins
        flat = np.ravel_multi_index(tuple(np.moveaxis(points, -1, 0)), image, mode="clip")
        self.positions = np.where(((points >= 0) & (points < image)).all(-1), flat, OUTSIDE)

    def read(self, x, padding=0):
        """Gives [batch, channel, tap, window]."""
        values = x.reshape(*x.shape[:2], -1)[..., self.positions]
        return np.where(self.positions == OUTSIDE, padding, values)

    def add_up(self, values):
        """The transpose of `read`."""
        # A last element takes what falls outside.
        totals = np.zeros((*values.shape[:2], math.prod(self.image) + 1))
        np.add.at(totals, (..., self.positions), values)
        return totals[..., :OUTSIDE].reshape(values.shape[:2] + self.image)

    def unflatten(self, results):
        return results.reshape(results.shape[:2] + self.counts)


def smallest_image(d, counts, window):
    strides, _, _, uncovered = _geometry(d, window)
    return np.subtract(counts, 1) * strides - uncovered


def _geometry(d, window):
    """The last item is the padding less the extent of one window."""
    dilations = np.array(d.Dilations or [1] * len(window))
    extent = np.subtract(window, 1) * dilations + 1
    uncovered = np.add(d.StartPadding, d.EndPadding) - extent
    return np.array(d.Strides), dilations, np.array(d.StartPadding), uncovered
