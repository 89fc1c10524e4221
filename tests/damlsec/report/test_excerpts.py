from damlsec.report.excerpts import excerpt
from damlsec.report.model import Event, Place, Shown, Step, Story, Total
from damlsec.report.overview import outcome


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
        "Of USD, Bob (receiver in the command) gains 5.0 and Alice loses 5.0.",
        "Of EUR, the total rises by 1.0.",
    ]
