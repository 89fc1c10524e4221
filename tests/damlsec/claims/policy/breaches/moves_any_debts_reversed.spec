asset M:Token.amount issued by issuer owned by owner
template M:Token signed by issuer
power on M:Token.Pay by this.owner
  allows debts
  moves any this to this.issuer
