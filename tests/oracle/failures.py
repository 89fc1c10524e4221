"""Whether a failure of ours is the one that an official engine reports."""

import re

from damlsec.engine.core import exceptions
from damlsec.engine.core.failures import Cause
from tests.oracle.batches import concretely

ARITHMETIC = {Cause.OVERFLOW, Cause.DIVISION_BY_ZERO, Cause.BAD_OPERAND}
# For each engine, patterns of its text. The first that matches counts.
CAUSES = {
    "daml1": {
        r"User abort|^DamlEUserError": {Cause.ERROR},
        r"^DamlEArithmeticError|invalide scale": ARITHMETIC,
        r"^\w*Crash": {Cause.ERROR, Cause.BAD_OPERAND},
        r"precondition violation": {Cause.ENSURE},
        r"no signatories|no controllers|empty se. of maintainers": {Cause.NO_PARTY},
        r"not a subset of the signatories": {Cause.MAINTAINER},
        r"requires authorizers|requires one of the stakeholders": {Cause.AUTHORITY},
        r"inactive contract": {Cause.INACTIVE},
        r"couldn't find key|[Cc]ould not find key": {Cause.KEY_NOT_FOUND},
        r"could not be found|wrongly.typed|unexpected template": {Cause.NOT_FOUND},
        r"overflow|Attempt to|Could not convert|Error while": ARITHMETIC,
    },
    "daml2": {
        r"^UserError|^ContractIdInContractKey|^ValueNesting|^NonComparableValues": {Cause.ERROR},
        r"^UnhandledException ArithmeticError:": ARITHMETIC | {Cause.THROW},
        r"^UnhandledException PreconditionFailed:|^TemplatePreconditionViolated": {Cause.ENSURE},
        r"^UnhandledException": {Cause.THROW},
        r"^NoSignatories|^NoControllers|^\w+EmptyContractKeyMaintainers": {Cause.NO_PARTY},
        r"^MaintainersNotSubsetOfSignatories": {Cause.MAINTAINER},
        r"^\w+MissingAuthorization": {Cause.AUTHORITY},
        r"^ContractNotActive": {Cause.INACTIVE},
        r"^ContractKeyNotFound": {Cause.KEY_NOT_FOUND},
        r"^DuplicateContractKey": {Cause.DUPLICATE_KEY},
        r"^ContractNotFound": {Cause.NOT_FOUND, Cause.INACTIVE},
        r"^WronglyTypedContract|^ContractDoesNotImplement|^Upgrade ContractNotUpgradable": {Cause.NOT_FOUND},
        r"^Upgrade|^DisallowedInterfaceExercise": {Cause.UPGRADE},
        r"^Crash: .*invalid code point": {Cause.BAD_OPERAND},
        r"^Crash: .*during upgrading": {Cause.UPGRADE, Cause.NOT_FOUND},
    },
    "canton": {
        r"^UserError|^ContractIdInContractKey|^ValueNesting|^NonComparableValues": {Cause.ERROR},
        r"^FailureStatus UNHANDLED_EXCEPTION/\S+:ArithmeticError:": {*ARITHMETIC, Cause.THROW},
        r"^FailureStatus UNHANDLED_EXCEPTION/\S+:PreconditionFailed:": {Cause.ENSURE},
        r"^FailureStatus UNHANDLED_EXCEPTION/": {Cause.THROW, Cause.STATUS},
        r"^FailureStatus": {Cause.STATUS},
        r"^TemplatePreconditionViolated": {Cause.ENSURE},
        r"^NoSignatories|^NoControllers|^\w+EmptyContractKeyMaintainers": {Cause.NO_PARTY},
        r"^MaintainersNotSubsetOfSignatories": {Cause.MAINTAINER},
        r"^\w+MissingAuthorization": {Cause.AUTHORITY},
        r"^ContractNotActive": {Cause.INACTIVE},
        r"^ContractKeyNotFound": {Cause.KEY_NOT_FOUND},
        # We take a contract whose create was rolled back for a consumed one.
        r"^ContractNotFound": {Cause.NOT_FOUND, Cause.INACTIVE},
        r"^WronglyTypedContract|^ContractDoesNotImplement": {Cause.NOT_FOUND},
        r"^Upgrade": {Cause.UPGRADE},
        r"^EffectfulRollback": {Cause.ROLLBACK},
        r"^Crypto|^Crash: .*invalid code point": {Cause.BAD_OPERAND},
        r"^Crash: .*Invalid argument n": {Cause.ERROR},
    },
}
# Later releases, which we follow, test these sooner than 1.13.1 does, or where it does not.
# Daml 2.10 learns that a stored contract has a key only after the run, which may fail before then.
# Canton reads a contract of another package name, and runs `ensure`, before it finds the name wrong.
TESTED_SOONER = {
    "canton": {Cause.NOT_FOUND},
    "daml1": {Cause.INACTIVE, Cause.DUPLICATE_KEY},
    "daml2": {Cause.DUPLICATE_KEY},
}
# Where an engine's text holds the message that the code gave.
MESSAGES = {
    "daml1": r"DamlEUserError: (.*)",
    "daml2": r"(?:UserError|UnhandledException \S+): (.*)",
    "canton": r"(?:UserError|FailureStatus .*?): (.*)",
}


def _message(program, failure):
    if failure.thrown is None:
        return failure.detail
    return concretely(program, lambda m: exceptions.message(m, failure.thrown)).value


def is_alike(engine, program, failure, text):
    patterns = CAUSES[engine.name].items()
    causes = next((causes for pattern, causes in patterns if re.search(pattern, text)), ())
    if found := re.fullmatch(MESSAGES[engine.name], text, re.DOTALL):
        return failure.cause in causes and _message(program, failure) == found[1]
    return failure.cause in causes and (failure.thrown is not None) == (causes is ARITHMETIC)
