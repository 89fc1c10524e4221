-- Outside a development network this never mints.
-- splice-amulet-0.1.10: proved
-- splice-amulet-0.1.9: violated

any policy

rule mints_only_on_devnet on Splice.AmuletRules:AmuletRules.AmuletRules_Mint
  requires not this.isDevNet
  fails
