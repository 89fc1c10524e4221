invariant backed on Fund forall e in all(Escrow). e.bank == this.bank implies count(active(e.holding)) == 1
template M:Fund, M:Escrow signed by bank
template M:Deposit signed by depositor
