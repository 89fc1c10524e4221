-- daml-finance-holding-3.0.0, with daml-finance-account-3.0.0

-- A transfer lends the custodian's authority to the accounts and their factory, so their code matters.
closed Daml.Finance.Interface.Account.Account:Account, Daml.Finance.Interface.Holding.Factory:Factory
