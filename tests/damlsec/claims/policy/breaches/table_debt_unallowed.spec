asset M:Book.bal.value issued by issuer owned by bal.key
template M:Book signed by issuer
power on M:Book.Set by this.issuer
  changes this { bal = insert(arg.who, arg.n, this.bal) }
