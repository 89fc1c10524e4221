def operator = this.bank
template M:Permit signed by operator
