"""An experiment's runs, checked before any work: scenarios times entrants times seeds."""

import copy
import re
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from typing import Any, Self

import numpy as np

import rsma_gym
from rsma_agents.core.catalogue import AgentSpec, reference_for, suite_named
from rsma_agents.core.experience import Experience
from rsma_agents.core.learner import AgentFactory
from rsma_agents.core.spaces import fits
from rsma_agents.core.suite import NotApplicableError
from rsma_agents.experiments.planning.entrants import Entrant
from rsma_agents.experiments.planning.scenarios import Scenario
from rsma_agents.experiments.planning.setups import Env, Registration, Setup, places
from rsma_agents.experiments.planning.trainings import PlannedTraining, Syllabus, mixture, training_part
from rsma_agents.experiments.provenance.arguments import fingerprint, header
from rsma_agents.experiments.provenance.code import Code, Snapshot
from rsma_gym.access import describe
from rsma_gym.core import InputError, checks
from rsma_gym.core.seeding import FIRST_TRAINING_SEED
from rsma_gym.core.values import name_of, shown

MAX_SEEDS = 1_000_000

Agents = AgentSpec | Sequence[AgentSpec] | Mapping[str, AgentSpec] | None
"""Names (`"pbr,v=60"`), learners or callables `(env, seed) -> agent`, alone, in a list or in a dict by label."""
Seeds = int | str | Sequence[int] | np.ndarray
"""A count, which stands for the seeds from 0, a range such as `"1000-1029"`, or a list."""


class Plan:
    """Builds every env and every agent of ours once, so that a mistake shows before any work.

    Args:
        setup: The id, and the arguments that all scenarios share.
        entrants: None for all of the family's agents that apply. The others are then in `left_out`.
        points: For a sweep, each scenario's swept arguments: as typed, and as the env is to get them.
    """

    def __init__(
        self,
        setup: Setup,
        entrants: Sequence[Entrant] | None,
        seeds: Seeds,
        *,
        vary_scenario: bool = False,
        curves: bool = False,
        regret: bool = True,
        points: Iterable[tuple[Mapping[str, Any], Mapping[str, Any]]] | None = None,
    ) -> None:
        self.setup, self.seeds, self.is_sweep = setup, _list_seeds(seeds), points is not None
        self.vary_scenario = checks.flag("vary_scenario", vary_scenario)
        self.curves, self.regret = checks.flag("curves", curves), checks.flag("regret", regret)
        self.scenarios: list[Scenario] = []
        self.entrants: list[Entrant] = []
        self.left_out: dict[str, str] = {}
        self.trained_with: dict[str, list[str]] = {}
        self._snapshot, self._by_default = Snapshot(), entrants is None
        self._levelled: Container[str] | None = None
        self._references: dict[str, Entrant] = {}
        self._trainings: dict[tuple[Scenario, Entrant], PlannedTraining] = {}
        self._trials: dict[tuple[str, str], AgentFactory | None] = {}
        for point, kwargs in [({}, {})] if points is None else points:
            scenario_setup = setup.given(**kwargs)
            if vary_scenario and "scenario_seed" in scenario_setup.kwargs:
                raise InputError("vary_scenario sets scenario_seed to each run's seed; leave one of the two out")
            env = scenario_setup.make()
            if not self.scenarios:
                self.family = rsma_gym.family(env)
                self.vary_scenario &= self.family.scenario is not None
                self.registration = Registration.of(self.family.name, setup)
                self.entrants = self._enter(entrants)
            self._add_scenario(scenario_setup, point, env)

    @property
    def n_runs(self) -> int:
        """How many runs it has."""
        return len(self.scenarios) * len(self.entrants) * len(self.seeds)

    @cached_property
    def trainings(self) -> list[PlannedTraining]:
        """Each learner's distinct trainings. If all share their envs, the other agents are validated there too."""
        found = list({(each.entrant, each.key): each for each in self._trainings.values()}.values())
        if (self.curves or self.is_sweep) and len({each.syllabus.key for each in found}) == 1:
            others = [each for each in self.entrants if each.learner is None]
            others = [each for each in others if self._levelled is None or each.label in self._levelled]
            found += [replace(found[0], name=each.label, entrant=each) for each in others]
        return found

    def with_levels(self, labels: Container[str]) -> Self:
        """This plan, with only those other agents validated, each of which gives the learning curves a level."""
        plan = copy.copy(self)
        plan._levelled = labels
        vars(plan).pop("trainings", None)  # the cached list
        return plan

    def training(self, scenario: Scenario, entrant: Entrant) -> PlannedTraining | None:
        """What gives a learner's run its agent on this scenario."""
        return self._trainings.get((scenario, entrant))

    @property
    def packages(self) -> dict[str, str]:
        """The digests of this project's code."""
        return self._snapshot.own_packages()

    @cached_property
    def played(self) -> list[str]:
        """The columns that will say what was played, as far as the first episode of the first scenario tells."""
        env = self.scenarios[0].setup.make()
        env.reset(seed=self.seeds[0])
        (recordings,) = describe(places(env)[0])
        return ["seat"] * self.setup.parallel + ["scenario"] * bool(self.family.scenario) + [*recordings, "length"]

    @cached_property
    def registered_code(self) -> Code:
        """The code that a user's family and suite name, whether or not these runs use it."""
        family, suite = self.registration.family, self.registration.suite
        targets: list[object] = [listing.target for listing in suite.agents.values()] if suite else []
        if family is not None:
            targets += [family.env, family.vector_env, *family.wrappers.values()]
        return self._snapshot.code(targets, self.registration)

    @cached_property
    def has_users_code(self) -> bool:
        """Whether any run depends on code from outside this project."""
        return any(self._codes())

    @cached_property
    def has_users_files(self) -> bool:
        """Whether a worker has to import or register something of the user's, which then stays in it."""
        named = any(code.sources or code.installed or code.in_main for code in self._codes())
        return named or self.registration != Registration()

    def run_settings(self, scenario: Scenario, entrant: Entrant) -> dict[str, Any]:
        """All that decides a run's result, but for its seed."""
        trained = {"training": training.key} if (training := self.training(scenario, entrant)) else {}
        return self._header() | {"env": scenario.settings, "agent": entrant.settings | trained}

    def key(self, scenario: Scenario, entrant: Entrant) -> str:
        """What a store files these runs under."""
        return fingerprint(self.run_settings(scenario, entrant))

    def settings(self) -> dict[str, Any]:
        """The content of `settings.json`."""
        envs = [scenario.settings for scenario in self.scenarios]
        return self._header() | {
            **({"envs": envs} if self.is_sweep else {"env": envs[0]}),
            "agents": {each.label + f" #{each.run}" * (each.run is not None): each.settings for each in self.entrants},
            **({"trainings": [each.key for each in self.trainings]} if self._trainings else {}),
            "seeds": self.seeds,
            "curves": self.curves,
        }

    def _header(self) -> dict[str, Any]:
        options = {"vary_scenario": self.vary_scenario, "regret": self.regret}
        return header() | {"package_sha256": self.packages} | options

    def _codes(self) -> list[Code]:
        return [
            self.registered_code,
            *(scenario.code for scenario in self.scenarios),
            *(each.code for each in self.entrants),
            *(scenario.code for each in self.trainings for scenario in each.syllabus.scenarios),
        ]

    def _enter(self, entrants: Sequence[Entrant] | None) -> list[Entrant]:
        if entrants is None:
            entrants = [Entrant(name, name) for name in suite_named(self.family.name).agents]
        entered = [replace(each, family=self.family.name, snapshot=self._snapshot).labelled() for each in entrants]
        labels = [entrant.label for entrant in entered]
        if not labels:
            raise InputError(f"there is no agent to play {self.setup.id}; name at least one")
        if len(set(labels)) < len(labels):
            raise InputError(f"the agents {labels} need distinct labels; list each once, or label them in a dict")
        return [run for entrant in entered for run in entrant.runs()]

    def _add_scenario(self, setup: Setup, point: Mapping[str, Any], env: Env) -> None:
        scenario = Scenario(setup, point, env, self._snapshot)
        self._try_entrants(setup, point, env)
        self._plan_trainings(scenario, env)
        if self.regret:
            scenario.no_regret = _why_no_reference(setup, env)
            if scenario.no_regret is None and (name := reference_for(places(env)[0])):
                if name not in self._references:
                    self._references[name] = Entrant(name, name, {}, {}, self.family.name, self._snapshot)
                scenario.reference = self._references[name]
            elif scenario.no_regret is None:
                scenario.no_regret = "no reference applies to this scenario"
        self.scenarios.append(scenario)

    def _try_entrants(self, setup: Setup, point: Mapping[str, Any], env: Env) -> None:
        """Every entrant meets the first scenario. Each later scenario meets each agent once, whatever its arguments."""
        ready = [entrant for entrant in self.entrants if entrant.learner is None]
        known = [each for each in ready if each.factory.name or each.factory.is_ours or each.factory.experience]
        if self.scenarios:
            known = list({id(entrant.factory.target): entrant for entrant in known}.values())
        for entrant in known:
            try:
                self._try(entrant.label, entrant.factory, entrant.factory.experience, setup, env)
            except NotApplicableError as error:
                where = ", ".join(f"{name}={value}" for name, value in shown(point).items())
                reason = f"{error} (at {where})" if point else str(error)
                if not self._by_default:
                    raise NotApplicableError(reason) from None
                self.left_out[entrant.label] = reason
                self.entrants.remove(entrant)
        if not self.entrants:
            raise InputError(f"none of the agents of {self.setup.id} can play this scenario; name one of your own")

    def _plan_trainings(self, scenario: Scenario, env: Env) -> None:
        for label, group in groupby(self.entrants, lambda entrant: entrant.label):
            runs = list(group)
            if (learner := runs[0].learner) is None:
                continue
            train_on = learner.train_on or {}
            setups = mixture(scenario.setup.given(**training_part(scenario, train_on)), train_on)
            scenarios = [Scenario(each, {}, each.make(), self._snapshot) for each in setups]
            syllabus = Syllabus(scenarios, self.vary_scenario and "scenario_seed" not in train_on)
            if (label, syllabus.key) not in self._trials:
                self._trials[label, syllabus.key] = learner.trial(syllabus.course(learner, learner.seed))
            self._try(label, self._trials[label, syllabus.key], syllabus.experience(0), scenario.setup, env)
            apart = [f"{name}={value}" for name, value in shown(scenario.point).items() if name not in train_on]
            name, stamp = ", ".join([label, *apart]), header() | {"package_sha256": self.packages}
            self._trainings |= {(scenario, run): PlannedTraining(name, run, syllabus, stamp) for run in runs}

    def _try(
        self, label: str, agent: AgentFactory | None, experience: Experience | None, setup: Setup, env: Env
    ) -> None:
        """A model that belongs to one scenario refuses at least one of any two."""
        envs = [env]
        if self.vary_scenario and experience:
            envs = [setup.given(scenario_seed=self.seeds[0] + n).make() for n in range(2)]
        for place in (places(each)[0] for each in envs):
            if agent is not None:
                agent(place, 0)
            if experience is not None:
                experience.refuse_test(place)
                if found := experience.differences(place):
                    self.trained_with[label] = sorted({*self.trained_with.get(label, ()), *found})


def plan_comparison(
    env_id: str,
    agents: Agents = None,
    seeds: Seeds = 30,
    env_kwargs: Mapping[str, Any] | None = None,
    *,
    vary_scenario: bool = False,
    curves: bool = False,
) -> Plan:
    """The plan of `evaluate`, which describes the arguments."""
    entrants = None
    if isinstance(agents, Mapping):
        entrants = [Entrant(str(label), agent) for label, agent in agents.items()]
    elif agents is not None:
        listed: Any = agents if isinstance(agents, Sequence) and not isinstance(agents, str) else [agents]
        entrants = [Entrant(agent if isinstance(agent, str) else name_of(agent), agent) for agent in listed]
    return Plan(Setup.find(env_id, env_kwargs), entrants, seeds, vary_scenario=vary_scenario, curves=curves)


def _list_seeds(seeds: Seeds) -> list[int]:
    if isinstance(seeds, str) and (span := re.fullmatch(r"\s*(\d+)\s*(?:[-–]\s*(\d+)\s*)?", seeds)):
        seeds = int(span[1]) if span[2] is None else range(int(span[1]), min(int(span[2]), FIRST_TRAINING_SEED) + 1)
    if isinstance(seeds, str):
        raise InputError(f"seeds={seeds!r} is not understood; give a count, such as 30, or a range, such as 1000-1029")
    if not isinstance(seeds, Sequence | np.ndarray):
        return list(range(checks.integer("seeds", seeds, 1, MAX_SEEDS)))
    checks.integer("the number of seeds", len(seeds), 1, MAX_SEEDS)
    listed = [checks.integer("seed", seed, 0, FIRST_TRAINING_SEED - 1) for seed in seeds]
    if len(set(listed)) < len(listed):
        raise InputError(f"seeds={seeds!r} repeats a seed, which would narrow the intervals; list each once")
    return listed


def _why_no_reference(setup: Setup, env: Env) -> str | None:
    """Why a user's wrappers keep the reference from playing, or None. A changed reward shows only in play."""
    if setup.parallel:
        return None if env is env.unwrapped else "a wrapper may change the reward"
    problem = rsma_gym.problem(env)
    if env.action_space != problem.action_space:
        return "a wrapper changes the actions"
    if not fits(env.observation_space, problem.observation_space):
        return "a wrapper changes the form of the observations"
    return None
