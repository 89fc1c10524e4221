"""Making a certificate's conditions again and nothing else, which is the least that `check` can do."""

from pathlib import Path

from certs import certificate
from damlsec.claims.claim import goal_of, vacuity
from damlsec.claims.session import Session
from damlsec.lf.dar import load_dar
from damlsec.lf.world import World
from damlsec.verification.judging import assumed_by, condition_of, records_by_choice
from damlsec.verification.plan import Plan, Request


def regenerate(dar, path):
    """Each condition that has a proof, with that proof. Use it within a call."""
    content = certificate.read(Path(path).read_bytes())
    plan = Plan(Session(World(load_dar(Path(dar)))), Request(), content.specs)
    by_choice = records_by_choice(content)
    for entry in plan.subjects:
        claims, records = plan.claims(entry), by_choice.get(plan.label(entry), {})
        for claim in {each.identity: each for each in [*claims, *map(vacuity, claims)]}.values():
            record = records.get(claim.identity)
            assumed = assumed_by(plan, claim, record.assumes if record else ())
            goal = goal_of(claim, plan.session.summary(entry), assumed)
            if isinstance(record, certificate.Proof) and record.steps:
                yield condition_of(claim, goal, record.hints)[1], record.steps
