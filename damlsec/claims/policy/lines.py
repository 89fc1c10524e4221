"""The lines of a policy, once their names are resolved and their types are checked."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias

from damlsec.claims.assets import Holder
from damlsec.claims.paths import Path
from damlsec.claims.specs.core import Core
from damlsec.lf.syntax import Name
from damlsec.lf.world import Entry


class Verb(StrEnum):
    REGROUPS = "regroups"
    MINTS = "mints"
    BURNS = "burns"
    MOVES = "moves"
    CHANGES = "changes"
    MAKES = "makes"
    ENDS = "ends"


class Bound(StrEnum):
    EXACT = "exactly"
    AT_MOST = "at most"
    ANY = "any"


@dataclass(frozen=True, slots=True)
class Thing:
    """What an effect takes from or gives to: some contracts of `template`, in its newest version.

    They have the fields of the stored contract `id`, if there is one. The target of a move has those that
    `kept` pairs with the source's, as (own, source's). `fields` override both, and None among them is `any`.
    A field with none of these is open. With no `template`, it implements `interface`, or else is `this`.
    """

    template: Name | None
    id: Core | None = None
    fields: tuple[tuple[Path, Core | None], ...] = ()
    kept: tuple[tuple[Path, Path], ...] = ()
    interface: Name | None = None


@dataclass(frozen=True, slots=True)
class Each:
    """`for`: the rest of an effect happens for each item of a list, which the next variable stands for."""

    items: Core


@dataclass(frozen=True, slots=True)
class Only:
    """`if`: the rest of an effect happens only where a condition holds."""

    condition: Core


@dataclass(frozen=True, slots=True)
class Effect:
    """With no `amount`, a bounded effect is on one whole contract.

    `changes` has the contract as its source, and the same with its new fields as its target.
    One that `spends` moves any amount of its source into the *purse* of the same owner and instrument.
    """

    verb: Verb
    bound: Bound
    amount: Core | None
    source: Thing | None
    target: Thing | None
    steps: tuple[Each | Only, ...] = ()
    spends: bool = False

    @property
    def things(self) -> list[Thing]:
        return [thing for thing in (self.source, self.target) if thing is not None]


@dataclass(frozen=True, slots=True)
class Power:
    """One way in which a choice may act.

    Variable n is the id of some stored contract of the template `uses[n]` that the run fetches or
    exercises. `actors` are lists of parties who must all be controllers; with none, anyone may act.
    If they act `alone`, there is no other controller. Unless `observers` is None, the choice is shown to no
    one but these and those who see it anyway.
    With `debts` an amount may be negative, and with `overdrafts` a holding may become so.
    With `own`, the run may also create and archive what holds no asset and only its controllers sign.
    """

    uses: tuple[Name, ...]
    actors: tuple[Core, ...]
    conditions: tuple[Core, ...]
    effects: tuple[Effect, ...]
    debts: bool = False
    overdrafts: bool = False
    alone: bool = False
    observers: tuple[Core, ...] | None = None
    own: bool = False


@dataclass(frozen=True, slots=True)
class Grant:
    """A power on one choice. `is_named` unless a target for many choices covers it."""

    entry: Entry
    power: Power
    is_named: bool
    key: str


@dataclass(frozen=True, slots=True)
class View:
    """What a template shows through an interface, at some places of the view. Variable 0 is the contract."""

    template: Name
    interface: Name
    fields: tuple[tuple[Path, Core], ...]
    methods: tuple[tuple[str, Core], ...] = ()


@dataclass(frozen=True, slots=True)
class Signing:
    """Who signs a template, and what else is true of each of its contracts, which is variable 0.

    `signers` are lists of parties. Unless there are `others`, they are all the signatories.
    Unless `observers` is None, these lists and the signatories are exactly the stakeholders.
    `key` is its key, if the line gives one, and `is_unique` says that no two active contracts share it.
    """

    template: Name
    signers: tuple[Core, ...]
    others: bool
    facts: tuple[Core, ...]
    views: tuple[View, ...]
    observers: tuple[Core, ...] | None = None
    key: Core | None = None
    is_unique: bool = False
    maintainers: tuple[Core, ...] | None = None


@dataclass(frozen=True, slots=True, eq=False)
class AssetLine:
    """Each holder is of its template's newest version. Two lines with one key mean the same."""

    text: str
    key: str
    holders: tuple[Holder, ...]
    views: tuple[View, ...]

    @property
    def keys(self) -> tuple[str, ...]:
        return (self.key,)


@dataclass(frozen=True, slots=True, eq=False)
class TemplateLine:
    """It has one key for each template."""

    text: str
    keys: tuple[str, ...]
    signings: tuple[Signing, ...]


@dataclass(frozen=True, slots=True, eq=False)
class PowerLine:
    """`because` is its author's remark, which is not proved."""

    text: str
    grants: tuple[Grant, ...]
    because: str | None

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple([grant.key for grant in self.grants])


Line: TypeAlias = AssetLine | TemplateLine | PowerLine
