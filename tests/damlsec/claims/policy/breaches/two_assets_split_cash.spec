asset M:Pool.cash issued by issuer owned by owner
asset M:Pool.gold issued by issuer owned by owner
template M:Pool signed by issuer
power on M:Pool.Split by this.owner
  regroups
