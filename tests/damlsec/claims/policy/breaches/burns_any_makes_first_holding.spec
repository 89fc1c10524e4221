asset M:Token.amount issued by issuer owned by owner
template M:Token signed by issuer
power on M:Token.Burn by this.owner
  burns any M:Token { owner = this.owner }
