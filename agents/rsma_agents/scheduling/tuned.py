"""The agents' constants, by the traffic, and by the agent's name and whether it splits rates.

`python benchmarks/scheduling_tuning.py` finds them, on seeds from 1000.
"""

TUNED: dict[str, dict[tuple[str, bool], dict[str, float]]] = {
    "xr": {
        ("index", True): {
            "backoff": 1.25,
            "give_up": 0.88,
            "bits_power": -0.4,
            "slots_power": -0.9,
            "rate_power": -1.1,
        },
        ("genie", True): {"backoff": 2.7, "give_up": 1.0, "bits_power": -0.55, "slots_power": -1.2, "rate_power": -1.4},
        ("srpt", True): {"backoff": 1.4, "give_up": 0.96},
        ("edf", True): {"backoff": 1.1, "give_up": 0.72},
        ("m-lwdf", True): {"backoff": 0.95, "give_up": 0.64, "window": 400.0},
        ("pf", True): {"backoff": 0.65, "give_up": 0.4, "window": 400.0},
        ("max-weight", True): {"backoff": 1.1, "give_up": 0.32},
        ("max-rate", True): {"backoff": 0.8, "give_up": 0.64},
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
        ("m-lwdf", False): {"backoff": 0.8, "give_up": 0.64, "window": 2000},
        ("pf", False): {"backoff": 0.65, "give_up": 0.88, "window": 1600.0},
        ("max-weight", False): {"backoff": 1.4, "give_up": 0.32},
        ("max-rate", False): {"backoff": 0.8, "give_up": 0.56},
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
