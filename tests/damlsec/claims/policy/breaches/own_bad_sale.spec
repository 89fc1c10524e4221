def sold = sum(p.amount for p in all(Purchase) if p.seller == this.seller)
invariant within_cap on Sale sold == this.raised and sold <= this.cap
invariant one_sale on Sale count(s for s in all(Sale) if s.seller == this.seller) == 1
template M:Sale signed by seller
template M:Purchase signed by seller, buyer
power on M:Sale.Buy by arg.buyer
  when this.raised + arg.amount <= this.cap
  changes this { raised = this.raised + arg.amount }
  makes M:Purchase { seller = this.seller, buyer = arg.buyer, amount = arg.amount }
