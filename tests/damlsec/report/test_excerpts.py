import damlsec
from damlsec.report.excerpts import excerpt, located
from damlsec.report.model import Event, Place, Shown, Step, Stored, Story, Total
from damlsec.report.naming import Sources
from damlsec.report.upshots import outcome
from tests.support.commands import BUGGY
from tests.support.fixtures import dar_of


def at(first, last, file="M.daml"):
    return Place(file, first, 1, last, 1, tuple(f"line {n}" for n in range(first, last + 1))[:30])


def story(*places, failed_at=None, totals=()):
    tree = tuple(Event("create", "#1", "T", None, False, (), (), (), True, each, ()) for each in places)
    return Story(
        (),
        (Step((), "", None, Shown("C", ("receiver = Bob",)), tree, None, failed_at, totals, None),),
        None,
        (),
    )


def test_an_excerpt_reaches_the_lines_of_the_run_and_marks_what_it_skips():
    run = story(at(2, 2), at(40, 40), at(45, 45, "Other.daml"), at(90, 90), failed_at=at(50, 50))
    assert [(line.number, line.mark) for line in excerpt(at(1, 60), run, 2)] == [
        (1, ""),
        (2, "run"),
        (None, "gap"),
        (40, "run"),
        (None, "gap"),
        (50, "fault"),
        (None, "gap"),
    ]


def test_a_whole_excerpt_has_no_gap():
    assert [line.text for line in excerpt(at(1, 2), None)] == ["line 1", "line 2"]


def test_an_outcome_says_who_gains_and_who_loses():
    totals = [("USD", None, "0.0"), ("USD", "Alice", "-5.0"), ("USD", "Bob", "+5.0"), ("EUR", None, "+1.0")]
    assert list(outcome(story(totals=tuple(Total(*each) for each in totals)))) == [
        "Bob gains 5.0 of Alice's USD.",
        "Of EUR, the total rises by 1.0.",
    ]


def event(kind, contract, line, *fields, actors=("Bank",), children=()):
    detail, consuming = Shown("T", fields), kind != "create"
    return Event(kind, contract, "T", detail, consuming, actors, (), (), True, at(line, line), children)


def run_by_thief(*children, totals=()):
    root = event("exercise", "#0", 1, actors=("Thief",), children=children)
    stored = [
        Stored(id_, Shown("T", ()), (signer,), ()) for id_, signer in (("#0", "Thief"), ("#1", "Owner"))
    ]
    step = Step(("Thief",), "", "#0", Shown("C", ()), (root,), None, None, totals, None)
    return Story(tuple(stored), (step,), None, ())


def faults(run, **options):
    return [line.number for line in excerpt(at(1, 9), run, **options) if line.mark == "fault"]


def test_the_line_by_which_a_party_gains_is_marked_unless_the_run_is_a_witness():
    creates = event("create", "#2", 3, "owner = Thief"), event("create", "#3", 4, "owner = Owner")
    run = run_by_thief(*creates, totals=(Total("USD", None, "+1.0"), Total("USD", "Thief", "+1.0")))
    assert (faults(run), faults(run, is_faulty=False)) == ([3], [])


def test_with_no_value_at_stake_the_change_in_another_name_is_told_and_marked():
    run = run_by_thief(event("create", "#2", 3, actors=("Thief",)), event("archive", "#1", 5))
    assert list(outcome(run)) == ["Thief archives #1 T in the name of Owner, without their acting."]
    assert faults(run) == [5]


def test_of_several_changes_in_other_names_each_is_told_and_none_is_blamed():
    run = run_by_thief(event("archive", "#1", 3), event("create", "#2", 5))
    (sentence,) = outcome(run)
    assert sentence.startswith("Thief archives #1 T and creates #2 T in the name of Owner and Bank")
    assert faults(run) == []


def test_what_is_rolled_back_harms_nobody():
    undone = Event("rollback", "", "", None, False, (), (), (), True, None, (event("archive", "#1", 5),))
    assert list(outcome(run_by_thief(undone))) == faults(run_by_thief(undone)) == []


def test_an_action_with_no_location_gets_the_one_line_that_spells_it():
    world = damlsec.load(dar_of(BUGGY))
    entry = next(e for t in world.templates for e in world.entries(t) if e.choice == "Transfer")
    actions = [event(kind, "#1", 900) for kind in ("fetch", "archive", "create", "create")]
    root = located(event("exercise", "#0", 1, children=tuple(actions)), entry, Sources(world, {}))
    assert [each.location.source[0].strip() for each in root.children] == [
        "receiver <- fetch arg.receiver;",
        "archive arg.receiver;",
        *["line 900"] * 2,
    ]
