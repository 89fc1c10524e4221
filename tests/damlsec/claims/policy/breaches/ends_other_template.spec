template M:Coupon, M:Loan, M:Desk signed by bank
power on M:Desk.Redeem by this.user
  ends (arg.coupon as M:Coupon)
