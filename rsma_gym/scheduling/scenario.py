"""From the scheduling arguments to a problem, a channel model and the traffic."""

import math
from dataclasses import replace
from itertools import compress

import numpy as np
from gymnasium import spaces

from rsma_gym.core import InputError, checks
from rsma_gym.radio.channels.base import Channel
from rsma_gym.radio.downlink import build_downlink
from rsma_gym.radio.objectives import build_objective
from rsma_gym.radio.settings import EstimateSettings
from rsma_gym.scheduling.family import TRAFFIC_NAMES
from rsma_gym.scheduling.problem import SchedulingProblem
from rsma_gym.scheduling.queues import BITS_PER_MBIT, ROUNDING
from rsma_gym.scheduling.settings import SchedulingSettings
from rsma_gym.scheduling.traces import FRAME_RATES, FrameTrace, read_frame_traces
from rsma_gym.scheduling.traffic import Traffic
from rsma_gym.tables.parts import PARTS, checked_fraction, held_out, trace_names

_DEFAULT_USERS, _DEFAULT_CORRELATION = 8, 0.98
_MOST_DEADLINE_SLOTS = 10_000
# Each is beyond any radio link, and together they keep a slot's bits and frames within measure.
_SLOT_RANGE_S, _BANDWIDTH_RANGE_MHZ, _TRAFFIC_RANGE_MBPS = (1e-6, 1), (1e-3, 1e6), (0.01, 1e5)
_SPLIT = "test_fraction split_seed"


def build(settings: SchedulingSettings, n_lanes: int) -> tuple[SchedulingProblem, Channel, Traffic | None]:
    """Check the arguments, and return what agents may know with what they may not. Full queues have no traffic."""
    slot_s = checks.number("slot_s", settings.slot_s, *_SLOT_RANGE_S)
    downlink = build_downlink(_radio(settings), [SchedulingSettings.csi_error], _DEFAULT_USERS)
    n_users, n_antennas = downlink.model.n_users, downlink.model.n_antennas
    traces, names = _traces(settings)
    if traces:
        settings.refuse("objective min_rate shortfall_penalty circuit_power", "unless traffic='full'")
    n_slots = _deadline_slots(settings, slot_s) if traces else 1
    observed = downlink.observed | {
        "queue_mbit": spaces.Box(0, np.inf, (n_users, n_slots), np.float32),
        "since_frame_s": spaces.Box(0, np.inf, (n_users,), np.float32),
        "acks": spaces.Box(-1, 1, (n_users, 2), np.float32),
    }
    problem = SchedulingProblem(
        observation_space=spaces.Dict(observed),
        action_space=spaces.Box(-1, 1, (2 * n_antennas * (n_users + 1) + 2 * n_users,), np.float32),
        horizon=downlink.channel.horizon,
        max_power=downlink.max_power,
        sic_error=checks.number("sic_error", settings.sic_error, 0, 1),
        blocklength=None if settings.blocklength is None else checks.integer("blocklength", settings.blocklength),
        slot_s=slot_s,
        slot_mbit=checks.number("bandwidth_mhz", settings.bandwidth_mhz, *_BANDWIDTH_RANGE_MHZ) * slot_s,
        frame_rate=float(np.mean([trace.frame_rate for trace in traces])) if traces else None,
        deadline_slots=n_slots,
        objective=build_objective(settings),
        **vars(downlink.model),
    )
    return problem, downlink.channel, Traffic(n_lanes, n_users, slot_s, traces, names) if traces else None


def _is_named(value: object, *names: str) -> bool:
    return isinstance(value, str) and value in names


def _radio(settings: SchedulingSettings) -> EstimateSettings:
    """A channel refuses an argument that it does not take, so it is given only those of our defaults that it does."""
    radio = EstimateSettings.of(settings)
    if not _is_named(settings.channel, "moving"):
        radio = replace(radio, slot_s=EstimateSettings.slot_s)
    if settings.slot_correlation is None:
        is_fading = _is_named(settings.channel, "rayleigh", "clustered")
        radio = replace(radio, slot_correlation=_DEFAULT_CORRELATION if is_fading else 0.0)
    return radio


def _deadline_slots(settings: SchedulingSettings, slot_s: float) -> int:
    n_slots = checks.positive("deadline_s", settings.deadline_s) / slot_s + ROUNDING
    if not 1 <= n_slots < _MOST_DEADLINE_SLOTS + 1:
        raise InputError(
            f"deadline_s={settings.deadline_s!r} is {n_slots:.3g} slots of slot_s={slot_s:g}; "
            f"give a deadline of 1 to {_MOST_DEADLINE_SLOTS:,} slots"
        )
    return math.floor(n_slots)


def _traces(settings: SchedulingSettings) -> tuple[list[FrameTrace], list[str]]:
    """What the users play, with names if it was recorded. The model is one mean frame, and full queues have none."""
    if not _is_named(settings.traffic, "xr"):
        settings.refuse("traffic_mbps frame_rate", "unless traffic='xr'")
    if not _is_named(settings.traffic, *TRAFFIC_NAMES):
        return _recorded(settings)
    settings.refuse(f"traffic_columns split {_SPLIT}", "without recorded traffic")
    if settings.traffic == "full":
        settings.refuse("deadline_s", "on traffic='full'")
        return [], []
    mbps = checks.number("traffic_mbps", settings.traffic_mbps, *_TRAFFIC_RANGE_MBPS)
    frame_rate = checks.number("frame_rate", settings.frame_rate, *FRAME_RATES)
    return [FrameTrace(np.array([mbps * BITS_PER_MBIT / frame_rate]), np.array([1 / frame_rate]))], []


def _recorded(settings: SchedulingSettings) -> tuple[list[FrameTrace], list[str]]:
    try:
        traces = read_frame_traces(settings.traffic, settings.traffic_columns)
    except FileNotFoundError as error:
        raise FileNotFoundError(f"{error}, or give traffic='xr' or 'full'") from None
    if not any(trace.file for trace in traces):
        settings.refuse("traffic_columns", "without a file")
    names = trace_names(traces)
    if settings.split is None:
        settings.refuse(_SPLIT, 'without split="train" or split="test"')
        return traces, names
    fraction, seed = checked_fraction(settings.test_fraction), checks.integer("split_seed", settings.split_seed, 0)
    is_test = checks.choice("split", settings.split, PARTS) == "test"
    kept = held_out("trace", names, fraction, seed, "add files") == is_test
    return list(compress(traces, kept)), list(compress(names, kept))
