asset M:Token.amount issued by issuer owned by owner
template M:Token signed by issuer
power on M:Token.Buy by this.owner
  burns lookup(arg.item, this.prices).Some of this
