def limit = 100.0
asset M:Token.amount issued by issuer owned by owner
template M:Token signed by issuer
  ensures amount <= limit
power on M:Token.Archive by this.issuer burns any this allows debts
