"""How the time of `analyze` grows with the number of templates, and of implementations of an interface.

python -m benchmarks.scaling [--sizes 10 100] [--shapes templates implementations]
"""

import argparse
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


def templates(count):
    """Tokens that have nothing to do with each other."""
    return "".join(_TOKEN.format(n=n, instance="") for n in range(count))


def implementations(count):
    """Tokens behind one interface, and a swap of any two of them."""
    return _MARKET + "".join(_TOKEN.format(n=n, instance=_INSTANCE.format()) for n in range(count))


SHAPES = {"templates": templates, "implementations": implementations}


def measure(shape, count):
    """Processor seconds, and the choices that were left incomplete."""
    path = dar_of(f"module Market {{ {SHAPES[shape](count)} }}")
    start = process_time()
    report = damlsec.analyze(damlsec.load(path), damlsec.Options(jobs=1))
    return process_time() - start, sum(row.status == "incomplete" for row in report.choices)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10, 100])
    parser.add_argument("--shapes", nargs="+", choices=list(SHAPES), default=list(SHAPES))
    options = parser.parse_args()
    measure("implementations", 1)  # so that no figure includes Python's imports
    for shape in options.shapes:
        first = None
        for count in options.sizes:
            seconds, incomplete = measure(shape, count)
            first = first or seconds
            print(
                f"{count} {shape}: {seconds:.2f} s, {seconds / first:.1f} times; {incomplete} incomplete",
                flush=True,
            )


if __name__ == "__main__":
    main()
