"""The claims about a twin that say just what they say of its later version, so that one proof serves both."""

from __future__ import annotations

from functools import partial

from damlsec.claims.policy.required import Policy
from damlsec.claims.specs.core import Digests
from damlsec.claims.upgrades.twins import shared_name
from damlsec.lf.world import Entry
from damlsec.verification.consent import Consent


def have_same_lines(policy: Policy, consent: Consent, twin: Entry, later: Entry) -> bool:
    """Whether the same lines give both the same powers, and the verifier grants them to both or neither.

    Every other line speaks of all versions alike.
    """
    digests = Digests(policy.world, partial(shared_name, policy.world))

    def powers(entry: Entry) -> list[object]:
        return [
            (line, digests.of(grant.power, grant.is_named), consent.grants(line, key, entry))
            for key, (line, grant) in policy.grants.get(entry, {}).items()
        ]

    return powers(twin) == powers(later)
