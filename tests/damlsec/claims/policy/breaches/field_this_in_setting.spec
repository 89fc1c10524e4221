template M:Deed signed by admin
power on M:Deed.Give by this.owner alone changes this { this.owner = arg.heir }
