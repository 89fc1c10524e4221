asset M:Token.amount issued by issuer owned by owner
template M:Token signed by issuer
power on M:Token.Fee by this.owner
  burns (if this.o is Some then Some(5.0) else None).Some of this
