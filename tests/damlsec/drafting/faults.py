"""One mistake at a time in the designs of tests/fixtures/patterns: design, right text, wrong text, choice."""

FAULTS = [
    ("approval_for_all", "assert (arg.actor == this.operator);", "", "Move"),
    ("expiry_clean_up", "assert (now > this.until);", "", "Expire"),
    ("expiry_clean_up", "this.until < now", "this.until > now", "Sweep"),
    ("expiry_clean_up", "[this.token.owner] to create this.token", "[this.token.owner] to pure ()", "Cancel"),
    ("fee_burn", "this.amount == arg.part + 1.0", "this.amount >= arg.part", "PayExactly"),
    ("fee_burn", "this.amount - this.amount * 0.01", "this.amount + this.amount * 0.01", "Pay"),
    ("faucet", "assert this.open;", "", "Tap"),
    ("faucet", "this.left - 1.0", "this.left", "Draw"),
    ("subscription", "this.periods - 1", "this.periods", "Collect"),
    ("collateral", "t.issuer == this.bank && ", "", "Repay"),
    ("auction", "assert (arg.price > this.best);", "", "Call"),
    ("pool_with_shares", "p.issuer == this.bank && ", "", "Swap"),
    ("pool_with_shares", "h.owner == arg.actor && ", "", "Withdraw"),
    ("multisig", "t.members && t.treasury == this.treasury", "t.members", "Drop"),
    ("reward_coupons", "choice Cash", "choice @nonConsuming Cash", "Cash"),
    ("savings", "archive arg.token;", "", "PayIn"),
    ("savings", "this.balance - arg.part", "this.balance", "Draw"),
    ("exchange_desk", "assert (arg.actor == this.issuer);", "", "Post"),
    ("exchange_desk", "r.issuer == this.issuer && ", "", "Convert"),
    ("hash_lock", "assert (SHA256_TEXT arg.secret == this.digest);", "", "Reveal"),
    ("bridge", "choice Leave", "choice @nonConsuming Leave", "Leave"),
    ("nft_market", "[this.receiver] to create this.picture", "[this.receiver] to pure ()", "Refuse"),
    ("nft_market", "exercise arg.token Transfer { newOwner = this.owner };", "", "Buy"),
    ("nft_market", "t.issuer == this.artist && ", "", "Buy"),
    ("open_tally", "assert (this.seats == 0)", "pure ()", "Close"),
    ("vesting", "this.claimed + arg.part", "this.claimed", "Claim"),
    ("transfer_rules", "arg.actor == this.issuer && ", "", "Pause"),
    ("transfer_rules", "t.owner == arg.sender && ", "", "Send"),
    ("transfer_rules", "t.currency == arg.currency && ", "", "Send"),
    ("transfer_rules", "sum amounts - arg.part", "sum amounts", "Send"),
    ("partial_fills", "c.issuer == this.bank && ", "", "Fill"),
    ("regulated", " && not o.frozen", "", "Merge"),
    ("regulated", "o.owner == this.owner && ", "", "Merge"),
    (
        "regulated",
        "controllers [this.owner] to do {\n      k",
        "controllers [arg.receiver] to do {\n      k",
        "Transfer",
    ),
    ("staking", "choice Unstake", "choice @nonConsuming Unstake", "Unstake"),
    ("staking", "paid = True", "paid = False", "Clip"),
]

_PAY_VENUE = "exercise arg.cash Give { receiver = this.venue };\n      create Ticket"
_BOTH = "PayOut { receiver : Party }, controllers [this.owner, this.second]"
_ORACLE = " && (elem q.oracle this.oracles || arg.quote == this.latest)"
NAMED_FAULTS = [
    ("settled_bills", _PAY_VENUE, "create Ticket", "Book", "leaves the payment with the payer"),
    (
        "settled_bills",
        "receiver = this.lender }\n",
        "receiver = this.borrower }\n",
        "Repay",
        "leaves the pay",
    ),
    ("settled_bills", "c.amount >= this.due", "c.amount <= this.due", "Repay", "a payment of any size"),
    ("settled_bills", " && c.amount >= this.due", "", "Repay", "a payment of any size"),
    ("plan_lapses", "active = c.amount >= this.fee", "fee = this.fee + 1.0", "Renew", "if the payment fails"),
    (
        "holds",
        "assert (isNone this.lock);\n      create { this with",
        "create { this with lock = None,",
        "Give",
        "frees",
    ),
    (
        "bids_refunded",
        "if arg.later then do { create Refund { token = this.best }; pure () } "
        "else do { create this.best; pure () };",
        "",
        "Bid",
        "another party held",
    ),
    ("trusted_quotes", _ORACLE, "", "Change", "at a rate from"),
    ("trusted_quotes", "origin = c.issuer", "origin = this.bank", "Wrap", "for a deposit"),
    ("joint_holdings", _BOTH, _BOTH.replace(", this.second", ""), "PayOut", "needs another party"),
    (
        "joint_holdings",
        "note = arg.note",
        "note = arg.note, guarantors = []",
        "Annotate",
        "drops a signatory",
    ),
    ("daily_limit", "drawn = this.drawn + arg.part", "drawn = arg.part", "Draw", "forgets what it has paid"),
]
"""The same, and some of the words for the harm."""
