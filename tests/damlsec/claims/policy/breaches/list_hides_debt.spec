asset M:Token.amount issued by issuer owned by owner
template M:Token signed by issuer
power on M:Token.Tidy by this.owner
  regroups
