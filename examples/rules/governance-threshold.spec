-- No action runs without an unexpired confirmation and the threshold of distinct members.
-- governance-core-v1: proved
-- governance-core-v0-rc3: violated

any policy

rule actions_are_confirmed on Governance.Rules:GovernanceRules.GovernanceRules_ExecuteConfirmedAction
  let votes = [c for id in arg.confirmations, c in active(id)]
  ensures count(votes) >= 1 and count(votes) >= this.threshold
  ensures distinct(c.confirmer for c in votes)
  ensures forall c in votes.
    now < c.expiresAt and c.confirmer in this.members and c.actionProposalCid == arg.actionProposalCid
