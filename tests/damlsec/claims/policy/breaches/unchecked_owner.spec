asset M:T.amount issued by issuer owned by owner
  unchecked heir
asset M:T.bonus issued by issuer owned by heir
template M:T signed by issuer
power on M:T.Touch by anyone
  regroups
