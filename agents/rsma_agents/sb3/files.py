"""Opening a saved model with the algorithm that trained it."""

import json
import zipfile
from dataclasses import asdict
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rsma_agents.core.experience import Experience
from rsma_agents.core.generators import seeded_generators
from rsma_agents.sb3.history import EXPERIENCE
from rsma_gym.core import InputError
from rsma_gym.core.files import version_of
from rsma_gym.core.lazy import load

if TYPE_CHECKING:
    from stable_baselines3.common.base_class import BaseAlgorithm

# A file does not name its algorithm. Each is known by a base class of its policy and, where algorithms share that, by
# an attribute that only it saves. The first row that fits holds.
_ALGORITHMS = (
    ("RecurrentActorCriticPolicy", "", "sb3_contrib:RecurrentPPO"),
    ("MaskableActorCriticPolicy", "", "sb3_contrib:MaskablePPO"),
    ("ActorCriticPolicy", "cg_max_steps", "sb3_contrib:TRPO"),
    ("ActorCriticPolicy", "clip_range", "stable_baselines3:PPO"),
    ("ActorCriticPolicy", "", "stable_baselines3:A2C"),
    ("SACPolicy", "", "stable_baselines3:SAC"),
    ("TD3Policy", "", "stable_baselines3:TD3"),  # DDPG too, which is TD3 with some of its parts turned off
    ("DQNPolicy", "", "stable_baselines3:DQN"),
    ("TQCPolicy", "", "sb3_contrib:TQC"),
    ("QRDQNPolicy", "", "sb3_contrib:QRDQN"),
    ("CrossQPolicy", "", "sb3_contrib:CrossQ"),
    ("ARSPolicy", "", "sb3_contrib:ARS"),
)
_NOT_FOR_PLAYING: dict[str, Any] = {"seed": None, "buffer_size": 1}
"""Laid over a file's settings while it is loaded, so that SB3 seeds nothing and allocates no replay buffer."""


def find_file(path: Path) -> Path:
    """The file of that name, or of that name and `.zip`, which SB3's own `save` adds."""
    for candidate in (path.expanduser(), path.expanduser().with_name(path.name + ".zip")):
        if candidate.is_file():
            return candidate.resolve()
    raise FileNotFoundError(f"{path}: no such model; train one with rsma-gym train")


def load_model(path: Path) -> "BaseAlgorithm":
    """The model in a file, with its last observations. It is read again whenever the file has changed."""
    return _load(path, version_of(path))


@lru_cache(maxsize=4)
def _load(path: Path, version: tuple[int, ...]) -> "BaseAlgorithm":
    import rsma_gym.sb3  # noqa: F401, I001 (it says what to install)
    from stable_baselines3.common.save_util import load_from_zip_file

    try:
        data = load_from_zip_file(path, device="cpu")[0] if zipfile.is_zipfile(path) else None
        if not data or "policy_class" not in data:
            raise InputError(f"{path} is not a Stable-Baselines3 model; give the file that train or model.save wrote")
        algorithm = load(_algorithm(path, data))
    except ModuleNotFoundError as error:
        raise InputError(f"{path} needs the module {error.name}; install it, or put it on Python's path") from error
    model = for_playing(algorithm, path)
    restore_settings(model, data)
    return model


def restore_settings(model: "BaseAlgorithm", data: dict[str, Any]) -> None:
    """Give a model back those settings of its file's `data` that `for_playing` has replaced."""
    vars(model).update({name: data[name] for name in _NOT_FOR_PLAYING if name in data})


def for_playing(algorithm: type["BaseAlgorithm"], source: Path | BytesIO) -> "BaseAlgorithm":
    """Load a model that is only to play. The caller's generators stay as they were, though a new network draws."""
    with seeded_generators(0):
        return algorithm.load(source, device="cpu", force_reset=False, **_NOT_FOR_PLAYING)


def _algorithm(path: Path, data: dict[str, Any]) -> str:
    bases = [base.__name__ for base in data["policy_class"].__mro__]
    for policy, attribute, algorithm in _ALGORITHMS:
        if policy in bases and (not attribute or attribute in data):
            return algorithm
    raise InputError(
        f"{path} holds a {bases[0]}, whose algorithm is not one of Stable-Baselines3's or sb3-contrib's; "
        "load it yourself, and give the model to rsma_agents.from_sb3"
    )


def with_experience(saved: bytes, experience: Experience) -> bytes:
    """A saved model that says that it has this experience, and so many steps behind it.

    The experience is stored as a plain dict, so that SB3 needs none of our code to read it.
    """
    from stable_baselines3.common.save_util import data_to_json

    added = json.loads(data_to_json({"num_timesteps": experience.steps, EXPERIENCE: asdict(experience)}))
    with zipfile.ZipFile(BytesIO(saved)) as source, zipfile.ZipFile(buffer := BytesIO(), "w") as copy:
        data = json.dumps(json.loads(source.read("data")) | added, indent=4)
        for name in source.namelist():
            copy.writestr(name, data if name == "data" else source.read(name))
    return buffer.getvalue()
