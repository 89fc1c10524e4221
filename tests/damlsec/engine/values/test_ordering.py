import pytest

from damlsec.engine.core.functions import Action
from damlsec.engine.core.machine import pure
from damlsec.engine.values.ordering import Incomparable, equal


@pytest.mark.parametrize("scalar", [2, "text"])
def test_an_update_that_stands_for_a_call_does_not_pass_for_another_scalar(scalar):
    update = Action(pure, (scalar,))
    for a, b in ((scalar, update), (update, scalar)):
        with pytest.raises(Incomparable):
            equal(a, b)
