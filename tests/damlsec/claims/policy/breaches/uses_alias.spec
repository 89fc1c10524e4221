template M:Ok, M:Vault signed by bank
power on M:Vault.Open by this.u
  uses first : M:Ok
  uses second : M:Ok
  ends this
