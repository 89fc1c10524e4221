-- governance-core-v1: accepted

-- The import says `any policy`, so these rules are all that is demanded of the package.
import "../rules/governance-threshold.spec"

rule threshold_stays_within_reach on every choice
  ensures forall rules in created(Governance.Rules:GovernanceRules).
    1 <= rules.threshold and rules.threshold <= count(rules.members)

-- An action runs with the governance party's authority, so it matters which actions exist.
closed Governance.Action:GovernableAction
