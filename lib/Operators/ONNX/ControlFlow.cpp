// If, Loop, Scan and SequenceMap.
#include "Structure.h"
#include "opweave/Operators/Bodies.h"
#include "opweave/Operators/Measures.h"
#include "opweave/Support/Limits.h"

namespace opweave::ops {
namespace {

mlir::Region &graphOf(const Node &n, unsigned position = 0) {
  if (!n.source || position >= n.source->getNumRegions())
    fail("it lacks a graph; only ONNX files can hold one");
  return n.source->getRegion(position);
}

size_t outputCountOf(mlir::Region &body) { return body.front().back().getNumOperands(); }

/// Sequences cross a branch's or a loop's border as stacks. This remembers which values they are.
class Border {
public:
  Tensors send(Tensors values) {
    for (auto [i, value] : llvm::enumerate(values))
      if (weave::SequenceOp sequence = sequenceOf(value)) {
        isOptional[i] = sequence.getOptional();
        value = asStack(value);
      } else if (isOptional.contains(i)) {
        value = unsqueeze(value, {0});
      }
    return values;
  }

  Tensors receive(Tensors values) const {
    for (auto [i, optional] : isOptional)
      values[i] = fromStack(values[i], optional);
    return values;
  }

private:
  std::map<size_t, bool> isOptional;
};

Results branch(const Node &n) {
  if (std::optional<bool> known = knownTruth(n[0]))
    return lowerBody(n.graph(), graphOf(n, *known), {});
  Border border;
  auto lowerBranch = [&](bool which) {
    return [&, which] { return border.send(lowerBody(n.graph(), graphOf(n, which), {})); };
  };
  return border.receive(choose(n[0], lowerBranch(true), lowerBranch(false)));
}

/// Null unless the number of turns is small, and known at compile time. Unrolling lets kernels fuse
/// across turns, and lets a sequence stay a list of any shapes.
std::optional<Tensors> unroll(Graph &graph, Optional limit, Optional goesOn, Tensors states,
                              const LoopBody &body) {
  Dim count = limit ? measure(*limit) : 0;
  int64_t most = llvm::any_of(states, sequenceOf) ? limits::kUnrolledTurnsWithSequences
                                                  : limits::kUnrolledTurns;
  if (!count.isConstant() || count == 0 || count.constant() > most)
    return std::nullopt;
  std::vector<Tensors> collected;
  for (int64_t i = 0; i < count.constant(); ++i) {
    if (goesOn && knownTruth(*goesOn) != true)
      return std::nullopt;
    Turn turn = body(graph.size(i), states);
    goesOn = turn.goesOn;
    states = turn.states;
    collected.resize(turn.collected.size());
    for (auto [all, entry] : llvm::zip(collected, turn.collected))
      all.push_back(entry);
  }
  for (const Tensors &all : collected)
    states.push_back(stack(all, 0));
  return states;
}

/// `loop`, for states that may be sequences. Those in `growing` are only appended to, so their new
/// elements are collected, and they are not copied in each turn.
Tensors repeat(Graph &graph, Optional limit, Optional starts, const Tensors &states,
               const LoopBody &body, const std::vector<size_t> &growing = {}) {
  std::optional<Tensors> unrolled;
  if (attempt(graph,
              [&] { return (unrolled = unroll(graph, limit, starts, states, body)).has_value(); }))
    return *unrolled;

  Tensors carried = states;
  for (size_t i : growing)
    carried[i] = listOf(graph, {});
  Border border;
  Tensors results =
      loop(graph, limit, starts, border.send(carried), [&](Tensor number, const Tensors &stacks) {
        Tensors current = border.receive(stacks);
        for (size_t i : growing)
          current[i] = carried[i];
        Turn turn = body(number, current);
        for (size_t i : growing)
          turn.collected.push_back(elementsOf(std::exchange(turn.states[i], carried[i]))->at(0));
        if (llvm::any_of(turn.collected, sequenceOf))
          fail("an output that it collects must be a tensor");
        turn.states = border.send(turn.states);
        return turn;
      });
  results = border.receive(results);
  for (size_t i : llvm::reverse(growing)) {
    Tensor earlier = asStack(states[i]), added = results.back();
    results[i] = fromStack(earlier.size(0) == 0 ? added : concat(Tensors{earlier, added}, 0));
    results.pop_back();
  }
  return results;
}

/// Whether all that happens to `sequence` is that one element is appended and it goes to `output`.
bool onlyGrows(mlir::Value sequence, mlir::Value output) {
  auto is = [](mlir::Operation *op, llvm::StringRef name, unsigned operands) {
    return op && op->getName().stripDialect() == name && op->getNumOperands() == operands &&
           op->hasOneUse();
  };
  mlir::Operation *op = output.getDefiningOp();
  while (is(op, "Identity", 1))
    op = op->getOperand(0).getDefiningOp();
  return is(op, "SequenceInsert", 2) && op->getOperand(0) == sequence && sequence.hasOneUse();
}

Tensors inputsFrom(const Node &n, size_t first, size_t end) {
  Tensors inputs;
  for (size_t i = first; i < end; ++i)
    inputs.push_back(n[i]);
  return inputs;
}

Results loopNode(const Node &n) {
  mlir::Region &body = graphOf(n);
  Tensors states = inputsFrom(n, 2, n.operands.size());
  if (body.getNumArguments() != 2 + states.size() || outputCountOf(body) < 1 + states.size())
    fail("its graph needs {} inputs and at least {} outputs", 2 + states.size(), 1 + states.size());
  std::vector<size_t> growing;
  for (size_t i = 0; i < states.size(); ++i)
    if (onlyGrows(body.getArgument(2 + i), body.front().back().getOperand(1 + i)))
      growing.push_back(i);
  auto turn = [&](Tensor number, const Tensors &current) {
    Tensors arguments{number, n.graph().constant(HostTensor::scalar(kBool, 1))};
    llvm::append_range(arguments, current);
    Tensors results = lowerBody(n.graph(), body, arguments);
    auto collected = results.begin() + 1 + std::ssize(states);
    return Turn{results[0], {results.begin() + 1, collected}, {collected, results.end()}};
  };
  return repeat(n.graph(), n.optional(0), n.optional(1), states, turn, growing);
}

/// Runs `body` on the states and on each entry of `stacks`.
Tensors scanStacks(Graph &graph, const Tensors &states, Tensors stacks,
                   const std::function<Tensors(const Tensors &)> &body) {
  if (stacks.empty())
    fail("it has no sequence to go through");
  Dim length = stacks[0].size(0);
  for (Tensor each : stacks)
    graph.requireZero(each.size(0) - length, "the inputs that it scans must be of one length");
  return repeat(graph, graph.size(length), {}, states, [&](Tensor number, Tensors arguments) {
    for (Tensor each : stacks)
      arguments.push_back(gatherAt(each, number, 0));
    Tensors results = body(arguments);
    if (results.size() < states.size())
      fail("its graph needs at least {} outputs", states.size());
    auto collected = results.begin() + std::ssize(states);
    return Turn{{}, {results.begin(), collected}, {collected, results.end()}};
  });
}

Tensors scanAxes(const Node &n, Tensors inputs, const char *directionsName) {
  int64_t scanned = n.integer("num_scan_inputs");
  if (scanned < 1 || scanned > std::ssize(inputs))
    fail("num_scan_inputs must be from 1 to {}", inputs.size());
  auto entry = [&](const char *name, size_t i) {
    Axes list = n.integers(name, Axes(i + 1));
    if (i >= list.size())
      fail("{} has too few entries", name);
    return list[i];
  };
  Tensors states(inputs.begin(), inputs.end() - scanned),
      stacks(inputs.end() - scanned, inputs.end());
  for (auto [i, x] : llvm::enumerate(stacks)) {
    x = moveAxis(x, entry("scan_input_axes", i), 0);
    x = entry(directionsName, i) ? flip(x, 0) : x;
  }
  Tensors results = scanStacks(n.graph(), states, stacks, [&](const Tensors &arguments) {
    return lowerBody(n.graph(), graphOf(n), arguments);
  });
  for (auto [i, y] : llvm::enumerate(llvm::drop_begin(results, states.size())))
    y = moveAxis(entry("scan_output_directions", i) ? flip(y, 0) : y, 0,
                 entry("scan_output_axes", i));
  return results;
}

Results scan(const Node &n) {
  if (n.version() > 8)
    return scanAxes(n, n.inputs(), "scan_input_directions");
  if (n.hasInput(0))
    fail("sequence_lens is not supported; export the model with opset 9 or later");
  return scanStacks(n.graph(), {}, inputsFrom(n, 1, n.operands.size()),
                    [&](const Tensors &item) { return scanAxes(n, item, "directions"); });
}

Results mapSequences(const Node &n) {
  Tensors inputs = n.inputs(), results;
  auto lowerOn = [&](const Tensors &elements) {
    Tensors arguments = inputs;
    for (auto element = elements.begin(); Tensor &argument : arguments)
      argument = sequenceOf(argument) ? *element++ : argument;
    return lowerBody(n.graph(), graphOf(n), arguments);
  };
  Tensors sequences(llvm::make_filter_range(inputs, sequenceOf).begin(),
                    llvm::make_filter_range(inputs, sequenceOf).end());
  if (llvm::all_of(sequences, [](Tensor each) { return sequenceOf(each).getStacked(); })) {
    llvm::transform(sequences, sequences.begin(), asStack);
    for (Tensor all : scanStacks(n.graph(), {}, sequences, lowerOn))
      results.push_back(fromStack(all));
    return results;
  }
  std::vector<Tensors> items(elementsOf(sequences[0]).value_or(Tensors()).size());
  for (Tensor sequence : sequences) {
    std::optional<Tensors> elements = elementsOf(sequence);
    if (!elements || elements->size() != items.size())
      fail("its sequences must be of one length");
    for (auto [item, element] : llvm::zip(items, *elements))
      item.push_back(element);
  }
  std::vector<Tensors> lists(outputCountOf(graphOf(n)));
  for (const Tensors &item : items)
    for (auto [list, result] : llvm::zip(lists, lowerOn(item)))
      list.push_back(result);
  for (const Tensors &list : lists)
    results.push_back(listOf(n.graph(), list));
  return results;
}

} // namespace

AdapterTable onnxControlFlow() {
  return {{"If", branch}, {"Loop", loopNode}, {"Scan", scan}, {"SequenceMap", mapSequences}};
}

const Adapter *findStructureAdapter(const Node &node) {
  static const AdapterTable kAdapters = [] {
    AdapterTable all = onnxControlFlow();
    all.merge(onnxSequences());
    all["Identity"] = [](const Node &n) { return n[0]; };
    return all;
  }();
  auto found = kAdapters.find(node.op.name);
  return node.op.dialect->name == "onnx" && found != kAdapters.end() ? &found->second : nullptr;
}

} // namespace opweave::ops
