asset M:Token.amount issued by issuer owned by owner
template M:Token signed by issuer
power on M:Token.Give by this.owner
  moves this to arg.to_
