"""Plain float64 transcriptions of the papers' equations, sharing no code with the package."""

import numpy as np
from scipy import optimize, stats


def gains_of(channel, precoder, noise_power=1.0):
    return abs(np.asarray(channel, complex) @ precoder) ** 2 / noise_power


def rates_of(gains):
    """The common rate and the private rates."""
    gains, users = np.asarray(gains, float), range(len(gains))
    common = min(np.log2(1 + gains[k, 0] / (sum(gains[k, 1 + i] for i in users) + 1)) for k in users)
    private = [np.log2(1 + gains[k, 1 + k] / (sum(gains[k, 1 + i] for i in users if i != k) + 1)) for k in users]
    return common, np.array(private)


def sum_rate_of(gains):
    common, private = rates_of(gains)
    return common + private.sum()


def water_filled(common, private):
    """The users' rates, from the level at which the common rate is used up."""
    level = optimize.brentq(lambda x: np.maximum(x - private, 0).sum() - common, -1, max(private) + common + 1)
    return np.maximum(private, level)


def planar_response(azimuth, elevation, rows, columns):
    """From the antennas' places in wavelengths, on a wall that faces along the first axis."""
    places = np.array([(0, column / 2, row / 2) for row in range(rows) for column in range(columns)])
    toward = np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth), np.sin(elevation)
    return np.exp(2j * np.pi * np.stack(toward, axis=-1) @ places.T)


def complex_normal(rng, *shape):
    return (rng.standard_normal(shape) + 1j * rng.standard_normal(shape)) / np.sqrt(2)


def raster_weights(yaw, pitch, n_columns, n_rows, fov_deg, step_deg):
    """Tile weights by summing over a longitude–latitude raster whose cells do not straddle tiles."""
    per_column, per_row = round(360 / n_columns / step_deg), round(180 / n_rows / step_deg)
    longitude = ((np.arange(n_columns * per_column) + 0.5) / (n_columns * per_column) - 0.5) * 2 * np.pi
    latitude = (0.5 - (np.arange(n_rows * per_row)[:, None] + 0.5) / (n_rows * per_row)) * np.pi
    right = np.cos(latitude) * np.sin(longitude - yaw)
    level = np.cos(latitude) * np.cos(longitude - yaw)
    ahead = level * np.cos(pitch) + np.sin(latitude) * np.sin(pitch)
    up = np.sin(latitude) * np.cos(pitch) - level * np.sin(pitch)
    half_width, half_height = np.tan(np.radians(fov_deg) / 2)
    inside = (abs(right) <= half_width * ahead) & (abs(up) <= half_height * ahead)
    density = inside * np.exp(-((np.arccos(ahead.clip(-1, 1)) / np.cos(latitude)) ** 2))
    weights = density.reshape(n_rows, per_row, n_columns, per_column).sum(axis=(1, 3))
    return weights / weights.sum()


def arrival_chance(mhz, snr_db, snr_sd_db, rate_mbps=150):
    with np.errstate(divide="ignore", over="ignore"):
        return stats.norm.sf(10 * np.log10(2 ** (rate_mbps / np.asarray(mhz, float)) - 1), snr_db, snr_sd_db)
