-- Rules for any implementation of the Canton Network Token Standard (CIP-56), through its interfaces.

-- A view can name any admin, so a holding counts only if the admin that it shows has signed.
def is_genuine(h) = h.instrumentId.admin in signatories(h)

def worth(holdings, instrument) =
  sum(max(h.amount, 0.0) for h in holdings if is_genuine(h) and h.instrumentId == instrument)

def made = created(Splice.Api.Token.HoldingV1:Holding)
def spent = consumed(Splice.Api.Token.HoldingV1:Holding)

def does_not_inflate = forall new in made. worth(made, new.instrumentId) <= worth(spent, new.instrumentId)

-- The owner acts, or gave authority beforehand by signing the contract that is exercised.
def owners_agree = forall old in spent. old.owner in controllers or old.owner in signatories(this)

def receives(leg) =
  exists new in made.
    new.owner == leg.receiver and new.instrumentId == leg.instrumentId and new.amount == leg.amount
      and is_genuine(new) and cid(new) not in [cid(old) for old in spent]

rule transfer_does_not_inflate on Splice.Api.Token.TransferInstructionV1:TransferFactory.TransferFactory_Transfer
  ensures does_not_inflate

rule transfer_spends_with_authority on Splice.Api.Token.TransferInstructionV1:TransferFactory.TransferFactory_Transfer
  ensures owners_agree

rule transfer_meets_deadline on Splice.Api.Token.TransferInstructionV1:TransferFactory.TransferFactory_Transfer
  ensures now < arg.transfer.executeBefore

rule transfer_pays_receiver on Splice.Api.Token.TransferInstructionV1:TransferFactory.TransferFactory_Transfer
  ensures result.output is TransferInstructionResult_Completed implies receives(arg.transfer)

rule instruction_does_not_inflate
  on any choice of Splice.Api.Token.TransferInstructionV1:TransferInstruction if implemented
  ensures does_not_inflate

rule instruction_spends_with_authority
  on any choice of Splice.Api.Token.TransferInstructionV1:TransferInstruction if implemented
  ensures owners_agree

rule accept_meets_deadline
  on Splice.Api.Token.TransferInstructionV1:TransferInstruction.TransferInstruction_Accept if implemented
  ensures now < this.transfer.executeBefore

rule accept_pays_receiver
  on Splice.Api.Token.TransferInstructionV1:TransferInstruction.TransferInstruction_Accept if implemented
  ensures result.output is TransferInstructionResult_Completed implies receives(this.transfer)

rule allocation_does_not_inflate
  on Splice.Api.Token.AllocationInstructionV1:AllocationFactory.AllocationFactory_Allocate,
    any choice of Splice.Api.Token.AllocationV1:Allocation if implemented
  ensures does_not_inflate

rule allocation_spends_with_authority
  on Splice.Api.Token.AllocationInstructionV1:AllocationFactory.AllocationFactory_Allocate,
    any choice of Splice.Api.Token.AllocationV1:Allocation if implemented
  ensures owners_agree

rule allocation_meets_deadline
  on Splice.Api.Token.AllocationV1:Allocation.Allocation_ExecuteTransfer if implemented
  ensures now < this.allocation.settlement.settleBefore

rule allocation_pays_receiver
  on Splice.Api.Token.AllocationV1:Allocation.Allocation_ExecuteTransfer if implemented
  ensures receives(this.allocation.transferLeg)
