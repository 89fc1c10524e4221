-- The author's: the verifier's lines and one lemma.
invariant solvent on M:Account this.balance >= 0
rule reads_solvent on M:Account.Read ensures result >= 0
lemma help on M:Account.Adopt ensures forall a in created(M:Account). a.balance >= 0
template M:Account signed by owner
power on M:Account.Adopt by arg.heir alone makes this { owner = arg.heir }
