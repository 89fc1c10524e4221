-- splice-amulet-0.1.22
-- What a draft builds on. Give this file to `damlsec policy`, and the result to `check`.

closed Splice.Api.Token.TransferInstructionV1:TransferInstruction, Splice.Api.Token.AllocationV2:Allocation,
  Splice.Api.Token.HoldingV1:Holding

def mints_rewards =
  not (null(consumed(AppRewardCoupon)) and null(consumed(ValidatorRewardCoupon)) and null(consumed(SvRewardCoupon))
    and null(consumed(ValidatorFaucetCoupon)) and null(consumed(ValidatorLivenessActivityRecord)))

waive supply
  on AmuletRules.AmuletRules_Transfer, AmuletRules.AmuletRules_BuyMemberTraffic,
    AmuletRules.AmuletRules_CreateExternalPartySetupProposal, AmuletRules.AmuletRules_CreateTransferPreapproval,
    TransferPreapproval.TransferPreapproval_Renew, TransferPreapproval.TransferPreapproval_Send,
    TransferCommand.TransferCommand_Send
  when mints_rewards
  because "a reward coupon that the DSO signed is minted at its round's rate"

waive supply on AmuletRules.AmuletRules_DevNet_Tap when this.isDevNet
  because "the faucet of a development network"

waive supply on RewardCouponV2.RewardCoupon_AssignBeneficiaries
  because "each beneficiary's share is rounded on its own"
