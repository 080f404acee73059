"""The published sum-rates of two papers on reflecting surfaces, beside ours. Neither paper has a common stream."""

import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import pandas as pd

from rsma_agents.core.claims import Claim, at_least, equals
from rsma_agents.core.paper import DataSet, Exhibit, Lab, Paper, line
from rsma_gym.radio.files import read_array

_NO_COMMON = "rate_splitting=False"
_DIRECT, _AO, _RANDOM = (f"{name},{_NO_COMMON}" for name in ("direct", "ao", "random-phases"))
_POWER, _UNIT = "transmit power (dBm)", "bit/s/Hz"
_SAME_RULE, _SAME_ESTIMATOR = 0.03, 0.05  # how far from a published figure ours may be, as a share of it

_PILOTS_ID = "RSMA-RIS-Pilots-v0"
_DROPS_PER_SEED = 50  # a drop's sum-rate deviates by up to a quarter of the mean, so 3% takes about a thousand
_BY_ALTERNATION = {15.0: 3.35, 20.0: 5.45, 25.0: 8.53}
_WITH_RANDOM_PHASES, _BY_LMMSE, _BY_NETWORK = 2.79, 3.70, 5.24
_THEIR_POWER_DBM, _THEIR_SOUNDINGS = 20.0, 10
_ONE_SLOT = "Each seed is one drop of the users, and one slot."

_DATA = "guo2020"
_WITHOUT_SURFACE = {0.0: 0.581, 5.0: 1.059, 10.0: 1.694}
_GUO_ALTERNATION, _GUO_METHOD = 0.929, 0.935


def _published(figures: Mapping[float, float]) -> pd.DataFrame:
    return pd.DataFrame({"mean": figures, "ci95": 0.0})


def _near(statement: str, paper: float, samples: pd.Series, unit: str, tolerance: float) -> Claim:
    return equals(f"{statement}, within {tolerance:.0%}", paper, samples, unit, tolerance)


def exact_paths(lab: Lab) -> Exhibit:
    """Jiang, Cheng and Yu's sum-rate against the power, where the paths are known."""
    fixed = {"n_soundings": None, "csi_error": 0.0, "max_episode_steps": 1}
    agents = {"direct (ours)": _DIRECT, "alternation": _AO, "random phases": _RANDOM}
    grid, n_drops = {"power_dbm": list(_BY_ALTERNATION)}, _DROPS_PER_SEED * lab.n_seeds
    runs = lab.sweep(_PILOTS_ID, list(agents.values()), fixed=fixed, grid=grid, seeds=n_drops, curves=False)

    def rates(agent: str, power_dbm: float) -> pd.Series:
        return runs.where(agent=agent, power_dbm=power_dbm)["reward"]

    claims = [
        _near("Random phases at 20 dBm", _WITH_RANDOM_PHASES, rates(_RANDOM, _THEIR_POWER_DBM), _UNIT, _SAME_RULE)
    ]
    for label in ("alternation", "direct (ours)"):
        claims += [
            at_least(f"At {power:g} dBm, {label} reaches their optimiser", figure, rates(agents[label], power), _UNIT)
            for power, figure in _BY_ALTERNATION.items()
        ]
    lines = {label: runs.where(agent=agent).against("power_dbm", "reward") for label, agent in agents.items()}
    lines["their optimiser, as published"] = _published(_BY_ALTERNATION)
    return Exhibit("Jiang, Cheng and Yu: exact paths", _POWER, f"sum-rate ({_UNIT})", lines, claims, _ONE_SLOT)


def from_soundings(lab: Lab) -> Exhibit:
    """Their sum-rates from the pilots of one slot."""
    agents = {f"direct, {name}": f"{_DIRECT},estimator={name},memory=False" for name in ("located", "lmmse")}
    agents["LMMSE of each antenna alone"] = f"{__package__}.per_antenna:PerAntenna"
    grid, n_drops = {"n_soundings": [5, _THEIR_SOUNDINGS]}, _DROPS_PER_SEED * lab.n_seeds
    fixed = {"max_episode_steps": 1}
    runs = lab.sweep(_PILOTS_ID, list(agents.values()), fixed=fixed, grid=grid, seeds=n_drops, curves=False)
    located, lmmse, alone = (runs.where(agent=each, n_soundings=_THEIR_SOUNDINGS)["reward"] for each in agents.values())
    claims = [
        _near("LMMSE of each antenna alone, from 10 soundings", _BY_LMMSE, alone, _UNIT, _SAME_ESTIMATOR),
        at_least("LMMSE of all antennas together reaches their LMMSE", _BY_LMMSE, lmmse, _UNIT),
        at_least("Locating the users from 10 soundings reaches their trained network", _BY_NETWORK, located, _UNIT),
    ]
    lines = {label: runs.where(agent=agent).against("n_soundings", "reward") for label, agent in agents.items()}
    lines["their network, as published"] = _published({_THEIR_SOUNDINGS: _BY_NETWORK})
    lines["their LMMSE, as published"] = _published({_THEIR_SOUNDINGS: _BY_LMMSE})
    note = (
        f"{_ONE_SLOT} The estimator lmmse uses that the surface's signal arrives at all antennas in one beam, "
        "and earns well over their LMMSE. The estimate of each antenna alone does not, and comes near it."
    )
    return Exhibit("Jiang, Cheng and Yu: pilots", "number of soundings", f"sum-rate ({_UNIT})", lines, claims, note)


def _their_scenario(file: Path) -> dict[str, object]:
    weights = read_array(file, "weights").ravel().tolist()
    return {"channel": str(file), "channel_key": "Hd,G,Hr", "noise_dbm": 0.0, "csi_error": 0.0, "user_weights": weights}


def _checked_files(file: Path) -> list[Path]:
    gym.make(replace(gym.spec("RSMA-RIS-v0"), kwargs=_their_scenario(file)))
    return [file]


def on_their_channels(lab: Lab) -> Exhibit:
    """Guo, Liang, Chen and Larsson's weighted sum-rate, on the very channels of their Fig. 4."""
    fixed, grid = _their_scenario(lab.data[_DATA]), {"power_dbm": list(_WITHOUT_SURFACE)}
    # Nothing is random here, and two seeds are the fewest that a claim takes.
    common = {"grid": grid, "seeds": 2, "curves": False}
    bare = lab.sweep("RSMA-RIS-v0", [_DIRECT], fixed=fixed | {"n_elements": 0}, **common)
    whole = lab.sweep("RSMA-RIS-v0", [_DIRECT, _AO], fixed=fixed, **common)
    schemes = {"direct (ours)": whole.where(agent=_DIRECT), "alternation": whole.where(agent=_AO), "no surface": bare}
    nats = {
        label: {power: math.log(2) * runs.where(power_dbm=power)["reward"] for power in _WITHOUT_SURFACE}
        for label, runs in schemes.items()
    }
    claims = [
        _near(f"No surface at {power:g} dBm", figure, nats["no surface"][power], "nats", _SAME_RULE)
        for power, figure in _WITHOUT_SURFACE.items()
    ]
    claims += [
        at_least("At 0 dBm, our alternation reaches theirs", _GUO_ALTERNATION, nats["alternation"][0], "nats"),
        at_least("At 0 dBm, direct reaches their own method", _GUO_METHOD, nats["direct (ours)"][0], "nats"),
    ]
    lines = {label: line(points) for label, points in nats.items()}
    lines["no surface, as published"] = _published(_WITHOUT_SURFACE)
    lines["their method, as published"] = _published({0.0: _GUO_METHOD})
    note = "Every seed plays all 100 channels, so there is no sampling error."
    return Exhibit("Guo, Liang, Chen and Larsson", _POWER, "weighted sum-rate (nats/s/Hz)", lines, claims, note)


PAPER = Paper(
    title="Two papers on reflecting surfaces",
    introduction=(
        "RSMA-RIS-Pilots-v0 has the layout and the radio of Jiang, Cheng and Yu (arXiv 2009.14404). Neither paper has "
        "a common stream, so no agent sends one here."
    ),
    figures={"ris-exact": exact_paths, "ris-pilots": from_soundings, "ris-guo": on_their_channels},
    data={
        _DATA: DataSet(
            files=_checked_files,
            with_it="The recorded channels are those of Guo, Liang, Chen and Larsson (IEEE Transactions on Wireless "
            "Communications, 2020).",
            without_it="With --guo2020, the channels of Guo, Liang, Chen and Larsson are played too.",
            figures=("ris-guo",),
        )
    },
)
