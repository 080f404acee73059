"""The learner `gradient` on the surface."""

from dataclasses import dataclass, replace

import numpy as np
from gymnasium.vector import VectorEnv

import rsma_gym
from rsma_agents.radio.forecasting import Info, Observation
from rsma_agents.radio.gradient import Gradient, Known, NetworkAgent  # before torch itself: it says what to install
from rsma_agents.radio.networks import N_CHANGES, N_FEATURES, Round, Streams, Users, claims_of, levels_of
from rsma_gym.numerics.randomness import Purpose, generator
from rsma_gym.radio.beams import squared
from rsma_gym.surface.elements import coefficients, random_settings
from rsma_gym.surface.knowledge.tracking import build_tracker
from rsma_gym.surface.paths import to_paths
from rsma_gym.surface.problem import SurfaceProblem

# isort: split
import torch
from torch import Tensor, nn

_N_ROUNDS = 3
_N_PATH_FEATURES, _N_AIM_CHANGES = 4, 3
_TINY = 1e-12


class SurfaceNetwork(nn.Module):
    """Aims the surface at all users, and then in each round sees how they would fare and aims it anew.

    To aim is one step of the iteration of `aligned`: each element takes the phase that best adds to the users'
    weighted amplitudes. A round changes each user's weight, and the direction in which its amplitude is measured, as a
    mix of its matched beam, its private beam and the common beam. It also changes `Streams`, as does one last round.
    """

    def __init__(self, problem: SurfaceProblem) -> None:
        super().__init__()
        self._problem, self._claims = problem, claims_of(problem.objective, problem.n_users)
        self._on_side = torch.tensor(np.arange(problem.elements.n_sides)[:, None] == problem.sides)
        n_features = N_FEATURES + _N_PATH_FEATURES
        self.rounds = nn.ModuleList(Round(n_features, N_CHANGES + _N_AIM_CHANGES) for _ in range(_N_ROUNDS))
        self.last_round = Round(N_FEATURES, N_CHANGES)

    def forward(self, known: Known) -> tuple[Tensor, Tensor]:
        """Complex precoders (B, L, K+1), and the phases as `problem.action` takes them."""
        problem, power = self._problem, self._problem.max_power
        paths, variances = known["paths"], power * known["variances"]
        by_surface = paths[:, :, 1:]
        surface_gains = torch.view_as_real(by_surface).square().sum(dim=(2, 3, 4))
        snrs = power * torch.stack([squared(paths[:, :, 0]).sum(dim=2), problem.n_elements * surface_gains], dim=2)
        evenly = (power * surface_gains + _TINY).rsqrt()  # these weights give weak and strong users like shares

        # The first aim lines the elements up with the direct paths, or without one with the first element's path.
        direct = torch.where(paths[:, :, 0] == 0, paths[:, :, :2].sum(dim=2), paths[:, :, 0])
        phases = self._aim(by_surface, evenly[..., None] * Users.of(power**0.5 * direct, variances).directions.conj())
        users = Users.of(power**0.5 * problem.channels(paths, phases), variances)

        streams, state, levels = Streams.first(users), 0.0, torch.zeros_like(evenly)
        for each in self.rounds:
            shares = levels.softmax(dim=1)
            aimed = torch.stack([shares, users.gains / (snrs.sum(dim=2) + users.gains)], dim=2)
            features = torch.cat([streams.describe(users, self._claims), levels_of(snrs), aimed], dim=2)
            state, changes = each(state, features, users.overlaps())
            levels = levels + changes[..., N_CHANGES]
            beams = _listening_beams(users, streams, changes[..., N_CHANGES + 1 :])
            phases = self._aim(by_surface, (evenly * levels.softmax(dim=1))[..., None] * beams)
            users = Users.of(power**0.5 * problem.channels(paths, phases), variances)
            streams = streams.changed(users, changes[..., :N_CHANGES])
        _, changes = self.last_round(state, streams.describe(users, self._claims), users.overlaps())
        return power**0.5 * streams.changed(users, changes).precoder(), phases

    def _aim(self, by_surface: Tensor, beams: Tensor) -> Tensor:
        """The phases that most raise the real part of Σ hₖ·beamₖ, for paths (B, K, N, L) and `beams` (B, K, L)."""
        pulls = self._problem.max_power**0.5 * (by_surface @ beams[..., None])[..., 0]
        wishes = self._on_side.to(pulls.dtype) @ pulls + _TINY**0.5  # (B, sides, N)
        if not self._problem.elements.transmits:
            return -wishes[:, 0].angle()
        powers = squared(wishes)
        return torch.cat([-wishes.angle(), powers[:, :1] / powers.sum(dim=1, keepdim=True)], dim=1)


def _listening_beams(users: Users, streams: Streams, amounts: Tensor) -> Tensor:
    """(B, K, L): each user's matched beam, plus `amounts` (B, K, 2) of its private and the common beam, in phase."""
    beams, common, private = users.directions.conj(), streams.beams.mT[:, :1], streams.beams.mT[:, 1:]
    for amount, added in zip(amounts.unbind(dim=2), [private, common], strict=True):
        beams = beams + (amount * (users.directions * added).sum(dim=2).sgn().conj())[..., None] * added
    return beams


class SurfaceNetworkAgent(NetworkAgent):
    """Shows a network the paths as `aligned,estimator=nearest` knows them, and on soundings also those themselves."""

    kind = "surface"
    problem: SurfaceProblem

    def __init__(self, env: rsma_gym.AnyEnv, seed: int | None = None) -> None:
        super().__init__(env, seed)
        problem = self.problem
        estimator = "nearest" if problem.n_soundings and problem.site else None
        self._tracker = build_tracker(problem, self.n_lanes, estimator)
        # The error depends little on the setting, unless that was sounded, so one setting stands for all.
        typical = random_settings(generator(0, Purpose.AGENT), problem.elements, 1, problem.n_elements)
        self._typical = coefficients(problem.elements, typical)[:, problem.sides, None].repeat(self.n_lanes, axis=0)

    def start(self, lanes: np.ndarray, obs: Observation, info: Info) -> None:
        self._tracker.start(lanes, self.lanes_of(obs))

    def update(self, obs: Observation, info: Info) -> None:
        self._tracker.update(np.arange(self.n_lanes), self.lanes_of(obs))

    def known(self, obs: Observation) -> dict[str, np.ndarray]:
        planes, error, _ = self._tracker.knowledge(obs)
        variances = np.zeros(planes.shape[:2]) if error is None else error(self._typical).variances[..., 0]
        known = {"paths": to_paths(planes), "variances": variances}
        if self.problem.n_soundings:
            known |= {"soundings": self.problem.soundings(obs), "mean_soundings": self._tracker.mean()}
        return known

    def action(self, output: tuple[Tensor, Tensor]) -> np.ndarray:
        precoders, phases = output
        return self.problem.action(precoders.numpy(force=True), phases.numpy(force=True))


@dataclass(kw_only=True, eq=False)
class SurfaceGradient(Gradient):
    """Trains a network that returns precoders and phases."""

    steps: int = 102_400
    updates: int = 700
    batch: int = 96
    n_envs: int = 256
    keep_every: int = 8

    agent_class = SurfaceNetworkAgent
    own_network = SurfaceNetwork

    def smooth(self, problem: SurfaceProblem) -> SurfaceProblem:
        """The problem without `phase_bits`."""
        return replace(problem, elements=problem.elements._replace(n_levels=0))

    def truth(self, envs: VectorEnv) -> np.ndarray:
        return rsma_gym.privileged(envs).paths()

    def reward(self, problem: SurfaceProblem, truth: Tensor, output: tuple[Tensor, Tensor]) -> Tensor:
        return problem.reward(truth, *output)
