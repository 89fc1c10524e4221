invariant never_overdrawn on M:Account this.balance >= 0.0
asset M:Account.balance issued by bank owned by owner
template M:Account signed by bank
power on M:Account.Give by this.owner
  moves this to { owner = arg.receiver }
