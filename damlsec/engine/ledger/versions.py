"""Which templates can read a contract, and which version of one an interface runs."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from certs.terms import Bool, any_, app, eq, symbol
from damlsec.engine.core.failures import Cause
from damlsec.engine.core.machine import Machine
from damlsec.engine.ledger.upgrades import line_up, members_line_up
from damlsec.engine.values.data import ContractId, Erased, Value
from damlsec.engine.values.limits import Unsupported
from damlsec.engine.values.origins import Origin, Source
from damlsec.lf.syntax import Name, TCon
from damlsec.lf.world import FIRST_UPGRADABLE, World


def is_lf1(world: World, name: Name) -> bool:
    return world.package(name.package).lf.major == 1


def is_upgradable(world: World, name: Name) -> bool:
    return world.package(name.package).lf >= FIRST_UPGRADABLE


def is_lf1_upgradable(world: World, name: Name) -> bool:
    return is_lf1(world, name) and is_upgradable(world, name)


def is_for_proof(m: Machine) -> bool:
    """Whether the machine must allow every real run. The other modes may keep to runs that replay."""
    return m.symbolic and m.bound is None


def namesakes(world: World, template: Name) -> list[Name]:
    """The templates under other package names whose contracts this one may be able to read.

    Daml 2.10 lets one LF 1.17 template read another's contracts if module and template names match.
    """
    if not is_lf1_upgradable(world, template):
        return []
    has_key = world.template(template).key is not None
    return [
        other
        for other in world.templates
        if (other.module, other.name) == (template.module, template.name)
        and world.tag(other) != world.tag(template)
        and is_lf1_upgradable(world, other)
        and (world.template(other).key is not None) == has_key
        and members_line_up(world, TCon(other), TCon(template))
    ]


def refuse_namesakes(m: Machine, template: Name) -> None:
    """A proof takes the contract that a template reads to be one of its own, so there can be none."""
    if is_for_proof(m) and (others := namesakes(m.world, template)):
        package = m.world.package_name(others[0].package)
        reason = f"Daml 2.10 can read a {template} of the package {package} as one of another package"
        raise Unsupported("construct", reason, m.location)


def require_readable(m: Machine, own: Name, reader: Name) -> None:
    """Fail unless a contract of the template `own` can be read as `reader`, if its payload fits."""
    world = m.world
    if world.tag(own) == world.tag(reader):
        return
    m.require(own in namesakes(world, reader), Cause.NOT_FOUND)
    key_types = [key.type for name in (own, reader) if (key := world.template(name).key)]
    if not line_up(world, TCon(own), TCon(reader)) or (key_types and not line_up(world, *key_types)):
        raise Unsupported("construct", f"a {own} is read at other types by another package", m.location)


def refuse_invalid_upgrade(m: Machine, own: Name, reader: Name) -> None:
    """Canton hashes a payload and a key with the names in their types, and we read them by position.

    The two agree for versions that pass its upgrade check, which an operator can turn off.
    """
    world = m.world
    if own == reader or is_lf1(world, reader):
        return
    key_types = [key.type for name in (own, reader) if (key := world.template(name).key)]
    keys_line_up = len(key_types) < 2 or line_up(world, key_types[0], key_types[1], by_name=True)
    if not (keys_line_up and line_up(world, TCon(own), TCon(reader), by_name=True)):
        raise Unsupported("construct", f"one version of {own} is no valid upgrade of another", m.location)


def preferred(m: Machine, implementing: Sequence[Name], use: Callable[[Name], Value]) -> Erased:
    """Use the version that the submitter prefers. It fails unless that is one of `implementing`."""
    world = m.world
    package = world.package(implementing[0].package).name
    if m.store is not None:
        wanted = m.store.preferred.get(package)
        fitting = [version for version in implementing if wanted in (None, version.package)]
        m.require(bool(fitting), Cause.NOT_FOUND)
        return use(fitting[-1])
    preference = Origin(Source.PREFERENCE, package).term()
    ids = [id_ for id_, other in world.packages.items() if other.name == package]
    arms = [(eq(preference, ids.index(v.package)), lambda v=v: use(v)) for v in implementing]
    if sum(world.package(id_).lf >= FIRST_UPGRADABLE for id_ in ids) > len(implementing):
        m.require(any_([guard for guard, _ in arms]), Cause.NOT_FOUND)
    return m.cases(arms)


def is_made_by(world: World, cid: ContractId, version: Name) -> Bool:
    """That this version of its template created a stored contract."""
    return eq(app(symbol("version of", 1), (cid.id,)), world.versions(version).index(version))


def own(m: Machine, cid: ContractId, implementing: Sequence[Name], use: Callable[[Name], Value]) -> Erased:
    """Use the version that created a stored contract. It fails unless that is one of `implementing`."""
    versions = m.world.versions(implementing[0])
    arms = [(is_made_by(m.world, cid, v), lambda v=v: use(v)) for v in implementing]
    if len(versions) > len(implementing):
        m.require(any_([guard for guard, _ in arms]), Cause.NOT_FOUND)
    return m.cases(arms)
