"""An older version of a choice gets the next one's powers, if it keeps to them."""

from __future__ import annotations

from collections.abc import Sequence

from certs.terms import Bool, all_, any_
from damlsec.claims.policy.matching import Match
from damlsec.drafting.powers.lines import Drafted
from damlsec.drafting.powers.scene import Scene
from damlsec.drafting.powers.trial import Trial
from damlsec.engine.commands.summary import Summary
from damlsec.engine.eval.program import evaluating

_STEPS = 400_000


def _is_matched(match: Match) -> Bool:
    return all_([match.applies(), match.supply(), match.holdings(), match.others()])


def keeps_to(trial: Trial, summary: Summary, assumed: Sequence[Bool], powers: Sequence[Drafted]) -> bool:
    """Whether each run is proved to match one of the powers. Who acts and when is the quickest to refute."""
    if not powers or any(trial.power(power, summary) is None for power in powers):
        return False
    with evaluating(summary.world):
        scene = Scene(summary, assumed)
        return all(
            scene.proves(any_([trial.formula(power, summary, holds) for power in powers]), _STEPS).is_proved
            for holds in (Match.applies, _is_matched)
        )
