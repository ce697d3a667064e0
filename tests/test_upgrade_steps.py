"""Each of the changelog's steps gives back what 0.1.0 gave."""

import json
from pathlib import Path

import pytest
from upgrade_steps import PROGRAMS

OLD = json.loads((Path(__file__).parent / "release_7dc7d1f/old_defaults.json").read_text("utf-8"))


@pytest.mark.filterwarnings("ignore::sapwood.DataWarning", "ignore:::shap")
@pytest.mark.parametrize("name", OLD)
def test_the_step_is_needed_and_enough(name):
    assert PROGRAMS[name](takes_step=True) == OLD[name]
    assert PROGRAMS[name](takes_step=False) != OLD[name]
