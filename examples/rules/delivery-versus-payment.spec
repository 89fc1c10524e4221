-- If my IOU leaves me, I get the agreed amount and currency from the agreed issuer.
-- quickstart: proved

any policy

rule buyer_is_paid on IouTrade:IouTrade.IouTrade_Accept
  requires exists old in consumed(Iou:Iou). cid(old) == this.baseIouCid
  ensures exists new in created(Iou:Iou).
    new not in consumed(Iou:Iou) and new.owner == this.buyer and new.issuer == this.quoteIssuer
      and new.currency == this.quoteCurrency and new.amount == this.quoteAmount
