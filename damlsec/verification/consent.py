"""Which lines of the author's policy the verifier grants, and which of the verifier's go unmet."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from damlsec.claims.claim import Assumption
from damlsec.claims.policy.lines import AssetLine, Line, PowerLine
from damlsec.claims.policy.required import Policy, Use
from damlsec.lf.world import CREATE, Entry


class Consent:
    """`demanded` are the verifier's lines, and `proved` those that the claims are about."""

    def __init__(self, demanded: Policy, proved: Policy, any_policy: bool) -> None:
        self._demanded, self._proved, self._any_policy = demanded, proved, any_policy
        self._keys = {key for line in demanded.lines for key in line.keys}
        self.is_given = any_policy or any(not isinstance(line, AssetLine) for line in demanded.lines)
        """Whether the verifier has a policy at all, or says that any will do."""

    def grants(self, line: Line, key: str, entry: Entry | None) -> bool:
        """`entry` is the choice that a required claim is about. `any policy` grants nothing to other claims.

        Nor does it grant what would change the meaning of a power that the verifier has written.
        """
        if key in self._keys:
            return True
        if not self._any_policy or entry is None:
            return False
        if isinstance(line, PowerLine):
            return entry not in self._demanded.grants
        return not isinstance(line, AssetLine) or not self._demanded.grants

    def assumptions(self, uses: Iterable[Use], entry: Entry | None) -> list[Assumption]:
        return [
            Assumption(key, line.text, lambda _: False, needs_grant=not self.grants(line, key, entry))
            for line, key in uses
        ]

    def unmet(self, entries: Sequence[Entry]) -> Iterator[str]:
        """The verifier's lines that speak of these choices and creates, and that no claim is about."""
        counted = {line.key for line in self._proved.holders.lines}
        yield from (line.text for line in self._demanded.holders.lines if line.key not in counted)
        for entry in entries:
            if entry.choice == CREATE:
                proved = self._proved.signings(entry.template)
                signings = self._demanded.signings(entry.template).items()
                yield from (line.text for key, (line, _) in signings if key not in proved)
            elif self._demanded.names_choice(entry) and not self._proved.names_choice(entry):
                yield from (line.text for line, _ in self._demanded.grants[entry].values())
