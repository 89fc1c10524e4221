asset M:T.amount issued by issuer owned by owner
asset M:T.bonus issued by issuer owned by owner
template M:T signed by issuer
power on M:T.Merge by this.owner
  regroups
