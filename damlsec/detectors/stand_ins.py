"""A plan whose world also has made-up implementations."""

from __future__ import annotations

from copy import copy
from functools import cache, cached_property

from certs.pools import pool_cache
from damlsec.claims.assets import Asset, Holder
from damlsec.drafting.assets.flows import Flow
from damlsec.drafting.assets.profiles import Survey
from damlsec.drafting.session import GuessingPlan, GuessingSession
from damlsec.engine.commands.codec import Json
from damlsec.lf.syntax import Name
from damlsec.lf.world import Entry
from damlsec.made_up import StandIn, named_in, world_with


class _OpenSession(GuessingSession):
    """What is guessed about the packages takes no account of the stand-ins."""

    def __init__(self, home: GuessingSession, stand_ins: frozenset[StandIn]) -> None:
        super().__init__(world_with(home.world, stand_ins))
        self._home, self.large, self.crowded = home, home.large, home.crowded

    @cached_property
    def flows(self) -> dict[Entry, Flow]:
        return self._home.flows

    @cached_property
    def survey(self) -> Survey:
        """The home's, in which a stand-in has a profile, and no choice that makes or uses it."""
        home, own = self._home.survey, Survey(self.program, self.origins, [])
        survey = copy(home)
        survey.creations, survey.uses = own.creations | home.creations, own.uses | home.uses
        survey.profile = cache(lambda name: (home if name in home.uses else own).profile(name))
        return survey

    def assets(self, declared: tuple[Holder, ...] = ()) -> list[Asset]:
        return self._home.assets(declared)


class OpenPlan(GuessingPlan):
    def __init__(self, home: GuessingPlan, stand_ins: frozenset[StandIn]) -> None:
        super().__init__(_OpenSession(home.session, stand_ins), home.request)
        self.home = home


def home_of(plan: GuessingPlan) -> GuessingPlan:
    """The plan without any stand-in."""
    return plan.home if isinstance(plan, OpenPlan) else plan


def is_made_up(plan: GuessingPlan, template: Name | None) -> bool:
    return template is not None and template.package not in home_of(plan).world.packages


@pool_cache
def _opened(home: GuessingPlan, stand_ins: frozenset[StandIn]) -> GuessingPlan:
    return OpenPlan(home, stand_ins) if stand_ins else home


def opened(plan: GuessingPlan, stand_ins: frozenset[StandIn]) -> GuessingPlan:
    """The plan with these stand-ins and no others."""
    return _opened(home_of(plan), stand_ins)


def plan_for(plan: GuessingPlan, scenario: Json) -> GuessingPlan:
    return opened(plan, named_in(home_of(plan).world, scenario))
