"""The surface's model in a few lines of plain NumPy, written from its definition."""

import numpy as np


def thetas(phases, phase_bits=None, min_amplitude=1.0):
    if phase_bits:
        levels = 2 * np.pi * np.arange(2**phase_bits) / 2**phase_bits
        phases = levels[np.cos(np.subtract.outer(phases, levels)).argmax(axis=-1)]
    return (min_amplitude + (1 - min_amplitude) * ((np.sin(phases) + 1) / 2) ** 1.5) * np.exp(1j * phases)


def channels(paths, phases, behind=None, **hardware):
    if behind is None:
        each = [thetas(phases, **hardware)] * len(paths)
    else:
        reflected, transmitted, shares = phases
        sides = np.sqrt(shares) * thetas(reflected, **hardware), np.sqrt(1 - shares) * thetas(transmitted, **hardware)
        each = [sides[int(flag)] for flag in behind]
    return np.array([own[0] + theta @ own[1:] for own, theta in zip(paths, each, strict=True)])


def sum_rate(channels, precoder):
    gains = abs(channels @ precoder) ** 2
    private = 1 + gains[:, 1:].sum(axis=1)
    return np.log2(1 + gains[:, 0] / private).min() + np.log2(private / (private - gains[:, 1:].diagonal())).sum()


def gaussian(rng, *shape):
    return (rng.standard_normal(shape) + 1j * rng.standard_normal(shape)) / np.sqrt(2)
