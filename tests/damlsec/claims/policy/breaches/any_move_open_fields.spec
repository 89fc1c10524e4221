asset M:Token.amount issued by issuer owned by owner
template M:Token signed by issuer
power on M:Token.Freeze by arg.who
  moves any M:Token { issuer = this.issuer } to { frozen = True }
