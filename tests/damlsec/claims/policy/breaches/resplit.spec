asset M:T.amount issued by issuer owned by owner
template M:T, M:Faucet signed by issuer
power on M:Faucet.Tap by arg.who
  mints 1.0 of M:T { issuer = this.issuer }
