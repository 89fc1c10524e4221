"""A session and a plan that also guess at assets. Nothing that `check` relies on uses them."""

from __future__ import annotations

from functools import cached_property

from damlsec.claims.assets import Asset, Holder
from damlsec.claims.session import Progress, Session, silent
from damlsec.drafting.assets.flows import Flow, Origins
from damlsec.drafting.assets.inference import Inference
from damlsec.drafting.assets.profiles import Survey
from damlsec.engine.commands.summary import Summary
from damlsec.engine.eval.program import evaluating
from damlsec.engine.values.limits import Unsupported
from damlsec.errors import BadInput, InternalError
from damlsec.lf.world import Entry, World
from damlsec.verification.plan import Plan


class GuessingSession(Session):
    def __init__(self, world: World, progress: Progress = silent) -> None:
        super().__init__(world, progress)
        self.origins = Origins(self.program)
        self.faults: dict[Entry, InternalError] = {}
        """The choices that a bug of ours kept out of `flows`, so that an asset may have been missed."""
        self.large: set[Entry] = set()
        self.crowded: set[Entry] = set()
        """The choices whose flow is that of only short lists, and of only some implementations too."""
        self.whole = self
        """The session of which this one shows a part."""
        self._assets: dict[tuple[Holder, ...], list[Asset]] = {}

    @cached_property
    def flows(self) -> dict[Entry, Flow]:
        """A choice with no summary has none here.

        A template with too many parts is refused before any time is spent on its choices.
        """
        flows = {}
        for template in self.world.templates:
            self.origins.leaves(template)
        for done, entry in enumerate(self.entries):
            self.progress("Reading choices", done, len(self.entries))
            try:
                with evaluating(self.world):
                    flows[entry] = Flow(self.origins, self._summary_for_flow(entry))
            except Unsupported as reason:
                self._summaries[entry, None] = reason
            except InternalError as fault:
                self.faults[entry] = fault
                self._summaries[entry, None] = Unsupported("internal", str(fault))
        return flows

    def _summary_for_flow(self, entry: Entry) -> Summary:
        return self.summary(entry)

    @cached_property
    def survey(self) -> Survey:
        return Survey(self.program, self.origins, list(self.flows.values()))

    @cached_property
    def inference(self) -> Inference:
        return Inference(self.survey)

    def assets(self, declared: tuple[Holder, ...] = ()) -> list[Asset]:
        if declared not in self._assets:
            # Each summary has its own allowance of terms, so none is made within that of inference.
            _ = self.flows
            try:
                with evaluating(self.world):
                    self._assets[declared] = self.inference.assets(declared)
            except Unsupported as reason:
                raise BadInput(f"the assets cannot be inferred: {reason}") from reason
        return self._assets[declared]


class GuessingPlan(Plan):
    """Its assets are those that the verifier's specs declare, and those that the code suggests."""

    session: GuessingSession
    session_type = GuessingSession

    @cached_property
    def assets(self) -> list[Asset]:
        declared = [holder for asset in self.demanded.holders.assets for holder in asset.holders]
        return self.session.assets(tuple(declared))
