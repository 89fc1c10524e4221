asset M:Token.amount issued by issuer owned by owner
template M:Token signed by issuer
template M:Sale, M:Box signed by issuer
power on M:Sale.Claim by this.buyer
  ends this
  mints M:Token { issuer = this.issuer, owner = this.buyer, amount = 100.0, bonus = 0.0 }

