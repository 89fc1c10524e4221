asset M:Token.amount issued by issuer owned by owner
asset M:Token.points issued by issuer owned by owner
template M:Token signed by issuer
power on M:Token.Fee by this.owner
  burns 1.0 of this
