"""The crate for the edited schema of tests/additions has the new parts, and keeps them."""

import subprocess

from benchmarks.cargo import build_program

PROGRAM = r"""
use pt2schema::{dumps, loads, Argument, Node, ScalarType};

fn main() {
    let text = br#"{"target": "f", "inputs": [], "metadata": {}, "outputs": [
        {"as_trial_placement": {"device": {"type": "cpu"}, "stream": 3}}]}"#;
    let node: Node = loads(&dumps(&loads::<Node>(text).unwrap()).unwrap()).unwrap();
    if let Argument::AsTrialPlacement(placement) = &node.outputs[0] {
        print!("{} {:?} {:?}", placement.stream, node.trial_after, ScalarType::Trial8);
    }
}
"""


def check_additions(crate, folder):
    program = build_program(folder, "trial", PROGRAM, {"pt2schema": crate})
    assert subprocess.check_output([program]) == b"3 [] Trial8"
