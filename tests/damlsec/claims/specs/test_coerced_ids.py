"""Reading an id at a type that its contract does not have makes no claim pass."""

import pytest

from tests.support.fixtures import dar_of
from tests.support.specs import ValuePlan, certify, check, verdict, verdicts

SOURCE = """module M {
  template Decoy { admin : Party, owner : Party } where { signatories [this.admin]; };
  template Token { admin : Party, owner : Party } where { signatories [this.admin]; };
  template Desk { admin : Party } where { signatories [this.admin];
    choice @nonConsuming Burn { who : Party, token : ContractId Decoy, other : ContractId Token } : (),
      controllers [arg.who] to do { %s }; };
}"""
COERCED = "COERCE_CONTRACT_ID @Decoy @Token arg.token"
OWNED = "rule r on Desk.Burn ensures forall t in active(arg.token). t.owner in controllers"


@pytest.mark.parametrize("body", [f"archive ({COERCED})", f"t <- fetch ({COERCED}); pure ()"])
def test_a_coerced_id_breaks_a_rule_that_goes_by_its_declared_type(body):
    assert verdict(OWNED, dar_of(SOURCE % body)) == "violated"


def test_so_does_another_id_that_the_code_ties_to_the_coerced_one():
    assert (
        verdict(OWNED, dar_of(SOURCE % f"assert ({COERCED} == arg.other); archive arg.other")) == "violated"
    )


def test_naming_the_declared_type_changes_nothing():
    named = OWNED.replace("arg.token", "arg.token, Decoy")
    assert verdict(named, dar_of(SOURCE % f"archive ({COERCED})")) == "violated"


def test_an_id_that_is_used_as_declared_is_proved_of():
    body = "t <- fetch arg.token; assert (t.owner == arg.who); archive arg.other"
    assert verdict(OWNED, dar_of(SOURCE % body)) == "proved"


def test_a_caller_who_gives_one_id_twice_breaks_no_rule():
    rule = "rule r on Desk.Burn ensures forall t in active(arg.token). t.admin in signatories(t)"
    assert verdict(rule, dar_of(SOURCE % "archive arg.other")) == "proved"


def test_a_power_learns_nothing_of_a_coerced_id_by_its_declared_type():
    path = dar_of(SOURCE % f"t <- fetch ({COERCED}); assert (t.owner == arg.who); pure ()")
    policy = (
        "template M:Decoy, M:Token, M:Desk signed by admin power on Desk.Burn by arg.who when %s == arg.who"
    )
    assert certify(policy % "(arg.token as M:Decoy).owner", path, ValuePlan)[1].status == "violated"
    assert certify(policy % "(arg.token as M:Token).owner", path, ValuePlan)[1].status == "accepted"


@pytest.mark.parametrize(("used", "expected"), [(COERCED, "violated"), ("arg.token", "proved")])
def test_a_coerced_id_breaks_an_invariant_that_goes_by_its_declared_type(used, expected):
    source = SOURCE.replace("Desk { admin : Party }", "Desk { admin : Party, token : ContractId Decoy }")
    body = f"t <- fetch ({used.replace('arg.', 'this.')}); pure ()"
    invariant = "invariant r on Desk forall t in active(this.token). t.admin == this.admin"
    assert verdict(invariant, dar_of(source % body)) == expected


TIED = f"{COERCED} == arg.other"
BACK = "COERCE_CONTRACT_ID @Token @Decoy arg.other"
SPENT = "rule r on Ticket.Use ensures forall t in active(this.token). t.owner in controllers"


def with_ticket(body, more=""):
    """A ticket names a decoy, and spends a token."""
    ticket = f"""
      record Shown = {{ ready : Bool }};
      interface I where {{ viewtype Shown; }};
      template Ticket {{ who : Party, token : ContractId Decoy, copy : ContractId Token }} where {{
        signatories [this.who];
        choice Use {{}}, controllers [this.who] to archive this.copy;
        {more}
      }};"""
    return dar_of(SOURCE.replace("module M {", "module M {" + ticket) % body)


def staging(token):
    return (
        f"t <- fetch arg.other; create Ticket {{ who = arg.who, token = {token}, copy = arg.other }}; pure ()"
    )


def test_the_controllers_can_tie_two_ids():
    source = SOURCE.replace("controllers [arg.who]", f"controllers (if {TIED} then [arg.who] else [])")
    assert verdict(OWNED, dar_of(source % "archive arg.other")) == "violated"


def test_a_branch_that_cannot_fail_can_tie_two_ids():
    make = "do { create Desk { admin = this.admin }; pure () }"
    body = f"t <- fetch arg.other; if {TIED} then {make} else pure ()"
    assert verdict(f"{OWNED} or null(created(Desk))", dar_of(SOURCE % body)) == "violated"


def test_a_view_can_tie_two_ids():
    shown = f"implements I {{ view = Shown {{ ready = {TIED.replace('arg.other', 'this.copy')} }}; }};"
    rule = SPENT.replace("ensures", "requires forall e in exercised(I). e.this.ready ensures")
    assert verdict(rule, with_ticket("pure ()", shown.replace("arg.", "this."))) == "violated"


@pytest.mark.parametrize(
    "tie",
    ["this.token == this.copy", "this.token == (this.copy as Decoy)", "(this.token as Token) == this.copy"],
)
def test_an_invariant_can_tie_two_ids(tie):
    found = verdicts(certify(f"{SPENT} invariant same on Ticket {tie}", with_ticket(staging(BACK)))[1])
    assert found == {"same": "proved", "r": "violated"}


def test_an_invariant_is_not_kept_by_storing_a_coerced_id():
    invariant = "invariant r on Ticket forall t in active(this.token). t.owner == this.who"
    assert verdict(invariant, with_ticket(staging(BACK))) == "violated"
    checked = "d <- fetch arg.token; assert (d.owner == arg.who); "
    assert verdict(invariant, with_ticket(checked + staging("arg.token"))) == "proved"


def test_an_id_may_be_tied_to_a_template_that_is_not_at_hand():
    source = SOURCE.replace("other : ContractId Token", "other : ContractId I").replace(
        "template Decoy { admin : Party, owner : Party } where {",
        """record Shown = { owner : Party }; interface I where { viewtype Shown; };
        template Decoy { admin : Party, owner : Party } where {
          implements I { view = Shown { owner = this.owner }; };""",
    )
    body = """assert (COERCE_CONTRACT_ID @Decoy @I arg.token == arg.other); it <- fetch arg.other;
      assert (case from_interface @I @Decoy it of None -> True | Some d -> d.owner == arg.who)"""
    made, _ = certify(OWNED, dar_of(source % body))
    assert verdicts(check(made, OWNED, dar_of(source % body)))["r"] == "conditional"


def test_a_rule_that_names_the_template_is_broken_by_a_version_that_retypes_the_id():
    named = OWNED.replace("arg.token", "arg.token, Token")
    assert verdict(named, dar_of(SOURCE % "archive arg.token")) == "violated"


@pytest.mark.parametrize(
    "tie",
    ["arg.token == arg.other", "(arg.token as Token) == arg.other", "arg.token == (arg.other as Decoy)"],
)
def test_a_rule_can_tie_two_ids_that_a_later_version_declares_differently(tie):
    rule = OWNED.replace("ensures", f"requires {tie} ensures")
    assert verdict(rule, dar_of(SOURCE % "archive arg.other")) == "violated"


def widened(type_, used="Decoy"):
    source = with_definitions("").replace("token : ContractId Decoy", f"token : ContractId {type_}")
    id_ = f"(COERCE_CONTRACT_ID @{type_} @{used} arg.token)"
    return dar_of(source % f"t <- fetch {id_}; assert (t.owner == arg.who); archive {id_}")


@pytest.mark.parametrize("type_", ["Unit", "I"])
@pytest.mark.parametrize("read", ["arg.token as Token", "arg.token, Token"])
@pytest.mark.parametrize(("used", "expected"), [("Decoy", "violated"), ("Token", "proved")])
def test_a_version_that_widens_the_id_is_held_to_the_template(type_, read, used, expected):
    assert verdict(OWNED.replace("arg.token", read), widened(type_, used)) == expected


@pytest.mark.parametrize("type_", ["Unit", "I"])
def test_so_is_an_invariant(type_):
    source = with_definitions("").replace("Desk { admin", f"Desk {{ token : ContractId {type_}, admin")
    body = f"fetch (COERCE_CONTRACT_ID @{type_} @Decoy this.token); pure ()"
    invariant = "invariant r on Desk forall t in active(this.token, Token). t.admin == this.admin"
    results = certify(invariant, dar_of(source % body))[1].results
    assert [each.verdict for each in results if each.entry.choice == "Burn"] == ["violated"]


def test_a_rule_that_narrows_the_id_itself_is_another_rule():
    narrowing = OWNED.replace("arg.token", "arg.token as I, Token").replace("rule r", "rule n")
    both = f"{narrowing} {OWNED.replace('arg.token', 'arg.token as Token')}"
    assert verdicts(certify(both, widened("I"))[1]) == {"n": "proved", "r": "violated"}


def with_definitions(more):
    shown = "record Shown = { ready : Bool }; interface I where { viewtype Shown; };"
    return SOURCE.replace("module M {", f"module M {{ {shown} {more}")


def with_pair(view):
    return with_definitions(f"""template Pair {{ who : Party, a : ContractId Decoy, b : ContractId %s }}
      where {{ signatories [this.who]; implements I {{ view = {view}; }}; }};""")


def test_a_view_that_only_the_ledger_computes_can_tie_two_ids():
    same = "COERCE_CONTRACT_ID @Decoy @Token this.a == this.b"
    source = with_pair(f'if {same} then Shown {{ ready = True }} else error "no"')
    body = "create (to_interface @I @Pair (Pair { who = arg.who, a = arg.token, b = arg.other }))"
    assert verdict(OWNED, dar_of(source % ("Token", f"{body}; archive arg.other"), "1.15")) == "violated"


def test_a_view_can_compare_ids_that_the_run_has_coerced():
    body = f"create Pair {{ who = arg.who, a = arg.token, b = {BACK} }}; archive arg.other"
    rule = OWNED.replace("ensures", "requires forall c in created(I). c.ready ensures")
    source = with_pair("Shown { ready = this.a == this.b }")
    assert verdict(rule, dar_of(source % ("Decoy", body))) == "violated"


def test_the_keys_of_a_map_can_tie_two_ids():
    source = SOURCE.replace("} : (),", "} : GenMap (ContractId Token) Int,")
    body = f"archive arg.other; pure (Map:insert ({COERCED}) 1 (Map:insert arg.other 1 Map:empty))"
    assert verdict(f"{OWNED} or count(result) == 2", dar_of(source % body)) == "violated"


def test_an_id_is_not_lost_from_sight_in_a_new_contract():
    source = with_definitions(r"""template Box { p : Party, id : ContractId Token } where {
      signatories [this.p]; key @Party this.p (\k -> [k]); };""")
    body = rf"""create Box {{ p = arg.who, id = {COERCED} }}; forA_ arg.xs (\x -> create this);
      box <- fetch_by_key @Box arg.who; archive box._2.id"""
    path = dar_of(source.replace("who : Party,", "who : Party, xs : [Int],") % body, "2.3")
    assert verdict(OWNED.replace(". t.owner", ". t in consumed(Decoy) implies t.owner"), path) == "violated"


@pytest.mark.parametrize(("token", "expected"), [(BACK, "violated"), ("this.token", "proved")])
def test_an_invariant_is_held_to_the_ids_that_it_reads_of_other_contracts(token, expected):
    copy = f"""choice @nonConsuming Copy {{ other : ContractId Token }}, controllers [this.who] to do {{
      fetch arg.other; create {{ this with token = {token} }}; pure () }};"""
    invariant = """invariant r on Desk forall id in [k.token for k in all(Ticket) if k.who == this.admin].
      forall t in active(id). t.owner == this.admin"""
    assert verdict(invariant, with_ticket("pure ()", copy)) == expected


SLIPS = """module M {
  template Decoy { owner : Party } where { signatories [this.owner]; };
  template Token { owner : Party } where { signatories [this.owner]; };
  template Desk { admin : Party } where { signatories [this.admin]; };
  record Chain = { id : ContractId Token, next : Optional Chain };
  template Slip { who : Party, held : %s } where { signatories [this.who];
    choice @nonConsuming Copy { other : ContractId Decoy }, controllers [this.who] to do {
      fetch arg.other; create { this with held = %s }; pure () }; };
}"""
OF_SLIPS = "invariant r on Desk forall k in all(Slip). k.who == this.admin implies %s. t.owner == this.admin"


@pytest.mark.parametrize(
    "binders", ["t in active(k.held as Token)", "id in [k.held as Token], t in active(id)"]
)
def test_a_cast_holds_an_invariant_to_a_retyped_id_of_another_contract(binders):
    path = dar_of(SLIPS % ("ContractId Decoy", "arg.other"))
    results = certify(OF_SLIPS % f"forall {binders}", path)[1].results
    assert [each.verdict for each in results if each.entry.choice == "Copy"] == ["violated"]


def test_an_id_is_not_lost_from_sight_deep_in_a_recursive_type():
    link = "Chain { id = COERCE_CONTRACT_ID @Decoy @Token arg.other, next = None }"
    path = dar_of(SLIPS % ("Chain", f"Chain {{ id = this.held.id, next = Some ({link}) }}"))
    assert verdict(OF_SLIPS % "forall n in k.held.next, t in active(n.id)", path) == "unknown"


BOXES = """module M {
  template Token { owner : Party } where { signatories [this.owner]; };
  template Decoy { owner : Party } where { signatories [this.owner]; };
  template Box { owner : Party, token : ContractId %s } where { signatories [this.owner];
    choice @nonConsuming Look {}, controllers [this.owner] to do { fetch this.token; pure () }; };
  template Shelf { owner : Party, box : ContractId Box } where { signatories [this.owner];
    choice @nonConsuming Open {}, controllers [this.owner] to do { fetch this.box; pure () }; };
  template Desk { admin : Party } where { signatories [this.admin]; };
}"""


@pytest.mark.parametrize(("held", "expected"), [("Token", "proved"), ("Decoy", "violated")])
@pytest.mark.parametrize(
    "binders",
    [
        "b in active(s.box as Box), t in active(b.token as Token)",
        "id in [b.token as Token for box in [s.box as Box], b in active(box)], t in active(id)",
    ],
)
def test_an_id_is_not_taken_for_the_one_that_leads_to_it(binders, held, expected):
    invariant = f"invariant r on Desk forall s in all(Shelf), {binders}. t.owner in signatories(t)"
    found = {each.entry.choice: each.verdict for each in certify(invariant, dar_of(BOXES % held))[1].results}
    assert found["Look"] == expected
    assert held == "Decoy" or "violated" not in found.values()


def test_an_id_is_not_lost_from_sight_in_a_record_that_the_spec_changes():
    source = SLIPS.replace("held : %s", "held : ContractId Token, spare : %s").replace("held =", "spare =")
    source = source.replace("fetch arg.other;", "fetch arg.other; fetch this.held;")
    path = dar_of(source % ("ContractId Decoy", "arg.other"))
    results = certify(OF_SLIPS % "forall t in active((k with held = k.spare).held, Token)", path)[1].results
    assert [each.verdict for each in results if each.entry.choice == "Copy"] == ["violated"]


LEVELS = " ".join(
    f"record R{n} = {{ a : Optional R{n + 1}, b : Optional R{n + 1}, c : Optional R{n + 1} }};"
    for n in range(7)
)
PADDED = f"{LEVELS} record R7 = {{}}; record Box = {{ id : ContractId Token, n : Int, pad : Optional R0 }};"
IF_CONSUMED = "(forall t in active(arg.token). t in consumed(Decoy) implies t.owner in controllers)"


def with_box(body, result="()"):
    source = with_definitions(PADDED).replace("} : (),", f", box : Box, flag : Bool }} : {result},")
    return source % body


def test_a_comparison_of_lazy_values_can_tie_two_ids():
    one, other = (
        f"(if arg.flag then arg.box else {{ arg.box with id = {e} }})" for e in (COERCED, "arg.other")
    )
    path = dar_of(with_box(f"assert ({one} == {other}); assert (not arg.flag); archive arg.other"))
    assert verdict(f"rule r on Desk.Burn ensures {IF_CONSUMED}", path) == "violated"


def test_the_condition_that_picks_a_lazy_value_can_tie_two_ids():
    body = f"archive arg.other; pure (if {TIED} then arg.box else {{ arg.box with n = 0 }})"
    rule = "rule r on Desk.Burn requires result.n == 1 ensures forall t in active(arg.token). False"
    assert verdict(rule, dar_of(with_box(body, "Box"))) == "violated"


SKIPPED = """module GHC.Show {
  val same (a : ContractId M:Token) (b : ContractId M:Token) (xs : [Int]) : Bool = a == b; }"""


def test_a_function_that_is_skipped_can_tie_two_ids():
    body = f"assert (GHC.Show:same ({COERCED}) arg.other arg.xs); archive arg.other"
    path = dar_of(SOURCE.replace("who : Party,", "who : Party, xs : [Int],") % body + SKIPPED)
    assert verdict(f"rule r on Desk.Burn ensures {IF_CONSUMED}", path) == "violated"


def test_so_can_one_in_the_ensure_of_a_stored_contract():
    ticket = """template Ticket { who : Party, token : ContractId Decoy, copy : ContractId Token, xs : [Int] }
      where { signatories [this.who];
        ensure GHC.Show:same (COERCE_CONTRACT_ID @Decoy @Token this.token) this.copy this.xs;
        choice Use {}, controllers [this.who] to archive this.copy; };"""
    path = dar_of(with_definitions(ticket) % "pure ()" + SKIPPED)
    assert verdict(f"rule r on Ticket.Use ensures {IF_CONSUMED.replace('arg.', 'this.')}", path) == "violated"


def test_an_id_beside_a_lazy_value_is_not_tied_by_that_alone():
    path = dar_of(with_box(f"archive arg.other; pure {{ arg.box with id = {COERCED} }}", "Box"))
    assert verdict(f"rule r on Desk.Burn ensures {IF_CONSUMED}", path) == "proved"


REPEAT = """val rep (a : ContractId Token) (n : Int) : [ContractId Token] =
  if n <= 0 then [] else a :: rep a (n - 1) ++ rep a (n - 2);"""
FOLDED = "(foldl (\\b x -> if x > 0 then b else arg.box) { arg.box with %s } arg.xs)"


@pytest.mark.parametrize(
    "test",
    [
        FOLDED % f"id = {COERCED}" + ".id == arg.other",
        FOLDED % f"n = if {TIED} then 1 else 0" + ".n == 1",
        f"elem arg.other (foldl (\\ids x -> ({COERCED}) :: reverse ids) [] arg.xs)",
        f"elem True (foldl (\\flags x -> ({TIED}) :: reverse flags) [] arg.xs)",
        f"elem arg.other (rep ({COERCED}) arg.box.n)",
    ],
)
def test_a_value_that_a_loop_or_a_recursion_loses_can_tie_two_ids(test):
    source = with_definitions(PADDED + REPEAT).replace("} : (),", ", box : Box, xs : [Int] } : (),")
    path = dar_of(source % f"assert ({test}); archive arg.other")
    assert verdict(f"rule r on Desk.Burn ensures {IF_CONSUMED}", path) == "violated"
