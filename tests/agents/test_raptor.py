import numpy as np
import pytest

from windward.agents.flying import score
from windward.agents.raptor import Raptor
from windward.sim.errors import InputError
from windward.sim.tasks.settings import AttitudeTask

pytest.importorskip("foundation_policy")


@pytest.mark.parametrize("vehicle", ["cq230", "airsim"])
def test_raptor_flies_to_the_target_and_turns_to_the_heading(vehicle):
    """A wrong axis, sign or rotor order would crash it or spin it."""
    task = AttitudeTask(vehicle=vehicle, wind=0, episode_s=6, scored_after_s=4)
    totals = score(task, Raptor(), seed=0, flights=8)
    assert not totals["crashes"].any()
    assert np.sqrt(totals["squared_error_m2"] / totals["scored_steps"]).max() < 0.15
    assert np.sqrt(totals["squared_heading_error_rad2"] / totals["scored_steps"]).max() < 0.15


def test_raptor_refuses_an_action_mode_that_it_does_not_speak():
    with pytest.raises(InputError, match="motors"):
        score(AttitudeTask(action="rates"), Raptor(), seed=0, flights=1)
