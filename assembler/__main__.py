"""`python -m assembler in.lf -o out.dar [--lf 1.13]`"""

from pathlib import Path
from typing import BinaryIO

import click

from assembler import VERSIONS, AssemblyError, assemble


@click.command()
@click.argument("source", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("-o", "--output", type=click.File("wb", atomic=True), required=True, help="The DAR to write.")
@click.option("--lf", type=click.Choice(list(VERSIONS)), default="2.1", show_default=True)
def main(source: Path, output: BinaryIO, lf: str) -> None:
    """Assemble the Daml-LF text in SOURCE into a DAR."""
    try:
        dar = assemble(source.read_text("utf-8-sig"), lf, source.stem)
    except (AssemblyError, UnicodeDecodeError) as error:
        raise click.ClickException(f"{source}: {error}") from None
    output.write(dar)


if __name__ == "__main__":
    main()
