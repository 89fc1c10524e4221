asset App:Token.amount issued by issuer owned by owner per currency

template App:Token signed by issuer observed by owner
  ensures amount > 0.0

template App:Trade signed by seller observed by buyer

power on App:Token.Transfer by this.owner alone
  moves this to { owner = arg.newOwner }

power on App:Trade.Take by this.buyer alone
  when this.x.owner == this.seller
  when this.y.owner == this.seller
  moves this.x to { owner = this.buyer }
  moves this.y to { owner = this.buyer }
  ends this
