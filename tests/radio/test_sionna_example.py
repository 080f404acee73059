"""The Sionna example, on a stand-in that has Sionna's names and axes, since Sionna is too large to require."""

import re

STAND_IN = """
from types import SimpleNamespace

import numpy as np

config = SimpleNamespace(seed=None)


def gen_single_sector_topology(batch_size, num_ut, scenario, min_ut_velocity, max_ut_velocity):
    return (np.random.default_rng(config.seed).uniform(-1, 1, num_ut),)


def PanelArray(rows, columns, polarization, polarization_type, antenna_pattern, carrier_frequency):
    return rows * columns


class UMi:
    def __init__(self, carrier_frequency, o2i_model, ut_array, bs_array, direction):
        self.antennas = np.arange(bs_array)

    def set_topology(self, sines):
        self.responses = 1e-5 * np.exp(1j * np.pi * np.outer(sines, self.antennas))

    def __call__(self, num_time_samples, sampling_frequency):
        rng = np.random.default_rng(config.seed)
        fading = rng.normal(size=(len(self.responses), 1, 5, 2 * num_time_samples)).view(complex)
        paths = (self.responses[:, :, None, None] * fading)[None, :, None, None]
        return SimpleNamespace(cpu=lambda: SimpleNamespace(numpy=lambda: paths)), None
"""


def test_example_sionna_channel(run_example, tmp_path):
    folder = tmp_path / "sionna" / "phy" / "channel"
    folder.mkdir(parents=True)
    (tmp_path / "sionna" / "__init__.py").write_text(STAND_IN)
    for module in (folder.parent / "__init__.py", folder / "__init__.py", folder / "tr38901.py"):
        module.write_text("from sionna import *")
    rows = re.findall(r"^(\w+) +(\d+\.\d+)", run_example("sionna_channel", 100), re.MULTILINE)
    rewards = {agent: float(reward) for agent, reward in rows}
    assert rewards["genie"] > rewards["pbr"] > 1.5 * rewards["random"]
