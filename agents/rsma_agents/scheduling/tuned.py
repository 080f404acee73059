"""The agents' constants, by the traffic, and by the agent's name and whether it splits rates.

`python benchmarks/scheduling_tuning.py` finds them, on seeds from 1000.
"""

from rsma_gym.scheduling.problem import SchedulingProblem

_MOST_SIC_ERROR = 0.003  # about where the constants with and without rate splitting do equally well

TUNED: dict[str, dict[tuple[str, bool], dict[str, float]]] = {
    "xr": {
        ("triage", True): {
            "backoff": 1.27,
            "give_up": 0.88,
            "overload": 1.09,
            "bits_power": -0.36,
            "slots_power": -0.9,
            "rate_power": -1.14,
            "backoff_slots": -0.27,
            "backoff_bits": 0.18,
            "backoff_crowd": -0.19,
            "backoff_fade": 0.33,
        },
        ("index", True): {
            "backoff": 1.25,
            "give_up": 0.88,
            "bits_power": -0.4,
            "slots_power": -1.05,
            "rate_power": -1.1,
        },
        ("genie", True): {"backoff": 2.7, "give_up": 1.0, "bits_power": -0.55, "slots_power": -1.2, "rate_power": -1.4},
        ("srpt", True): {"backoff": 1.4, "give_up": 0.96},
        ("edf", True): {"backoff": 0.95, "give_up": 0.8},
        ("m-lwdf", True): {"backoff": 0.8, "give_up": 0.56, "window": 1600.0},
        ("pf", True): {"backoff": 0.65, "give_up": 0.4, "window": 400.0},
        ("max-weight", True): {"backoff": 1.1, "give_up": 0.32},
        ("max-rate", True): {"backoff": 0.8, "give_up": 0.72},
        ("triage", False): {
            "backoff": 1.27,
            "give_up": 1.04,
            "overload": 0.93,
            "bits_power": -0.66,
            "slots_power": -0.9,
            "rate_power": -1.14,
            "backoff_slots": -0.27,
            "backoff_bits": 0.28,
            "backoff_crowd": -0.29,
            "backoff_fade": 0.13,
        },
        ("index", False): {
            "backoff": 1.7,
            "give_up": 0.88,
            "bits_power": -0.7,
            "slots_power": -0.9,
            "rate_power": -0.8,
        },
        ("genie", False): {"backoff": 3.3, "give_up": 1.0, "bits_power": -0.7, "slots_power": -1.5, "rate_power": -2.0},
        ("srpt", False): {"backoff": 1.7, "give_up": 0.96},
        ("edf", False): {"backoff": 0.95, "give_up": 0.8},
        ("m-lwdf", False): {"backoff": 0.8, "give_up": 0.64, "window": 4000.0},
        ("pf", False): {"backoff": 0.65, "give_up": 0.88, "window": 1600.0},
        ("max-weight", False): {"backoff": 1.4, "give_up": 0.32},
        ("max-rate", False): {"backoff": 0.8, "give_up": 0.72},
    },
    "full": {
        ("direct", True): {"caution": 0.35},
        ("max-rate", True): {"backoff": 1.35},
        ("pf", True): {"backoff": 1.35, "window": 400.0},
        ("direct", False): {"caution": 0.5},
        ("max-rate", False): {"backoff": 1.5},
        ("pf", False): {"backoff": 1.5, "window": 800.0},
    },
}


def tuned_constants(problem: SchedulingProblem, name: str, rate_splitting: bool) -> dict[str, float]:
    """An agent's default constants.

    Where users cancel the common stream poorly, the scheduler seldom sends one. Constants that count on it then lose
    more frames than the common stream saves, so the agent takes those that were tuned without it.
    """
    counts_on_common = bool(rate_splitting) and problem.sic_error <= _MOST_SIC_ERROR
    return TUNED["xr" if problem.has_frames else "full"][name, counts_on_common]
