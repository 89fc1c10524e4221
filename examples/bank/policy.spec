-- All that the bank may do. `damlsec policy` drafted it.

asset Bank:Account.balance issued by bank owned by owner

template Bank:Account signed by bank observed by owner
  ensures balance >= 0.0

power on Bank:Account.Transfer by this.owner alone
  when arg.amount > 0.0
  when (arg.receiver as Bank:Account).bank == this.bank
  moves arg.amount of this to arg.receiver
