"""The part of the sphere that a headset shows."""

import numpy as np


def outline(pose: np.ndarray, fov_deg: tuple[float, float]) -> tuple[np.ndarray, np.ndarray]:
    """A viewport's border as yaw and pitch in degrees, broken by NaN at the seam."""
    along = np.linspace(0, 4, 401)
    half_width, half_height = np.tan(np.radians(fov_deg) / 2)
    right = half_width * np.interp(along, range(5), [-1, 1, 1, -1, -1])
    up = half_height * np.interp(along, range(5), [1, 1, -1, -1, 1])
    ahead, height = np.cos(pose[1]) - up * np.sin(pose[1]), np.sin(pose[1]) + up * np.cos(pose[1])
    yaw = (np.degrees(pose[0] + np.arctan2(right, ahead)) + 180) % 360 - 180
    yaw[np.append(abs(np.diff(yaw)) > 180, False)] = np.nan
    return yaw, np.degrees(np.arctan2(height, np.hypot(right, ahead)))
