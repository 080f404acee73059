"""What the benchmark runs. Papers cite it by `VERSION`, so any change to these constants needs a new one.

`benchmarks/protocol.py` found `CONSTANTS` and `LEARNING_IDS`, on seeds from 1000.
"""

VERSION = 3
N_SEEDS = 30
FLOOR = "random"
"""The agent that scores 0."""
REFERENCES = {
    "RSMA-PBR-v0": "oracle",
    "RSMA-Clustered-v0": "oracle",
    "RSMA-Small-v0": "oracle",
    "RSMA-Mobile-v0": "genie",
    "RSMA-Beamforming-v0": "oracle",
    "RSMA-Overloaded-v0": "oracle",
    "RSMA-Aging-v0": "genie",
    "RSMA-XR-v0": "genie",
    "RSMA-Goodput-v0": "genie",
    "RSMA-RIS-v0": "oracle",
    "RSMA-RIS-Pilots-v0": "oracle",
    "VR-Tiles-v0": "clairvoyant",
    "VR-Blockage-v0": "clairvoyant",
    "VR-Delayed-v0": "clairvoyant",
    "VR-Ladder-v0": "clairvoyant",
}
"""The ids, each with the agent that scores 1 on it."""
SOLVED = 0.98
"""An id is solved when an agent's whole interval is at this score or above."""
N_RUNS, MOST_STEPS = 3, 5_000_000
"""A learner competes with just so many training runs, of at most so many steps each."""
CONSTANT = "constant"
"""The label of the agent that plays an id's entry of `CONSTANTS`. Its learning score is 0."""
CONSTANTS: dict[str, list[float]] = {
    "RSMA-PBR-v0": [0.29, 0.151, 0.962, -0.021, 0.261, -0.019, -0.356],
    "RSMA-Clustered-v0": [0.224, -0.111, 0.489, 0.431, 0.867, 0.391, -0.112],
    "RSMA-Small-v0": [0.15, 0.554, 0.625, 0.556, 0.868, 0.625, -0.423],
    "RSMA-Mobile-v0": [-0.201, -0.312, -0.13, 0.267, 0.198, 0.881, 0.621],
    "RSMA-Beamforming-v0": [0.998, -0.355, -0.365, -0.439, -0.407],
    "RSMA-Overloaded-v0": [0.983, -0.526, -0.534, -0.534, -0.57, -0.547, -0.528],
    "RSMA-Aging-v0": [0.993, 0.249, 0.162, 0.236, 0.182],
    "RSMA-XR-v0": [-0.885, -0.525, -0.379, -0.45, -0.153, 0.052, -0.087, -0.427],
    "RSMA-Goodput-v0": [0.011, 0.001, 0.394, -0.29, -0.423, 0.232, -0.689, -0.584],
    "RSMA-RIS-v0": [-0.171, 0.088, -0.22, -0.418, 0.962, -0.049, 0.076, -0.003, -0.141],
    "RSMA-RIS-Pilots-v0": [0.584, -0.836, -0.97, -0.408, 0.912, -0.5, 0.254],
    "VR-Tiles-v0": [0.207, 0.54, 0.782, 0.897, -0.884, -0.085, -0.032],
    "VR-Blockage-v0": [0.69, 0.356, 0.182, 0.889, -0.683, -0.399, 0.355],
    "VR-Delayed-v0": [0.664, 0.775, 0.055, 0.811, -0.966, -0.729, 0.382],
    "VR-Ladder-v0": [0.0, 0.0],
}
"""For each id, the best fixed action of its twin that the learner `constant` found."""
LEARNING_IDS = {
    "RSMA-PBR-v0": "prior",
    "RSMA-Mobile-v0": "covariance",
    "RSMA-Beamforming-v0": "direct",
    "RSMA-Overloaded-v0": "direct",
    "RSMA-Aging-v0": "direct",
    "RSMA-RIS-v0": "direct",
    "RSMA-RIS-Pilots-v0": "direct",
    "VR-Ladder-v0": "blend",
}
"""The ids on which there is something to learn, each with the built-in agent whose learning score is 1."""
