"""A program written against the released names, parameters and flags still works."""

import importlib

import click
import pytest

import pt2gen.cli
import pt2kit.cli
from tests.promises import surface
from tests.promises.stored import read_json

NAMES = read_json("names.json")
MODULES = [
    pytest.param(module, marks=[pytest.mark.torch] if module == "pt2kit.torch" else [])
    for module in sorted({name.rpartition(".")[0] for name in NAMES})
]


@pytest.mark.parametrize("module", MODULES)
def test_names_and_parameters(module):
    names = [name for name in NAMES if name.rpartition(".")[0] == module]
    if module in surface.PACKAGES:
        listed = importlib.import_module(module).__all__
        assert [x for x in names if x.rpartition(".")[2] not in listed] == []
    assert [
        f"{name}: {problem}"
        for name in names
        for problem in surface.breaks(NAMES[name], surface.describe_name(name))
    ] == []


def test_fields_of_the_summary():
    assert set(read_json("summary.json")) - set(surface.summary_fields()) == set()


def test_commands_and_flags():
    now = surface.describe_commands(pt2gen.cli.main, "pt2gen")
    now |= surface.describe_commands(pt2kit.cli.cli, "pt2kit")
    released = read_json("commands.json")
    assert released.keys() - now.keys() == set()
    assert [
        f"{name}: {problem}"
        for name, command in released.items()
        for problem in surface.command_breaks(command, now[name])
    ] == []


@pytest.mark.parametrize(
    "later, expected",
    [
        (lambda x, /, b=1, e=0, *, d=0, c=2: 0, []),
        (lambda a, b=1, c=2: 0, []),
        (lambda a, /, b=1: 0, ["c is gone"]),
        (lambda a, /, e=0, b=1, *, c=2: 0, ["b has moved"]),
        (lambda a, /, *, b=1, c=2: 0, ["b has moved"]),
        (lambda a, /, b=1, *, c=3: 0, ["the default of c is no longer 2"]),
        (lambda a, /, b=1, *, c=2, d: 0, ["d is new and required"]),
    ],
)
def test_a_break_in_parameters_is_seen(later, expected):
    released = surface.describe(lambda a, /, b=1, *, c=2: 0)
    assert list(surface.breaks(released, surface.describe(later))) == expected


def test_a_break_in_a_class_is_seen():
    problems = list(surface.breaks(NAMES["pt2kit.FileError"], NAMES["pt2kit.Error"]))
    assert problems == ["is no longer a Error", "is no longer a OSError"]
    assert "label is gone" in surface.breaks(NAMES["pt2kit.Archive"], {})
    assert "FLOAT is no longer 7" in surface.breaks(NAMES["pt2schema.ScalarType"], {})


def test_a_break_in_flags_is_seen():
    def described(*parameters):
        command = click.Command("c", params=list(parameters))
        return surface.describe_commands(command, "c")["c"]

    old = described(click.Option(["-o", "--out"], type=click.Choice("ab")))
    new = described(
        click.Option(["--out"], type=click.Choice("ac")), click.Argument(["file"])
    )
    assert list(surface.command_breaks(old, new)) == [
        "--out no longer takes b",
        "-o is gone",
        "argument 1 is now required",
    ]
