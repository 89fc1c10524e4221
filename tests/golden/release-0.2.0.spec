rule split_keeps_owner on Token:Token.Split
  ensures forall new in created(Token:Token). new.owner == this.owner

waive supply on Token:Token.Tap because "it is a faucet"

asset Token:Token.amount issued by issuer owned by owner per currency

template Token:Token signed by issuer
  ensures amount > 0.0

power on Token:Token.Split by this.owner
  when sum(amount for amount in arg.amounts) == this.amount
  regroups

power on Token:Token.Tap by this.owner
  mints 1.0 of this
