-- A regulator's rules for any token. Each firm binds the role to its own templates.

any policy

role Holding { issuer : Party, owner : Party, currency : Text, amount : Decimal }

def total(holdings, like) =
  sum(max(h.amount, 0.0) for h in holdings if h.issuer == like.issuer and h.currency == like.currency)

rule only_the_issuer_mints on every choice
  ensures forall new in created(Holding).
    new.issuer in controllers or total(created(Holding), new) <= total(consumed(Holding), new)

rule the_issuer_sees_every_holding on every choice
  ensures forall new in created(Holding). new.issuer in witnesses(new)
