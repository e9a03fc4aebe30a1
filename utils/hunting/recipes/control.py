"""Branches and loops."""

from dataclasses import replace

import numpy as np
import onnx
from onnx import helper

from hunting.draft import Draft, Recipes
from hunting.oracle import CURVED, Step, require
from hunting.recipes import layers, movement, pointwise, reductions
from hunting.values import BOOL, FLOAT32, INT64, Type, Value

STRAIGHT = pointwise.RECIPES | movement.RECIPES | reductions.RECIPES | layers.RECIPES
SETTLING = replace(CURVED, takes_nan=False, takes_empty=False)


def port(name: str, dtype: Type, shape: list[int] | None = None) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape)


def graph_of(steps: list[Step]) -> onnx.GraphProto:
    nodes = [
        helper.make_node(s.op_type, s.operand_names, [y.name for y in s.results], **s.attributes)
        for s in steps
    ]
    result = steps[-1].results[0]
    return helper.make_graph(nodes, result.name, [], [port(result.name, result.dtype)])


def branch(d: Draft) -> None:
    """Both ways are valid in all runs, so the oracle follows each as if it were taken."""
    with d.subgraph() as taken:
        for recipe in d.choices(list(STRAIGHT), list(STRAIGHT.values()), k=d.randint(1, 2)):
            recipe(d)
    first = taken[-1].results[0]
    with d.subgraph() as other:
        x = d.pick([first.dtype], [first.rank])
        second = d.op("Identity", x) if x.rank == 0 or d.flag() else d.op("Concat", x, x, axis=-1)
    condition = d.data([], BOOL, 0.15)
    ways = [first if run else second for run in condition.runs]
    result = Value(d.name("if_"), [way.runs[run] for run, way in enumerate(ways)])
    if not all(way.is_exact for way in ways):
        result.shadows = [way.shadows_in(run) for run, way in enumerate(ways)]
    inner = {y for step in taken + other for y in step.results}
    captures = [x for step in taken + other for x in step.reads if x not in inner]
    graphs = {"then_branch": graph_of(taken), "else_branch": graph_of(other)}
    d.append(Step("If", [condition], graphs, captures, [result]))


def settling_body(d: Draft, state: str, other: str) -> list[onnx.NodeProto]:
    """It shrinks errors, so those of its inner nodes, which no shadow follows, cannot pile up."""
    total, half, result = d.name("total"), d.name("half"), state + "_next"
    return [
        helper.make_node(d.choice(["Add", "Sub", "Max"]), [state, other], [total]),
        helper.make_node(d.choice(["Sigmoid", "HardSigmoid"]), [total], [half]),
        helper.make_node("Add", [half, other], [result]),
        helper.make_node(d.choice(["Neg", "Identity"]), [half], [state + "_seen"]),
    ]


def loop(d: Draft) -> None:
    x = d.pick([FLOAT32], range(5))
    other = d.data(d.broadcastable(x), FLOAT32, 0.3)
    state, turn, going = d.name("state"), d.name("turn"), d.name("going")
    nodes = settling_body(d, state, other.name)
    nodes.append(helper.make_node("Identity", [going], [going + "_next"]))
    body = helper.make_graph(
        nodes,
        state,
        [port(turn, INT64, []), port(going, BOOL, []), port(state, FLOAT32)],
        [port(going + "_next", BOOL, [])] + [port(state + n, FLOAT32) for n in ("_next", "_seen")],
    )
    turns = d.ranging([], INT64, 1, d.choice([4, 12]), 0.5)
    going_at_first = np.array(True)
    d.node("Loop", turns, going_at_first, x, count=2, body=body, captures=[other], rule=SETTLING)


def scan(d: Draft) -> None:
    x = d.pick([FLOAT32], range(1, 5))
    axis = d.randrange(x.rank)
    require(not isinstance(x.shape[axis], int) or x.shape[axis] not in range(5, 9))
    start = d.data(x.shape[:axis] + x.shape[axis + 1 :], FLOAT32, 0.3)
    state, row = d.name("state"), d.name("row")
    inputs = [port(state, FLOAT32), port(row, FLOAT32)]
    outputs = [port(state + n, FLOAT32) for n in ("_next", "_seen")]
    d.node(
        "Scan",
        start,
        x,
        count=2,
        body=helper.make_graph(settling_body(d, state, row), state, inputs, outputs),
        num_scan_inputs=1,
        scan_input_axes=[axis],
        scan_input_directions=[d.flag()],
        scan_output_axes=[d.randrange(x.rank)],
        scan_output_directions=[d.flag()],
        rule=SETTLING,
    )


RECIPES: Recipes = {branch: 3, loop: 1, scan: 1}
