"""Deferred dataclasses behave as real ones do, before and after they are compiled."""

import copy
import dataclasses
import inspect

import pytest

from pt2kit import records

CALLS = [
    ((1,), {}),
    ((1, 2), {"late": 3}),
    ((), {"first": 1, "self": [4]}),
    ((), {}),
    ((1, 2, [], 4), {}),
    ((1,), {"first": 2}),
    ((1,), {"derived": 2}),
    ((1,), {"other": 2}),
]


def declared(module, **options):
    @module.dataclass(**options)
    class Sample:
        first: int
        second: int = 2
        self: list = module.field(default_factory=list, compare=False)
        late: int = module.field(default=0, kw_only=True, repr=False)
        derived: int = module.field(init=False)

        def __post_init__(this):
            object.__setattr__(this, "derived", this.first + 1)

    return Sample


def outcome(action):
    try:
        return repr(action())
    except (TypeError, AttributeError) as error:
        return type(error).__name__


def behaviour(module, options, args, kwargs):
    cls = declared(module, **options)

    def make():
        return cls(*args, **kwargs)

    actions = [
        make,
        lambda: cls.__match_args__,
        lambda: make() == make() != cls(first=9),
        lambda: len({make(), make()}),
        lambda: setattr(make(), "first", 5),
        lambda: module.replace(make(), second=7),
        lambda: copy.deepcopy(make()),
        lambda: {repr(make()) for _ in range(150)},
        lambda: module.asdict(make()),
        lambda: str(inspect.signature(cls)),
    ]
    return list(map(outcome, actions))


@pytest.mark.parametrize("args, kwargs", CALLS)
@pytest.mark.parametrize(
    "options",
    [{}, {"frozen": True}, {"frozen": True, "slots": True}, {"kw_only": True}],
    ids=str,
)
def test_like_a_dataclass(options, args, kwargs):
    expected = behaviour(dataclasses, options, args, kwargs)
    assert behaviour(records, options, args, kwargs) == expected


def test_the_signature_of_an_unused_class_as_newer_pythons_read_it():
    def signature(cls):
        return inspect.signature(vars(cls)["__init__"].__get__(cls, type))

    assert str(signature(declared(records))) == str(signature(declared(dataclasses)))
