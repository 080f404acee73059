"""What the pictures of a precoder's slot share: the users' colours, their rates as bars, and the title."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from matplotlib.typing import ColorType

from rsma_gym.core.canvas import GREY

_COLOURS = [colormaps["tab10"](index) for index in (0, 1, 2, 3, 4, 5, 6, 8, 9)]  # grey is the common stream's
_HEADROOM = 1.3


def user_colours(n_users: int) -> list[ColorType]:
    """A colour for each user."""
    return [_COLOURS[user % len(_COLOURS)] for user in range(n_users)]


def slot_title(name: str, slot: int, reward_label: tuple[str, str], reward: float) -> str:
    """The title of a picture after `slot` slots."""
    label, unit = reward_label
    outcome = f"slot {slot}: {label} {reward:.3g} {unit}" if slot else "before the first slot"
    return f"{name} {outcome}".strip()


class RateBars:
    """Draws each user's private rate, with its share of the common rate on top. Give `moving` to the `Canvas`."""

    def __init__(self, axes: Axes, colours: Sequence[ColorType], n_key_columns: int = 2) -> None:
        self._axes, users = axes, np.arange(1, len(colours) + 1)
        self._private = axes.bar(users, 0 * users, color=colours)
        self._shared = axes.bar(users, 0 * users, color=GREY)
        axes.set(xlabel="user", ylabel="rate (bit/s/Hz)", ylim=(0, 1))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        keys = [Patch(color=GREY, label="common stream"), Patch(color=colours[0], label="private streams")]
        axes.legend(
            handles=keys, ncols=n_key_columns, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False, fontsize=9
        )
        self.moving: list[Artist] = [*self._private, *self._shared]

    def show(self, info: Mapping[str, np.ndarray], is_new_episode: bool) -> None:
        """Draw one lane's info. The scale only grows within an episode, so that frames can be compared."""
        for user, (private, shared) in enumerate(zip(self._private, self._shared, strict=True)):
            private.set_height(info["private_rates"][user])
            shared.set(y=private.get_height(), height=info["user_rates"][user] - private.get_height())
        top, peak = 1 if is_new_episode else self._axes.get_ylim()[1], info["user_rates"].max()
        self._axes.set_ylim(0, top if peak <= top else _HEADROOM * peak)
