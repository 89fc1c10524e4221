-- utility-registry-holding-v0-0.2.1: conditional
-- What a draft builds on. Give this file to `damlsec policy`, and the result to `check`.

waive supply on Utility.Registry.App.V0.Model.Mint:MintOffer.MintOffer_Accept
  when this.mint.instrumentId.admin in signatories(this)
  because "the registrar offered this mint, and the holder accepts it"

waive custody
  on Utility.Registry.App.V0.Model.Transfer:TransferOffer.TransferInstruction_Reject,
    Utility.Registry.App.V0.Model.Transfer:TransferOffer.TransferInstruction_Withdraw
  when exists old in consumed(Utility.Registry.Holding.V0.Holding:Holding).
    old.owner /= this.transfer.sender or old.registrar /= this.transfer.instrumentId.admin
  because "the offer's signatories vouch that the holdings which it lists are the sender's"
