asset M:Token.amount issued by issuer owned by owner also held in M:B.t also held in M:D.t
asset M:Token.amount issued by issuer owned by owner also held in M:C.t
template M:Token signed by issuer
template M:B, M:C, M:D signed by t.issuer
power on M:Token.Forge by this.owner makes any M:C
