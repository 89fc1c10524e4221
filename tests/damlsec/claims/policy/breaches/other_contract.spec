asset M:T.amount issued by issuer owned by owner
template M:T, M:Desk signed by issuer
power on M:Desk.Redeem by arg.a.owner
  burns arg.a
