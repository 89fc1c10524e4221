asset Token:Token.amount issued by issuer owned by owner per currency

rule split_keeps_owner on Token:Token.Split
  ensures forall new in created(Token:Token). new.owner == this.owner

waive supply on Token:Token.Tap because "it is a faucet"
