"""How the time of a command grows with the templates, an interface's implementations, and the versions.

python -m benchmarks.scaling [--commands analyze certify] [--shapes templates implementations versions]
"""

import argparse
from itertools import product
from time import process_time

import damlsec
from tests.support.fixtures import dar_of

_TOKEN = """
  template Token{n} {{ issuer : Party, owner : Party, amount : Decimal }} where {{
    ensure this.amount > 0.0;
    signatories [this.issuer];
    observers [this.owner];
    choice Split{n} {{ part : Decimal }}, controllers [this.owner] to do {{
      create {{ this with amount = arg.part }};
      create {{ this with amount = this.amount - arg.part }}
    }};
    choice Merge{n} {{ other : ContractId Token{n} }}, controllers [this.owner] to do {{
      other <- fetch arg.other;
      assert (other.issuer == this.issuer && other.owner == this.owner);
      archive arg.other;
      create {{ this with amount = this.amount + other.amount }}
    }};
    {instance}
  }};
"""
_INSTANCE = """implements Holding {{
      view = Info {{ issuer = this.issuer, owner = this.owner, amount = this.amount }};
      method withOwner = \\(owner : Party) -> to_interface @Holding {{ this with owner = owner }};
    }};"""
_MARKET = """
  record @serializable Info = { issuer : Party, owner : Party, amount : Decimal };
  interface Holding where {
    viewtype Info;
    method withOwner : Party -> Holding;
    choice Give { receiver : Party } : ContractId Holding, controllers [(view this).owner]
      to create (this.withOwner arg.receiver);
  };
  template Swap { seller : Party, buyer : Party, bank : Party, goods : ContractId Holding } where {
    signatories [this.seller];
    observers [this.buyer];
    choice Settle { payment : ContractId Holding }, controllers [this.buyer] to do {
      payment <- fetch arg.payment;
      assert ((view payment).issuer == this.bank && (view payment).amount == 10.0);
      exercise arg.payment Give { receiver = this.seller };
      exercise this.goods Give { receiver = this.buyer }
    };
  };
"""


def _tokens(count, instance=""):
    return "".join(_TOKEN.format(n=n, instance=instance) for n in range(count))


def templates(count):
    """Tokens that have nothing to do with each other."""
    return [f"module Market {{ {_tokens(count)} }}"]


def implementations(count):
    """Tokens behind one interface, and a swap of any two of them."""
    return [f"module Market {{ {_MARKET} {_tokens(count, _INSTANCE.format())} }}"]


def versions(count):
    """Releases of ten tokens, newest first. Each changes a choice of every token."""
    return [
        f"metadata ('market' : '1.{n}.0') "
        + templates(10)[0].replace("this.owner);", f"this.owner && other.amount > {n}.0);")
        for n in range(count, 0, -1)
    ]


SHAPES = {"templates": (templates, 10), "implementations": (implementations, 10), "versions": (versions, 2)}
COMMANDS = {"analyze": damlsec.analyze, "certify": lambda *args: damlsec.certify(*args).report}


def measure(command, sources):
    """Processor seconds, and how the command ended."""
    paths = list(map(dar_of, sources))
    start = process_time()
    report = COMMANDS[command](damlsec.load(*paths), damlsec.Options(jobs=1, all_packages=True))
    seconds = process_time() - start
    if command == "certify":
        return seconds, report.status
    return seconds, f"{sum(row.status == 'incomplete' for row in report.choices)} incomplete"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--commands", nargs="+", choices=list(COMMANDS), default=list(COMMANDS))
    parser.add_argument("--shapes", nargs="+", choices=list(SHAPES), default=list(SHAPES))
    options = parser.parse_args()
    for command, shape in product(options.commands, options.shapes):
        measure(command, implementations(1))  # so that no figure includes Python's imports
        sources, count = SHAPES[shape]
        (few, _), (many, outcome) = (measure(command, sources(n)) for n in (count, 10 * count))
        print(f"{command}, {count} and {10 * count} {shape}: {few:.2f} s and {many:.2f} s", end=", ")
        print(f"{many / few:.1f} times; {outcome}", flush=True)


if __name__ == "__main__":
    main()
