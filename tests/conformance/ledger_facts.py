"""Updates, over the templates of ledger.lf. Sources: EvaluationOrderTest, ExceptionTest, RollbackTest,
AuthorizationSpec, SBuiltinInterfaceTest, UpgradeTest and NextGenContractStateMachineSpec."""

import json

from tests.conformance import facts
from tests.conformance.facts import LF2, Fails, aborts

LF1 = ("1.17",)
BOTH = LF1 + LF2
MAX = 2**63 - 1
AUTHORITY, INACTIVE, NOT_FOUND = Fails("AUTHORITY"), Fails("INACTIVE"), Fails("NOT_FOUND")
NO_PARTY, UPGRADE, FATAL = Fails("NO_PARTY"), Fails("UPGRADE"), Fails("ERROR")
THROWN = Fails("THROW")


def fact(code, outcome, versions=BOTH, **rest):
    return facts.Fact(code, outcome, versions, **rest)


def caught(code):
    return f"caught (\\_ -> {code})"


def undone(code):
    return caught(f'do {{ {code}; raise "a" }}')


def probe(*failing):
    return f"Probe {{ owner = alice, failing = {json.dumps(failing)} }}"


PLAIN, PROBE = "create (plain alice)", f"create {probe()}"
ON_CREATE = ("ensure", "signatories", "observers", "key", "maintainers")
ON_EXERCISE = ("controllers", "choice observers", "body")

CHECKS = [
    *[
        fact(caught(f"done (create {probe(*ON_CREATE[start:])})"), f"caught oops {ON_CREATE[start]}")
        for start in range(len(ON_CREATE))
    ],
    fact(caught(f"done (create {probe('false', 'signatories')})"), Fails("ENSURE")),
    *[
        fact(
            caught(f"exercise (coerceId id : ContractId Probe) Use {{ failing = {json.dumps(failing)} }}"),
            outcome,
            given=PROBE,
        )
        for failing, outcome in [
            (ON_EXERCISE, THROWN),
            (ON_EXERCISE[1:], THROWN),
            (ON_EXERCISE[2:], "caught oops body"),
            ((), "used"),
        ]
    ],
    fact(caught('done (fetch_by_key @Probe (alice, ["maintainers"]))'), THROWN),
    fact(caught('done (lookup_by_key @Probe (alice, ["maintainers"]))'), THROWN),
    fact("exercise (coerceId id : ContractId Plain) Reread {}", INACTIVE, given=PLAIN),
    fact("do { archive @Plain (coerceId id); done (archive @Plain (coerceId id)) }", INACTIVE, given=PLAIN),
    fact("do { fetch @Plain (coerceId id); done (fetch @Plain (coerceId id)) }", "done", given=PLAIN),
    fact("done (fetch @Probe (coerceId id))", NOT_FOUND, given=PLAIN),
    fact(
        "do { archive @Plain (coerceId id); done (fetch @Probe (coerceId id)) }", INACTIVE, LF2, given=PLAIN
    ),
    fact('pure (fromOptional "none" (CONTRACT_ID_TO_TEXT id))', "none", given=PLAIN),
    fact("done (create Pointer { owner = alice, target = coerceId id })", FATAL, given=PLAIN),
    fact("done (lookup_by_key @Pointer (alice, coerceId id))", FATAL, given=PLAIN),
    fact(f"let action = {PLAIN} in do {{ action; done action }}", "done", tree="create Plain; create Plain"),
    fact(f'let action = {PLAIN} in pure "unrun"', "unrun", tree=""),
]

# Summaries leave the ledger's limits out.
LIMITS = [
    # Values may nest 100 deep, and each Nest takes two levels.
    fact("done (create Deep { owner = alice, nest = nest 50 })", "done"),
    fact("done (create Deep { owner = alice, nest = nest 51 })", FATAL),
    *[
        fact(
            f"do {{ deep <- create Deep {{ owner = alice, nest = nest 1 }}; done (exercise deep {use}) }}",
            outcome,
        )
        for use, outcome in [
            ("Give { levels = 50 }", "done"),
            ("Give { levels = 52 }", FATAL),
            ("Take { nest = nest 50 }", "done"),
            ("Take { nest = nest 51 }", FATAL),
        ]
    ],
]


def act(actors, signers):
    return f"exercise (coerceId id : ContractId Plain) Act {{ actors = [{actors}], signers = [{signers}] }}"


AUTHORIZATION = [
    fact("done (create (plain bob))", AUTHORITY),
    fact(caught("done (create (plain bob))"), AUTHORITY),
    fact(caught('do { create (plain bob); raise "late" }'), AUTHORITY),
    fact("done (create Plain { signers = [], readers = [alice] })", NO_PARTY),
    fact("done (create Plain { signers = [alice, alice], readers = [bob, alice] })", "done"),
    fact('done (create Keyed { owner = alice, keepers = [], label = "" })', NO_PARTY),
    fact('done (create Keyed { owner = alice, keepers = [bob], label = "" })', Fails("MAINTAINER")),
    fact(act("", "alice"), NO_PARTY, given=PLAIN),
    fact(act("bob", "alice"), AUTHORITY, given=PLAIN),
    fact(act("alice", "bob"), AUTHORITY, given=PLAIN),
    fact(act("alice", "alice"), "done", given=PLAIN, tree="Act(create Plain)"),
    fact("done (lookup_by_key @Keyed [alice, bob])", AUTHORITY),
    fact("done (lookup_by_key @Keyed [])", NO_PARTY),
]

HANDLE_OOPS = 'catch e -> case from_any_exception @Oops e of None -> None | Some _ -> Some (pure "inner")'
ARITHMETIC = "caught ArithmeticError while evaluating"
STATUS = 'FAIL_WITH_STATUS "id" INVALID_INDEPENDENT_OF_SYSTEM_STATE "why" TEXTMAP_EMPTY'
EXCEPTIONS = [
    fact('raise "a"', THROWN),
    fact(caught('raise "a"'), "caught oops a"),
    fact(caught('pure (oops "operand")'), "caught oops operand"),
    fact('let early = pure (oops "early") in caught (\\_ -> early)', THROWN),
    fact(caught('raise (oops "payload")'), "caught oops payload"),
    fact(caught(f'try (raise "a") {HANDLE_OOPS}'), "inner"),
    fact(caught(f"try (throw Other {{}}) {HANDLE_OOPS}"), "caught other"),
    fact(caught('try (raise "a") catch _ -> oops "deciding"'), "caught oops deciding"),
    fact(caught('try (raise "a") catch _ -> Some (raise "handling")'), "caught oops handling"),
    fact('do { try (pure "") catch _ -> Some (pure ""); raise "after" }', THROWN),
    fact(caught('pure (oops "left" <> oops "right")'), "caught oops left", LF1),
    fact(caught('pure (oops "left" <> oops "right")'), "caught oops right", LF2),
    fact(caught('pure (oops "left" <> ERROR "right")'), "caught oops left", LF1),
    fact(caught('pure (oops "left" <> ERROR "right")'), aborts("right"), LF2),
    fact(caught('ERROR "fatal"'), aborts("fatal")),
    fact(caught(STATUS), Fails("STATUS", "why"), LF2),
    fact(caught("pure (CODE_POINTS_TO_TEXT [55296])"), Fails("BAD_OPERAND")),
    fact(caught('pure (SHA256_HEX "0")'), Fails("BAD_OPERAND"), LF2),
    fact(caught(f"pure (show ({MAX} + 2))"), f"{ARITHMETIC} (ADD_INT64 {MAX} 2)."),
    fact(caught("pure (show (1 % 0))"), f"{ARITHMETIC} (MOD_INT64 1 0)."),
    fact(caught("pure (show (2.5 / 0.0))"), f"{ARITHMETIC} (DIV_NUMERIC 1.0 2.5 0.0)."),
    fact(caught(f"pure (show (UNIX_DAYS_TO_DATE {MAX}))"), f"{ARITHMETIC} (UNIX_DAYS_TO_DATE {MAX})."),
    fact(
        caught(
            "let one = NUMERIC_TO_BIGNUMERIC 1.0 in "
            "pure (BIGNUMERIC_TO_TEXT (DIV_BIGNUMERIC 2 ROUNDING_FLOOR one (SUB_BIGNUMERIC one one)))"
        ),
        f"{ARITHMETIC} (DIV_BIGNUMERIC 2 3 1.0 0.0).",
        LF1,
    ),
]

UNDONE = undone("archive @Plain (coerceId id)")
QUIT = "exercise (coerceId id : ContractId Plain) Quit {}"
ESCAPED = (
    "try (do { made <- create (plain alice); throw Leak { id = made } }) "
    "catch e -> case from_any_exception @Leak e of None -> None | Some leak -> Some (done (fetch leak.id))"
)
ROLLBACK = [
    fact(undone(PLAIN), "caught oops a", tree="rollback(create Plain)"),
    fact(caught(f"done ({PLAIN})"), "done", tree="create Plain"),
    fact(f"do {{ {UNDONE}; done (archive @Plain (coerceId id)) }}", "done", given=PLAIN),
    fact(caught(QUIT), "caught oops inside", given=PLAIN),
    fact(
        f"do {{ {caught(QUIT)}; done (fetch @Plain (coerceId id)) }}",
        "done",
        given=PLAIN,
        tree="rollback(Quit()); fetch Plain",
    ),
    fact(
        f"do {{ {caught('done (archive @Plain (coerceId id))')}; done (fetch @Plain (coerceId id)) }}",
        INACTIVE,
        given=PLAIN,
    ),
    fact(ESCAPED, Fails("INACTIVE")),
    fact(undone(caught(f"done ({PLAIN})")), "caught oops a", tree="rollback(create Plain)"),
    fact(undone(PLAIN), Fails("ROLLBACK"), LF2, protocol=35),
    fact(UNDONE, Fails("ROLLBACK"), LF2, given=PLAIN, protocol=35),
    fact(f'try (do {{ {PLAIN}; raise "a" }}) catch _ -> None', Fails("ROLLBACK"), LF2, protocol=35),
    fact(undone("fetch @Plain (coerceId id)"), "caught oops a", LF2, given=PLAIN, protocol=35),
]

FIRST, SECOND = (f'create (keyed alice "{label}")' for label in ("first", "second"))
DROP = "exercise_by_key @Keyed [alice] Drop {}"
FOUND = 'do { found <- lookup_by_key @Keyed [alice]; pure (if isSome found then "found" else "none") }'


def query(limit):
    labels = "IMPLODE_TEXT (map (\\each -> each._2.label) (fromOptional [] found))"
    return f"do {{ found <- query_n_by_key @Keyed {limit} [alice]; pure ({labels}) }}"


KEYS = [
    fact(DROP, Fails("KEY_NOT_FOUND")),
    fact(caught(DROP), Fails("KEY_NOT_FOUND")),
    fact(DROP, "first", given=FIRST),
    fact(f"do {{ {DROP}; {FOUND} }}", "none", given=FIRST),
    fact(f"do {{ {DROP}; {SECOND}; {DROP} }}", "second", given=FIRST),
    fact("do { found <- fetch_by_key @Keyed [alice]; pure found._2.label }", "first", given=FIRST),
    fact(f"do {{ {undone(DROP)}; {FOUND} }}", "found", given=FIRST),
    fact(f"do {{ {undone(FIRST)}; {FOUND} }}", "none"),
    fact(f"done ({SECOND})", Fails("DUPLICATE_KEY"), LF1, given=FIRST),
    fact(caught(f"done ({SECOND})"), Fails("DUPLICATE_KEY"), LF1, given=FIRST),
    fact(f"do {{ {SECOND}; {DROP} }}", "second", LF2, given=FIRST),
    fact(f"do {{ {SECOND}; {DROP}; {DROP} }}", "first", LF2, given=FIRST),
    fact(f"do {{ {SECOND}; {query(5)} }}", "secondfirst", LF2, given=FIRST),
    fact(f"do {{ {SECOND}; {query(1)} }}", "second", LF2, given=FIRST),
    fact(query(5), "secondfirst", LF2, given=f"do {{ {FIRST}; {SECOND} }}"),
    fact(query(1), "", LF2),
    fact(query(0), FATAL, LF2),
]

AS_BASE = f"to_interface @Base {probe()}"
BAD_VIEW = f"create {probe('view')}"
INTERFACES = [
    fact("do { base <- fetch @Base (coerceId id); pure (view base).text }", "probe", given=PROBE),
    fact("done (fetch @Base (coerceId id))", NOT_FOUND, given=PLAIN),
    fact("done (fetch @Named (coerceId id))", NOT_FOUND, given=PROBE),
    fact("do { archive @Base (coerceId id); done (fetch @Probe (coerceId id)) }", INACTIVE, given=PROBE),
    fact(caught("done (fetch @Base (coerceId id))"), THROWN, LF1, given=BAD_VIEW),
    fact(caught("done (archive @Base (coerceId id))"), THROWN, LF1, given=BAD_VIEW),
    fact(caught(f"done (create (to_interface @Base {probe('view')}))"), THROWN, LF1),
    fact("done (fetch @Base (coerceId id))", "done", LF2, given=BAD_VIEW),
    fact("done (archive @Base (coerceId id))", "done", LF2, given=BAD_VIEW),
    fact(f"done (create (to_interface @Base {probe('view')}))", "done", LF2, tree="create Probe"),
    fact(caught(f"pure (view (to_interface @Base {probe('view')})).text"), "caught oops view"),
    fact('let unrun = create (oops "operand" : Base) in pure "delayed"', "delayed"),
    fact(f'pure (if isSome (from_required_interface @Base @Named ({AS_BASE})) then "yes" else "no")', "no"),
    fact(
        caught(f"pure (unsafe_from_required_interface @Base @Named (coerceId self) ({AS_BASE})).name"),
        NOT_FOUND,
    ),
    fact(f'pure (if interface_template_type_rep ({AS_BASE}) == type_rep @Probe then "yes" else "no")', "yes"),
]


def old(text=""):
    return f'create (Old:note alice "{text}")'


def new(text=""):
    return f'create (New:note alice "{text}")'


READ_OLD, READ_NEW = "Old:version (coerceId id)", "New:version (coerceId id)"
ASK = "exercise (coerceId id : ContractId Named) Ask {}"
WITH_READER = '{ New:note alice "" with reader = Some alice }'
UPGRADES = [
    fact(READ_NEW, "2", given=old()),
    fact(READ_OLD, "1", given=new()),
    fact(f"do {{ {READ_NEW}; {READ_OLD} }}", "1", given=old()),
    fact(
        'do { note <- fetch @New:Note (coerceId id); pure (if isSome note.reader then "some" else "none") }',
        "none",
        given=old(),
    ),
    fact(READ_OLD, UPGRADE, given=f"create {WITH_READER}"),
    fact(caught(READ_OLD), UPGRADE, given="create (New:cross alice)"),
    fact(caught(READ_NEW), Fails("ENSURE"), given=old("too old")),
    fact(caught(READ_OLD), Fails("ENSURE"), given=new("too new")),
    fact(READ_NEW, UPGRADE, given=old("seen in 2")),
    fact(READ_NEW, "2", given=old("seen in 1")),
    fact(READ_NEW, NOT_FOUND, given="create 'other':Note:Note { owner = alice, text = \"\" }"),
    fact(f"do {{ archive @Old:Note (coerceId id); {READ_NEW} }}", INACTIVE, given=old()),
    fact(ASK, "2", given=old(), prefer="2.0.0"),
    fact(ASK, "1", given=new(), prefer="1.0.0"),
    fact(
        "do { base <- fetch @Base (coerceId id); pure (view base).text }",
        "late",
        LF2,
        given="create (Old:late alice)",
        prefer="2.0.0",
    ),
    fact("done (fetch @Base (coerceId id))", NOT_FOUND, LF2, given="create (New:late alice)", prefer="1.0.0"),
    fact(
        'case from_interface @Base @New:Note (to_interface @Base (Old:note alice "kept")) '
        'of Some n -> pure n.text | None -> pure "none"',
        "kept",
    ),
    fact(caught(f"done (pure (from_interface @Base @Old:Note (to_interface @Base {WITH_READER})))"), UPGRADE),
    fact(
        "done (pure (unsafe_from_interface @Base @New:Note (coerceId self) "
        '(to_interface @Base (Old:note alice ""))))',
        NOT_FOUND,
        LF1,
    ),
]

TIME = [
    fact(
        "do { now <- getTime; again <- getTime; pure (show now <> show again) }", "1970-01-01T00:00:00Z" * 2
    ),
    fact(
        'do { now <- getTime; early <- ledger_time_lt now; pure (if early then "before" else "not") }',
        "not",
        LF2,
    ),
    fact(
        "do { early <- ledger_time_lt 1970-01-01T00:00:00.000001Z; "
        'pure (if early then "before" else "not") }',
        "before",
        LF2,
    ),
]

TOPICS = {
    "checks": CHECKS,
    "limits": LIMITS,
    "authorization": AUTHORIZATION,
    "exceptions": EXCEPTIONS,
    "rollback": ROLLBACK,
    "keys": KEYS,
    "interfaces": INTERFACES,
    "upgrades": UPGRADES,
    "time": TIME,
}
