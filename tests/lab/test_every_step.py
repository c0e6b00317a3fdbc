"""Each step of the workflows fails in turn and runs twice, through the real playbooks on simulated nodes."""

import pytest

from support import every_step

# Images touch no node, and the others run the steps of a create and a delete.
LEFT_OUT = ("build_image", "import_image", "burn_in", "retest", "swap_part")


@pytest.mark.parametrize(
    "kind", [kind for kind in every_step.CASES | every_step.CASES_ON_VOLUMES if kind not in LEFT_OUT]
)
def test_each_step_can_fail_or_run_twice(tmp_path, certificates, kind):
    every_step.through_the_playbooks(tmp_path, certificates, kind)
