"""Proving that a guard holds for every input that the check by shapes lets through.

The solver looks for a contradiction in the guard's failing. What that leaves open is
tried value by value, if there are few. Hash method 2 leaves out what is proved here, so
a prover that proves more, or less, needs a new method.
"""

import contextlib
import itertools
import math

import pt2schema as s
from pt2kit.errors import Error, FormatError
from pt2kit.ir.guards.encoding import Bounds, Encoding
from pt2kit.ir.guards.inputs import LARGEST_SIZE, Inputs
from pt2kit.ir.guards.solver import Solver, Unproved
from pt2kit.ir.sizes import parsed
from pt2kit.syntax import expressions as e
from pt2kit.syntax.guards import (
    Guard,
    Input,
    Literal,
    Operation,
    evaluate_guard,
    guard_inputs,
    guard_parts,
    parse_plain_guard,
    replace_inputs,
)

MAX_TRIAL_STEPS = 1_000_000  # for one guard: its length, times the values to try
MAX_PROGRAM_STEPS = 20_000_000  # past this a program is refused: no verdict may change

_SIGNS = {"Add": "+", "Mul": "*", "Max": "max", "Min": "min"}
_SIGNS |= {"FloorDiv": "//", "CleanDiv": "//", "Mod": "%", "PythonMod": "%"}
_SIGNS |= {"Pow": "**", "PowByNatural": "**"}


def unproved_guards(program: s.ExportedProgram) -> list[str]:
    """The guards that may say more than the shapes and ranges do."""
    guards: dict[str, Guard] = {}
    for code in program.guards_code:
        with contextlib.suppress(FormatError):
            guards[code] = parse_plain_guard(code)
    if not guards:
        return list(program.guards_code)
    prover = _Prover(Inputs(program))
    ties = {code: prover.tied_sizes(guard) for code, guard in guards.items()}
    prover.tied.update(*ties.values())
    proved = {code for code in guards if not ties[code] and prover.proves(guards[code])}
    return [code for code in program.guards_code if code not in proved]


class _Prover:
    """No release checks by shape that a size is `s0 + s2`: only a guard says so.

    Such a guard is never proved, but the others may rely on it. `tied` holds its size.
    """

    def __init__(self, inputs: Inputs) -> None:
        self.tied: set[Input] = set()
        self._inputs = inputs
        self._steps = 0
        # Symbols are known by the order of the inputs, never by their names.
        bounds = inputs.bounds()
        self._symbols = {name: Input((n,), "symbol") for n, name in enumerate(bounds)}
        self._bounds = {self._symbols[name]: ends for name, ends in bounds.items()}

    def tied_sizes(self, guard: Guard) -> set[Input]:
        """The sizes of several symbols that this guard equates with their expression."""
        if not isinstance(guard, Operation) or guard.operator != "==":
            return set()
        found = set()
        for read in filter(None, map(self._inputs.flat, set(guard_inputs(guard)))):
            if (term := self._declared(read)) and len(set(guard_inputs(term))) > 1:
                left, right = guard.operands
                pairs = [(left, read), (right, term)], [(left, term), (right, read)]
                sums = (tuple(Operation("+", side) for side in pair) for pair in pairs)
                if any(self.proves(Operation("==", sides)) for sides in sums):
                    found.add(read)
        return found

    def proves(self, guard: Guard) -> bool:
        if isinstance(guard, Operation) and guard.operator == "and":
            return all(map(self.proves, guard.operands))
        if self._steps > MAX_PROGRAM_STEPS:
            raise FormatError(
                f"its guards take more than {MAX_PROGRAM_STEPS:,} steps to prove"
            )
        try:
            guard = replace_inputs(guard, self._term)
        except Unproved:
            return False
        bounds = {read: self._bounds[read] for read in guard_inputs(guard)}
        return self._by_solver(guard, bounds) or self._by_trial(guard, bounds)

    def _term(self, read: Input) -> Guard:
        """What a guard reads, in variables that have bounds."""
        if read in self._bounds:
            return read
        flat, argument = self._inputs.flat(read), self._inputs.argument(read)
        if flat is None or argument is None:
            raise Unproved
        if argument.type in ("as_int", "as_float", "as_bool", "as_string"):
            if read.query:
                raise Unproved
            return Literal(argument.value)
        if not isinstance(self._inputs.declared(read), s.SymInt):
            raise Unproved
        term = None if read.query == "stride" else self._declared(flat)
        if term and (flat in self.tied or len(set(guard_inputs(term))) < 2):
            return term
        self._bounds[flat] = 0 if read.query else -LARGEST_SIZE - 2, LARGEST_SIZE + 1
        return flat

    def _declared(self, read: Input) -> Guard | None:
        size = self._inputs.declared(read)
        if not isinstance(size, s.SymInt) or read.query == "stride":
            return None
        if size.type == "as_expr":
            with contextlib.suppress(Unproved):
                return self._translated(parsed(size.as_expr.expr_str))
        return Literal(size.as_int) if size.type == "as_int" else None

    def _translated(self, expr: e.Expr) -> Guard:
        match expr:
            case e.Integer(value):
                return Literal(value)
            case e.Symbol(name) if name in self._symbols:
                return self._symbols[name]
            case e.Call(function, args) if function in _SIGNS:
                return Operation(_SIGNS[function], tuple(map(self._translated, args)))
        raise Unproved

    def _by_solver(self, guard: Guard, bounds: dict[Input, Bounds]) -> bool:
        solver = Solver({})
        try:
            encoding = Encoding(guard, bounds)
            solver = Solver(encoding.bounds)
            return solver.refutes(encoding.failure)
        except Unproved:
            return False
        finally:
            self._steps += solver.steps

    def _by_trial(self, guard: Guard, bounds: dict[Input, Bounds]) -> bool:
        length = sum(1 for _ in guard_parts(guard))
        trials = math.prod(max(0, high - low + 1) for low, high in bounds.values())
        if not 0 < trials * length <= MAX_TRIAL_STEPS:
            return False
        choices = [range(low, high + 1) for low, high in bounds.values()]
        with contextlib.suppress(Error):
            for values in itertools.product(*choices):
                self._steps += length
                sizes = dict(zip(bounds, values, strict=True))
                if not evaluate_guard(guard, sizes.__getitem__):
                    return False
            return True
        return False
