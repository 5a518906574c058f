"""Take a program from one release's kernels to another's."""

from collections.abc import Callable
from functools import cached_property, partial

import pt2schema as s
from pt2kit.ir.arguments import value_names
from pt2kit.ir.building import NodeBuilder
from pt2kit.ir.operators import short_target
from pt2kit.ir.walking import Values, defined_names, read_names, subgraphs
from pt2kit.migrate.kernels import attention, rms_norm, views
from pt2kit.migrate.kernels.conditions import Situation
from pt2kit.migrate.kernels.differences import Difference, differences
from pt2kit.migrate.kernels.inserting import Inserter
from pt2kit.migrate.kernels.memory import Memory, operand
from pt2kit.migrate.kernels.warning import Doubts
from pt2kit.migrate.releases import Feature, Release, operator_provider
from pt2kit.migrate.report import Report

Rewrite = Callable[[Inserter], None]


def cross_kernels(
    program: s.ExportedProgram, graphs: list[s.Graph], source: Release, report: Report
) -> None:
    """Rewrites `program`, with notes, and leaves what may still differ in `report`."""
    crossing = _Crossing(program, source, report)
    if crossing.source == crossing.target:
        return
    targets = {node.target for graph in graphs for node in graph.nodes}
    if any(map(crossing.differences, targets)):
        _GraphCrossing(crossing, program.graph_module.graph, False).run()
        report.warning = crossing.doubts.message(source, report.target)


class _Crossing:
    def __init__(
        self, program: s.ExportedProgram, source: Release, report: Report
    ) -> None:
        self.program, self.report, self.doubts = program, report, Doubts()
        self.source = operator_provider(source, "torch.ops.aten")
        self.target = operator_provider(report.target, "torch.ops.aten")
        self._differences: dict[str, tuple[Difference, ...]] = {}

    @cached_property
    def builder(self) -> NodeBuilder:
        return NodeBuilder(self.program)

    def differences(self, target: str) -> tuple[Difference, ...]:
        if target not in self._differences:
            found = differences(short_target(target), self.source, self.target)
            self._differences[target] = found
        return self._differences[target]

    def note(self, change: str) -> None:
        self.report.note(f"{change}; this changes the program's digest")


class _GraphCrossing:
    """It decides for every node before it inserts any, so its indexes stay true."""

    def __init__(self, whole: _Crossing, graph: s.Graph, inputs_move: bool) -> None:
        self._whole, self._graph = whole, graph
        # The values that the target may lay out otherwise than is recorded.
        self._moved = set(value_names(graph.inputs) if inputs_move else ())

    @cached_property
    def _values(self) -> Values:
        return Values(self._graph)

    @cached_property
    def _outputs(self) -> set[str]:
        return set(self._values.outputs)

    @cached_property
    def _memory(self) -> Memory:
        return Memory(self._graph)

    @cached_property
    def _finite(self) -> attention.FiniteTensors:
        return attention.FiniteTensors(self._graph, self._memory)

    def run(self) -> bool:
        """Returns whether an output's layout may differ."""
        graph = self._graph
        rewrites = list(map(self._visit, graph.nodes, range(len(graph.nodes))))
        if any(rewrites):
            nodes = []
            for node, rewrite in zip(graph.nodes, rewrites, strict=True):
                if rewrite:
                    rewrite(around := Inserter(node, graph, self._whole.builder))
                nodes += around.nodes if rewrite else [node]
            graph.nodes = nodes
        return not self._moved.isdisjoint(value_names(graph.outputs))

    def _visit(self, node: s.Node, position: int) -> Rewrite | None:
        moves = bool(self._moved) and not self._moved.isdisjoint(read_names(node))
        if moves:
            self._guard_layout(node, position)
        if not node.target.startswith("torch.ops.aten."):
            inner = [
                _GraphCrossing(self._whole, x.graph, moves) for x in subgraphs(node)
            ]
            moves |= sum(each.run() for each in inner) > 0
        rewrite = None
        if found := self._whole.differences(node.target):
            ranges = self._whole.program.range_constraints
            situation = Situation(node, self._graph, ranges, self._moved)
            met = [x for x in found if situation.meets(x) and self._is_read(node, x)]
            moves |= any(each.aspect == "layout" for each in met)
            others = [each for each in met if each.aspect != "layout"]
            rewrite, left = self._choose(node, others)
            self._whole.doubts.add(short_target(node.target), situation.dtype, left)
        if (moves or rewrite) and not views.sets_layout(node):
            self._moved.update(defined_names(node))
        return rewrite

    def _is_read(self, node: s.Node, difference: Difference) -> bool:
        """Of several results, such as a norm's statistics, most are never used."""
        if difference.result == 0:
            return True
        names = value_names(node.outputs[difference.result : difference.result + 1])
        return any(name in self._outputs or self._values.users(name) for name in names)

    def _guard_layout(self, node: s.Node, position: int) -> None:
        name, viewed = short_target(node.target), operand(node, "self")
        if viewed not in self._moved:
            return
        if views.is_fragile_view(node, self._graph):
            # A write to a copy would not reach the original, nor the other way.
            is_written = self._memory.is_written_after(viewed, position)
            if is_written or not node.target.startswith("torch.ops."):
                self._whole.doubts.add_layout(name)
                return
            views.make_reshape(node)
            self._whole.note(
                f"rewrote {name} as {short_target(node.target)} after results that "
                f"{self._whole.target.title} may lay out differently"
            )
        elif views.reads_strides(node):
            self._whole.doubts.add_layout(name)

    def _choose(
        self, node: s.Node, met: list[Difference]
    ) -> tuple[Rewrite | None, list[Difference]]:
        """The node's rewrite, and the differences that are left after it."""
        if attention.can_rewrite(node, self._graph):
            return self._choose_for_attention(node, met)
        if rms_norm.is_in_half(node, self._graph):
            return self._choose_for_rms_norm(node, met)
        return None, met

    def _choose_for_attention(
        self, node: s.Node, met: list[Difference]
    ) -> tuple[Rewrite | None, list[Difference]]:
        left = [x for x in met if x.condition != "masked" or x.result > 0]
        if left == met:
            return None, met
        mask = operand(node, "attn_mask") or ""
        is_flags = self._graph.tensor_values[mask].dtype == s.ScalarType.BOOL
        is_finite = not is_flags and mask in self._finite
        if is_finite or attention.is_rewritten(node, self._values):
            return None, left
        zeros = Feature.ZEROS_FOR_MASKED_ROWS
        if not self._whole.source.has(zeros) or self._whole.target.has(zeros):
            return None, met
        self._whole.note(
            "zeroed attention's result for queries whose keys are all masked, as "
            f"{self._whole.source.title} does"
        )
        return partial(attention.zero_masked_rows, target=self._whole.target), left

    def _choose_for_rms_norm(
        self, node: s.Node, met: list[Difference]
    ) -> tuple[Rewrite | None, list[Difference]]:
        releases = self._whole.source, self._whole.target
        rewrite = rms_norm.choose_rewrite(node, self._graph, *releases)
        if rewrite:
            change = (
                "computed rms_norm in float32"
                if rewrite.dtype
                else "set rms_norm's eps"
            )
            self._whole.note(f"{change}, to give what {releases[0].title} does")
        return rewrite, [each for each in met if rms_norm.is_left(each, *releases)]
