-- No transfer is accepted after its deadline.
-- splice-amulet-0.1.14: proved
-- splice-test-token-v1: violated

any policy

rule accepted_in_time on Splice.Api.Token.TransferInstructionV1:TransferInstruction.TransferInstruction_Accept
  ensures now < this.transfer.executeBefore
