"""An argument's name as the heading of a plot's axis, such as "transmit power (dBm)"."""

from collections.abc import Mapping

_UNITS = {
    "deg_per_s": "°/s",
    "db": "dB",
    "dbm": "dBm",
    "w": "W",
    "s": "s",
    "ms": "ms",
    "hz": "Hz",
    "mhz": "MHz",
    "ghz": "GHz",
    "mbit": "Mbit",
    "mbps": "Mbit/s",
    "m": "m",
    "mps": "m/s",
    "deg": "°",
}
"""By the ending of an argument's name. Where one ending ends in another, the longer stands first."""
_ABBREVIATIONS = ("bs", "csi", "fov", "rtt", "sd", "sic", "snr")


def argument_heading(name: str, declared: Mapping[str, str] | None = None) -> str:
    """The heading that is `declared` for an argument, or else its name in words.

    An ending such as `_db` becomes the unit, and `n_users` becomes "number of users".
    """
    if declared and name in declared:
        return declared[name]
    ending = next((each for each in _UNITS if name.endswith(f"_{each}")), None)
    first, *others = (name.removesuffix(f"_{ending}") if ending else name).split("_")
    words = ["number of" if first == "n" and others else first, *others]
    label = " ".join(word.upper() if word in _ABBREVIATIONS else word for word in words)
    return f"{label} ({_UNITS[ending]})" if ending else label
