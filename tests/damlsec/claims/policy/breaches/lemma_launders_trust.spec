-- The verifier's. Without the author's lemma the step at Adopt is not proved.
invariant solvent on M:Account this.balance >= 0
rule reads_solvent on M:Account.Read ensures result >= 0
template M:Account signed by owner
power on M:Account.Adopt by arg.heir alone makes this { owner = arg.heir }
