asset M:Token.amount issued by issuer owned by owner also held in M:Trade.t also held in M:Box.t
asset M:Gold.oz issued by issuer owned by owner also held in M:Trade.g
template M:Token, M:Gold signed by issuer
template M:Box signed by t.issuer
template M:Trade signed by t.issuer, g.issuer
power on M:Token.Offer by this.owner
  moves this to M:Trade
