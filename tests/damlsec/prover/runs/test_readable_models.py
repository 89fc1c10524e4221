"""Making a model read well keeps it a model."""

from certs.terms import app, le, symbol
from damlsec.engine.values.data import MAX_TIME, MIN_TIME
from damlsec.prover.runs.readable_models import most_readable
from damlsec.prover.smt.models import Model


def test_a_time_is_not_rounded_out_of_its_range():
    time = app(symbol("time", lo=MIN_TIME, hi=MAX_TIME))
    model = most_readable(le(MAX_TIME - 5, time), Model({(time.data, ()): MAX_TIME}))
    assert MAX_TIME - 5 <= model(time) <= MAX_TIME
