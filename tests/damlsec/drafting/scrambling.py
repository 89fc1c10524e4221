"""A fixture with names that mean nothing."""

import re


def scrambled(source):
    """Every template, choice and field gets a new name. A view's fields would lose their meaning."""
    source = re.sub(r"--.*", "", source)
    if "viewtype" in source:
        return source
    declared = re.findall(r"(?:template|choice(?: @nonConsuming)?) (\w+)|[{,]\s*(\w+) : ", source)
    names = sorted({upper or lower for upper, lower in declared}, key=lambda name: name[::-1])
    new = {name: f"{'Q' if name[0].isupper() else 'q'}{number}" for number, name in enumerate(names)}
    return re.sub(r"(?<![\w:])\w+", lambda found: new.get(found[0], found[0]), source)
