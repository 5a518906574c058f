"""The C++ for the edited schema of tests/additions has the new parts, and keeps them."""

import subprocess

from tests.cpp.building import compiled

PROGRAM = """
#include <iostream>
#include "pt2schema.cpp"
int main() {
    pt2schema::Node node, back;
    pt2schema::TrialPlacement placement;
    placement.stream = 3;
    node.outputs = {pt2schema::Argument::make_as_trial_placement(placement)};
    if (pt2schema::loads(pt2schema::dumps(node), back) || back != node) return 1;
    std::cout << back.outputs[0].as_trial_placement()->stream << back.trial_after.size()
              << name_of(pt2schema::ScalarType::TRIAL8);
}
"""


def check_additions(generated, folder):
    (folder / "trial.cpp").write_text(PROGRAM)
    arguments = f"-I{generated}", folder / "trial.cpp"
    program = compiled("clang++", folder / "trial", *arguments)
    assert subprocess.check_output([program]) == b"30TRIAL8"
