asset M:T.amount issued by issuer owned by owner
  unchecked bonus
asset M:T.bonus issued by issuer owned by owner
template M:T signed by issuer
power on M:T.Give by this.owner
  moves this to { owner = arg.to_ }
