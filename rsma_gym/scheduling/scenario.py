"""From the scheduling arguments to a problem, a channel model and the traffic."""

import math
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from rsma_gym.core import InputError, checks
from rsma_gym.radio.channels.base import Channel
from rsma_gym.radio.decoding import checked_blocklength
from rsma_gym.radio.downlink import build_downlink
from rsma_gym.radio.objectives import build_objective
from rsma_gym.radio.settings import EstimateSettings, one_or_each
from rsma_gym.scheduling.family import TRAFFIC_NAMES
from rsma_gym.scheduling.problem import SchedulingProblem
from rsma_gym.scheduling.queues import BITS_PER_MBIT, ROUNDING
from rsma_gym.scheduling.reading import DEFAULT_FRAME_RATE, read_frame_traces
from rsma_gym.scheduling.settings import SchedulingSettings
from rsma_gym.scheduling.traces import FRAME_RATES, FrameTrace
from rsma_gym.scheduling.traffic import SIZE_LIMIT, ModelTraffic, RecordedTraffic, Traffic
from rsma_gym.tables.parts import PARTS, checked_fraction, held_out, trace_names

_DEFAULT_USERS = 8
_DEFAULT_CORRELATION, _CORRELATION_LAG_S = 0.98, 0.001
_MOST_DEADLINE_SLOTS = 10_000
# Each is beyond any radio link, and together they keep a slot's bits and frames within measure.
_SLOT_RANGE_S, _BANDWIDTH_RANGE_MHZ, _TRAFFIC_RANGE_MBPS = (1e-6, 1), (1e-3, 1e6), (0.01, 1e5)
_MOST_JITTER_S = 0.1
_SPLIT = "test_fraction split_seed"


class Scenario(NamedTuple):
    """The problem, which agents may know, and what only the simulator knows."""

    problem: SchedulingProblem
    channel: Channel
    traffic: Traffic | None
    """None under full queues."""
    deadlines: np.ndarray
    """(K,): how long each user's frames may wait, in slots, which need not be whole."""


def build(settings: SchedulingSettings, n_lanes: int) -> Scenario:
    """Check the arguments, and build what they describe."""
    slot_s = checks.number("slot_s", settings.slot_s, *_SLOT_RANGE_S)
    downlink = build_downlink(_radio(settings, slot_s), _DEFAULT_USERS)
    n_users, n_antennas = downlink.model.n_users, downlink.model.n_antennas
    traffic = _traffic(settings, n_lanes, n_users, slot_s)
    if traffic:
        settings.refuse("objective min_rate shortfall_penalty circuit_power", "unless traffic='full'")
    deadlines = _deadlines(settings, n_users, slot_s) if traffic else np.ones(n_users)
    whole_slots = np.floor(deadlines + ROUNDING).astype(np.int64)
    observed = downlink.observed | {
        "queue_mbit": spaces.Box(0, np.inf, (n_users, whole_slots.max()), np.float32),
        "since_frame_s": spaces.Box(0, np.inf, (n_users,), np.float32),
        "acks": spaces.Box(-1, 1, (n_users, 2), np.float32),
    }
    problem = SchedulingProblem(
        observation_space=spaces.Dict(observed),
        action_space=spaces.Box(-1, 1, (2 * n_antennas * (n_users + 1) + 2 * n_users,), np.float32),
        horizon=downlink.channel.horizon,
        max_power=downlink.max_power,
        sic_error=checks.number("sic_error", settings.sic_error, 0, 1),
        blocklength=checked_blocklength(settings.blocklength),
        slot_s=slot_s,
        slot_mbit=checks.number("bandwidth_mhz", settings.bandwidth_mhz, *_BANDWIDTH_RANGE_MHZ) * slot_s,
        frame_rate=traffic.frame_rate if traffic else None,
        user_deadline_slots=whole_slots,
        objective=build_objective(settings, n_users=n_users),
        **vars(downlink.model),
    )
    return Scenario(problem, downlink.channel, traffic, deadlines)


def _is_named(value: object, *names: str) -> bool:
    return isinstance(value, str) and value in names


def _radio(settings: SchedulingSettings, slot_s: float) -> EstimateSettings:
    """The radio's arguments, with only those of our defaults that the channel takes, since it refuses any other."""
    radio = EstimateSettings.of(settings)
    if not _is_named(settings.channel, "moving"):
        radio = replace(radio, slot_s=EstimateSettings.slot_s)
    if settings.slot_correlation is None:
        is_fading = _is_named(settings.channel, "rayleigh", "clustered")
        correlation = _DEFAULT_CORRELATION ** (slot_s / _CORRELATION_LAG_S)
        radio = replace(radio, slot_correlation=correlation if is_fading else 0.0)
    return radio


def _each_user(name: str, given: object, n_users: int, least: float, most: float) -> np.ndarray:
    """An argument that is one number for all users, or a list with each user's, as (K,) numbers."""
    return np.full(n_users, one_or_each(name, given, n_users, most, least))


def _deadlines(settings: SchedulingSettings, n_users: int, slot_s: float) -> np.ndarray:
    """Each user's deadline in slots."""
    deadlines = _each_user("deadline_s", settings.deadline_s, n_users, 0, math.inf) / slot_s
    for n_slots in deadlines:
        given = f"deadline_s={settings.deadline_s!r} is {n_slots:.3g} slots of slot_s={slot_s:g}"
        if n_slots <= 1 + ROUNDING:
            raise InputError(
                f"{given}, which no frame can meet, since it first waits for a slot to begin; "
                "give a deadline of more than one slot"
            )
        if n_slots + ROUNDING >= _MOST_DEADLINE_SLOTS + 1:
            raise InputError(f"{given}; give a deadline of at most {_MOST_DEADLINE_SLOTS:,} slots")
    return deadlines


def _traffic(settings: SchedulingSettings, n_lanes: int, n_users: int, slot_s: float) -> Traffic | None:
    """The frames that the users are sent. Full queues have none."""
    if not _is_named(settings.traffic, "xr"):
        settings.refuse("traffic_mbps jitter_s size_deviation", "unless traffic='xr'")
    if not _is_named(settings.traffic, *TRAFFIC_NAMES):
        return RecordedTraffic(n_lanes, n_users, slot_s, *_recorded(settings))
    settings.refuse(f"traffic_columns traffic_where traffic_burst_gap_s split {_SPLIT}", "without recorded traffic")
    if settings.traffic == "full":
        settings.refuse("deadline_s frame_rate", "on traffic='full'")
        return None
    frame_rates = _each_user("frame_rate", settings.frame_rate, n_users, *FRAME_RATES)
    mbps = _each_user("traffic_mbps", settings.traffic_mbps, n_users, *_TRAFFIC_RANGE_MBPS)
    return ModelTraffic(
        n_lanes,
        slot_s,
        mean_bits=mbps * BITS_PER_MBIT / frame_rates,
        frame_rates=frame_rates,
        jitter_s=checks.number("jitter_s", settings.jitter_s, 0, _MOST_JITTER_S),
        size_deviation=checks.number("size_deviation", settings.size_deviation, 0, SIZE_LIMIT),
    )


def _recorded(settings: SchedulingSettings) -> tuple[list[FrameTrace], list[str]]:
    """The traces in the part that is played, and their names."""
    frame_rate = checks.number("frame_rate", settings.frame_rate, *FRAME_RATES)
    try:
        traces = read_frame_traces(
            settings.traffic,
            settings.traffic_columns,
            where=settings.traffic_where,
            burst_gap_s=settings.traffic_burst_gap_s,
            frame_rate=None if frame_rate == DEFAULT_FRAME_RATE else frame_rate,
        )
    except FileNotFoundError as error:
        raise FileNotFoundError(f"{error}, or give traffic='xr' or 'full'") from None
    if not any(trace.file for trace in traces):
        settings.refuse("traffic_columns traffic_where", "without a file")
    names = trace_names(traces)
    if settings.split is None:
        settings.refuse(_SPLIT, 'without split="train" or split="test"')
        return traces, names
    fraction, seed = checked_fraction(settings.test_fraction), checks.integer("split_seed", settings.split_seed, 0)
    is_test = checks.choice("split", settings.split, PARTS) == "test"
    kept = held_out("trace", names, fraction, seed, "add files") == is_test
    return list(compress(traces, kept)), list(compress(names, kept))
