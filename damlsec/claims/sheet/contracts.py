"""`asset` and `template` lines in words."""

from __future__ import annotations

from collections.abc import Iterator

from damlsec.claims.assets import Holder
from damlsec.claims.paths import Path, all_leaves_of
from damlsec.claims.policy.counting import starts
from damlsec.claims.policy.lines import AssetLine, Power, Signing, View
from damlsec.claims.policy.required import Policy
from damlsec.claims.sheet.cautions import Weight, other_numbers
from damlsec.claims.sheet.english import listed
from damlsec.claims.sheet.phrases import Names, Phrases, a, field_name, sentence, spelt
from damlsec.claims.sheet.scenes import Scene
from damlsec.claims.sheet.statements import Statement
from damlsec.claims.sheet.terms import SELF, Expr, Reading, members
from damlsec.claims.specs import types
from damlsec.lf.syntax import Name


def place_of(policy: Policy, names: Names, template: Name | None, *, as_issuer: bool = False) -> str:
    """The heading of what concerns a template. All the holders of an asset share one."""
    asset = policy.holders.counting(template).asset if template else None
    if asset is None:
        return f"If you sign or rely on {a(names(template))}"
    return f"If you {'issue' if as_issuer else 'own'} {a(names(policy.holders.countings[asset][0].template))}"


def _reading(policy: Policy, template: Name) -> Reading:
    return Reading(policy.world, {0: Expr("contract", template, (SELF,))})


def _at_rest(policy: Policy, template: Name) -> Scene:
    return Scene(policy, template, Power((), (), (), ()))


def shown_fields(policy: Policy, template: Name | None) -> set[tuple[Name, Path]]:
    """The fields that some view of a template is computed from."""
    if template is None:
        return set()
    views = [
        view for line in policy.asset_lines(template) for view in line.views if view.template == template
    ]
    views += [view for _, signing in policy.signings(template).values() for view in signing.views]
    terms = [
        _reading(policy, template).term(core) for view in views for _, core in (*view.fields, *view.methods)
    ]
    places = [each.place for term in terms for each in term.walk()]
    return {(root.data, path) for root, path in places if root.op == "stored"}


def _view(policy: Policy, names: Names, view: View) -> str:
    scene, phrases, shown = _at_rest(policy, view.template), Phrases(names), []
    for path, core in view.fields:
        term = _reading(policy, view.template).term(core)
        is_idle = term.type == types.PARTY and term not in scene.signers(scene.root)
        shown.append(f"{field_name(path)} = {phrases.operand(term)}{' (who need not sign)' * is_idle}")
    for method, core in view.methods:
        shown.append(f"{spelt(method)} = {phrases.operand(_reading(policy, view.template).term(core))}")
    leaves = all_leaves_of(policy.world, policy.world.interface(view.interface).view)
    rest = [leaf.field for leaf in leaves if not any(starts(leaf.path, path) for path, _ in view.fields)]
    parts = [", ".join(shown)] * bool(shown) + [f"an unchecked {listed(map(field_name, rest))}"] * bool(rest)
    shows = ", and ".join(parts) or "nothing"
    return sentence(f"seen as {a(names(view.interface))}, {a(names(view.template))} shows {shows}")


def _its(*paths: Path | str | None) -> str:
    return listed([f"its {field_name(path)}" for path in paths if isinstance(path, tuple)])


def _holding(names: Names, holder: Holder) -> str:
    amount = (
        " plus ".join([_its(each) for each in (holder.amount, *holder.added)])
        if holder.amount
        else "one unit"
    )
    return "".join(
        [
            f"{a(names(holder.template))} holds {amount}",
            f" less {_its(holder.paid_out)}" if holder.paid_out else "",
            f" of {_its(*holder.instrument)}" if holder.instrument else "",
            f", issued by {_its(*holder.issuers)}" if holder.issuers else "",
            f", for {_its(holder.owner)}" if holder.owner else "",
        ]
    )


def _asset_cautions(policy: Policy, names: Names, line: AssetLine) -> Iterator[tuple[Weight, str]]:
    first = line.holders[0]
    if not first.issuers:
        yield (
            Weight.UNBOUNDED,
            "No issuer stands behind this: anyone can create some, by signing it themselves.",
        )
    for holder in line.holders:
        name = names(holder.template)
        if holder.owner is None:
            yield Weight.NOTE, f"The policy names no owner of {a(name)}."
        numbers = other_numbers(policy.world, holder)
        if numbers and (holder is first or holder.inner is None):
            yield Weight.NOTE, f"Not counted as value here: {a(name)}'s {listed(map(field_name, numbers))}."
    if first.unchecked:
        yield Weight.NOTE, f"Any power may alter its {listed(map(field_name, first.unchecked))}, unchecked."


def asset_statement(policy: Policy, names: Names, line: AssetLine) -> Statement:
    first, *carriers = line.holders
    parts = [sentence(_holding(names, first))]
    for holder in carriers:
        whole = f"{a(names(holder.template))} holds one in {_its(holder.inner)}"
        parts.append(sentence(whole if holder.inner else f"as the same asset, {_holding(names, holder)}"))
    parts += [_view(policy, names, view) for view in line.views]
    cautions = list(_asset_cautions(policy, names, line))
    weight = Weight.UNBOUNDED if not first.issuers else Weight.NONE
    return Statement(
        place_of(policy, names, first.template), weight, (" ".join(parts),), tuple([w for _, w in cautions])
    )


def signing_statement(policy: Policy, names: Names, signing: Signing) -> Statement:
    reading, phrases, name = _reading(policy, signing.template), Phrases(names), names(signing.template)
    signers = [each for core in signing.signers for each in members(reading.term(core))]
    who = listed([*map(phrases.operand, signers), *["perhaps others"] * signing.others])
    is_one = len(signers) == 1 and signers[0].type == types.PARTY and not signing.others
    parts = [
        sentence(
            f"{a(name)} is signed by {who}, who {'' if is_one else 'together '}can create or end one at will"
        )
    ]
    if signing.key is not None:
        sharing = "No two have the same" if signing.is_unique else "Several may have the same"
        parts.append(f"Its key is {phrases.operand(reading.term(signing.key))}. {sharing}.")
    if signing.maintainers is not None:
        keepers = [
            phrases.operand(each) for core in signing.maintainers for each in members(reading.term(core))
        ]
        parts.append(f"The key is maintained by {listed(keepers)}.")
    if signing.facts:
        parts.append(
            f"Always, {'; and '.join([phrases.test(reading.term(each)) for each in signing.facts])}."
        )
    if signing.observers is not None:
        seers = [phrases.operand(each) for core in signing.observers for each in members(reading.term(core))]
        parts.append(f"It is also shown to {listed(seers)}." if seers else "It has no other observer.")
    parts += [_view(policy, names, view) for view in signing.views]
    cautions = ["The policy does not say who the others are."] * signing.others
    root = _at_rest(policy, signing.template).root
    if root.counting is not None and root.owner is not None and root.owner not in signers:
        cautions.append(
            sentence(f"{_its(root.counting.holder.owner)} need not sign, and then has no say in that")
        )
    return Statement(
        place_of(policy, names, signing.template), Weight.NONE, (" ".join(parts),), tuple(cautions)
    )
