// DxDispatch models. A resource is a flat tensor that each write replaces with a new value, so all
// commands become one graph, and consecutive dispatches fuse like any other ops.
#include "DxDispatchables.h"
#include "Formats.h"
#include "opweave/Dialect/KernelForms.h"
#include "opweave/Support/Files.h"
#include "opweave/Support/Limits.h"

namespace opweave {
namespace {

using namespace dx;

struct Resource {
  std::string name;
  InitialValues initial;
  mlir::Value value;
  bool isWritten = false;
  /// Whether no dispatch has read what was last written.
  bool isResult = false;
};

/// A place in a resource.
struct Binding {
  Json source;
  Resource *resource;
  int64_t byteOffset = 0;
};

class DxDispatchReader {
public:
  DxDispatchReader(ModelBuilder &model, const Json &root, Script &script)
      : model(model), context(*model.builder.getContext()), root(root), script(script),
        enums(&context, front::findDialect(context, "dml")) {}

  void read() {
    root.allowKeys({"resources", "dispatchables", "commands"}, true);
    resolveInputShapes({}, model.options.sizes);
    limits::checkNodeCount(std::ssize(root["commands"].elements()));
    for (const auto &[name, entry] : root["resources"].members()) {
      InitialValues initial = readInitialValues(entry, enums, model.path);
      HostTensor &elements = script.defaults[name] = initial.elements;
      auto type = weave::TensorType::of(&context, {elements.size()}, elements.type());
      resources.push_back({name, initial, model.addInput(name, type)});
    }
    for (const auto &[name, entry] : root["dispatchables"].members())
      if (!isGraph(entry))
        operators.try_emplace(name, context, name, entry, enums);
    for (const Json &command : root["commands"].elements())
      command.blame([&] { readCommand(command); });
    addOutputs();
    model.pruneUnused();
  }

private:
  /// Gives the operator each input's value, or null, and takes each output's.
  using Source = llvm::function_ref<mlir::Value(ops::Graph &, const Slot &, size_t)>;
  using Sink = llvm::function_ref<void(ops::Tensor, const Slot &, size_t)>;

  Resource &findResource(const Json &name) {
    auto found = std::ranges::find(resources, name.text(), &Resource::name);
    if (found != resources.end())
      return *found;
    auto names = llvm::make_first_range(script.defaults);
    name.fail("there is no resource '{}'{}", name.text(),
              didYouMean(name.text(), {names.begin(), names.end()}));
  }

  Json findDispatchable(const Json &name) const {
    if (std::optional<Json> found = root["dispatchables"].find(name.text()))
      return *found;
    std::vector<std::pair<std::string, Json>> all = root["dispatchables"].members();
    auto names = llvm::make_first_range(all);
    name.fail("there is no dispatchable '{}'{}", name.text(),
              didYouMean(name.text(), {names.begin(), names.end()}));
  }

  void readCommand(const Json &command) {
    std::string type = llvm::StringRef(command["type"].text()).lower();
    if (type == "dispatch") {
      Json dispatchable = findDispatchable(command["dispatchable"]);
      if (isGraph(dispatchable))
        return dispatchGraph(dispatchable, command["bindings"]);
      return dispatchOperator(operators.at(command["dispatchable"].text()), command["bindings"]);
    }
    if (type != "print" && type != "writefile")
      command["type"].fail("'{}' is not dispatch, print or writeFile{}", command["type"].text(),
                           didYouMean(type, {"dispatch", "print", "writeFile"}));
    command.allowKeys({"type", "resource", "verbose", "targetPath", "dimensions"}, true);
    Resource &resource = findResource(command["resource"]);
    Report report{resource.name,          0, "", std::nullopt, resource.initial.sizeInBytes,
                  command.flag("verbose")};
    if (type == "writefile") {
      report.path = command["targetPath"].text();
      pathInside("", report.path);
      std::string lower = llvm::StringRef(report.path).lower();
      if (lower.ends_with(".png") || lower.ends_with(".jpg"))
        command["targetPath"].fail("images are not supported; write a .npy");
      if (std::optional<Json> dimensions = command.find("dimensions")) {
        report.dimensions = dimensions->counts();
        if (checkedByteCount(resource.initial.elements.type(), *report.dimensions) >
            report.sizeInBytes)
          dimensions->fail("the resource has only {} bytes", report.sizeInBytes);
      }
    }
    script.reports.push_back(report);
    reported.emplace_back(&resource, resource.value);
  }

  std::optional<Binding> findBinding(const std::optional<Json> &bindings, const std::string &key,
                                     size_t entry = 0) {
    std::optional<Json> given = bindings ? bindings->find(key) : std::nullopt;
    if (!given)
      return std::nullopt;
    std::vector<Json> entries = given->isArray() ? given->elements() : std::vector{*given};
    if (entry >= entries.size())
      given->fail("it needs a resource for each tensor of the field");
    const Json &one = entries[entry];
    if (one.isText())
      return Binding{one, &findResource(one)};
    one.allowKeys({"name", "elementOffset", "elementSizeInBytes", "elementCount"}, true);
    Resource &resource = findResource(one["name"]);
    Dim size = one.find("elementSizeInBytes") ? one["elementSizeInBytes"].count()
                                              : resource.initial.elements.type().bytes;
    return Binding{
        one, &resource,
        (size * (one.find("elementOffset") ? one["elementOffset"].count() : 0)).constant()};
  }

  static ops::Placement place(const Binding &binding, const TensorDesc &tensor) {
    if (binding.byteOffset % tensor.type.bytes != 0)
      binding.source.fail("an offset of {} bytes splits a {}", binding.byteOffset,
                          tensor.type.name);
    ops::Placement placement = tensor.placement;
    placement.offset = binding.byteOffset / tensor.type.bytes;
    if (int64_t bytes = (Dim(placement.end()) * tensor.type.bytes).constant();
        bytes > binding.resource->initial.sizeInBytes)
      binding.source.fail("the tensor needs {} bytes, and the resource '{}' has {}", bytes,
                          binding.resource->name, binding.resource->initial.sizeInBytes);
    return placement;
  }

  /// An owned tensor is a constant. It is bound with its dispatchable, before any command runs.
  mlir::Value load(ops::Graph &graph, const TensorDesc &tensor, const Json &dispatchable,
                   const Json &bindings, const std::string &key, size_t entry) {
    std::optional<Binding> early = findBinding(dispatchable.find("bindings"), key, entry);
    std::optional<Binding> late = findBinding(bindings, key, entry);
    bool isEarly = early && (tensor.isOwned || !late);
    if (!isEarly && !late)
      return nullptr;
    const Binding &binding = isEarly ? *early : *late;
    Resource &resource = *binding.resource;
    bool isConstant = isEarly || (tensor.isOwned && !resource.isWritten);
    resource.isResult &= isConstant;
    ops::Tensor buffer =
        isConstant ? graph.constant(resource.initial.elements) : ops::Tensor(graph, resource.value);
    return ops::readStrided(ops::reinterpret(buffer, tensor.type), place(binding, tensor)).value();
  }

  static void store(ops::Tensor value, const TensorDesc &tensor, const Binding &binding) {
    Resource &resource = *binding.resource;
    ops::Tensor before(value.graph(), resource.value);
    ops::Tensor after =
        ops::writeStrided(ops::reinterpret(before, tensor.type), place(binding, tensor), value);
    resource.value =
        ops::take(ops::reinterpret(after, before.element()), 0, 0, before.size(0)).value();
    resource.isWritten = resource.isResult = true;
  }

  /// `dispatched` is the operator itself, or the graph that it is a node of.
  void apply(const Operator &dispatchable, const Json &dispatched, Source source, Sink sink) {
    mlir::Location location = model.locate(dispatchable.op.name, dispatchable.name);
    if (hasFlag(dispatched, "executionFlags", "DML_EXECUTION_FLAGS",
                "ALLOW_HALF_PRECISION_COMPUTATION", enums))
      location =
          model.builder.getFusedLoc(location, model.builder.getStringAttr(weave::kAllowsHalf));
    ops::Graph graph(model.builder, location);
    std::vector<mlir::Value> operands;
    for (auto [i, slot] : llvm::enumerate(dispatchable.inputs)) {
      mlir::Value value = slot.tensor ? source(graph, slot, i) : nullptr;
      if (slot.tensor && !value)
        fail("nothing is bound to {} of '{}'", slot.field, dispatchable.name);
      operands.push_back(value ? value : model.read({""}, location)[0]);
    }
    llvm::SmallVector<mlir::Type> results;
    for (const Slot &slot : dispatchable.outputs)
      results.push_back(
          slot.tensor ? weave::TensorType::of(&context, slot.tensor->shape(), slot.tensor->type)
                      : mlir::Type(weave::UntypedType::get(&context)));
    mlir::Operation *op =
        dispatchable.op.create(model.builder, location, operands, results, dispatchable.attributes);
    for (auto [i, slot] : llvm::enumerate(dispatchable.outputs))
      if (slot.tensor)
        sink({graph, op->getResult(i)}, slot, i);
  }

  void dispatchOperator(const Operator &dispatchable, const Json &bindings) {
    std::vector<std::string> fields;
    for (const Slot &slot : llvm::concat<const Slot>(dispatchable.inputs, dispatchable.outputs))
      fields.push_back(slot.field);
    bindings.allowKeys(fields, true);
    apply(
        dispatchable, dispatchable.source,
        [&](ops::Graph &graph, const Slot &slot, size_t) {
          return load(graph, *slot.tensor, dispatchable.source, bindings, slot.field, slot.entry);
        },
        [&](ops::Tensor value, const Slot &slot, size_t) {
          if (std::optional<Binding> binding = findBinding(bindings, slot.field, slot.entry))
            store(value, *slot.tensor, *binding);
        });
  }

  void dispatchGraph(const Json &dispatchable, const Json &bindings) {
    OperatorGraph operatorGraph(dispatchable);
    auto operatorAt = [&](size_t node) -> const Operator & {
      const Json &name = operatorGraph.nodes[node];
      if (isGraph(findDispatchable(name)))
        name.fail("a graph's node must be an operator");
      return operators.at(name.text());
    };
    auto tensorAt = [&](const GraphEdge &edge, const GraphEdge::End &end, bool isInput) {
      const std::vector<Slot> &slots =
          isInput ? operatorAt(*end.node).inputs : operatorAt(*end.node).outputs;
      if (end.slot >= slots.size() || !slots[end.slot].tensor)
        edge.source.fail("node {} has no {} {}", *end.node, isInput ? "input" : "output", end.slot);
      return *slots[end.slot].tensor;
    };
    std::vector<std::string> bindPoints;
    for (const GraphEdge &edge : operatorGraph.edges) {
      if (edge.to.node)
        tensorAt(edge, edge.to, true);
      if (!edge.from.node || !edge.to.node)
        bindPoints.push_back(edge.bindPoint());
    }
    bindings.allowKeys(bindPoints, true);

    std::map<std::pair<size_t, size_t>, mlir::Value> produced;
    for (size_t node : operatorGraph.order)
      apply(
          operatorAt(node), dispatchable,
          [&](ops::Graph &graph, const Slot &slot, size_t position) -> mlir::Value {
            auto edge = std::ranges::find(operatorGraph.edges, GraphEdge::End{node, position},
                                          &GraphEdge::to);
            if (edge == operatorGraph.edges.end())
              return nullptr;
            if (!edge->from.node)
              return load(graph, *slot.tensor, dispatchable, bindings, edge->bindPoint(), 0);
            // The two ends may describe the edge's bytes differently.
            TensorDesc written = tensorAt(*edge, edge->from, false);
            ops::Tensor value(graph, produced.at({*edge->from.node, edge->from.slot}));
            ops::Tensor bytes = ops::reinterpret(
                ops::writeStrided(ops::broadcastTo(value.like(0), {written.placement.end()}),
                                  written.placement, value),
                slot.tensor->type);
            if (bytes.size(0).constant() < slot.tensor->placement.end())
              edge->source.fail("its reader needs more bytes than its writer gives");
            return ops::readStrided(bytes, slot.tensor->placement).value();
          },
          [&](ops::Tensor value, const Slot &, size_t position) {
            produced[{node, position}] = value.value();
          });

    // Only now, since a graph reads all of its inputs as they were before it ran.
    for (const GraphEdge &edge : operatorGraph.edges) {
      if (edge.to.node)
        continue;
      TensorDesc tensor = tensorAt(edge, edge.from, false);
      mlir::Value value = produced.at({*edge.from.node, edge.from.slot});
      ops::Graph graph(model.builder, value.getLoc());
      if (std::optional<Binding> binding = findBinding(bindings, edge.bindPoint()))
        store({graph, value}, tensor, *binding);
    }
  }

  void addOutputs() {
    std::vector<std::pair<Resource *, mlir::Value>> outputs;
    bool anyIsWritten = llvm::any_of(resources, [](const Resource &r) { return r.isResult; });
    for (Resource &resource : resources) {
      std::pair final(&resource, resource.value);
      if (model.options.keepsAllResources || resource.isResult || !anyIsWritten ||
          llvm::is_contained(reported, final)) {
        outputs.push_back(final);
        model.addOutput(resource.name, resource.value);
      }
    }
    for (auto [report, state] : llvm::zip(script.reports, reported)) {
      report.output = llvm::find(outputs, state) - outputs.begin();
      if (report.output < outputs.size())
        continue;
      outputs.push_back(state);
      script.snapshots.push_back(fmt::format("{}@{}", report.resource, script.snapshots.size()));
      model.addOutput(script.snapshots.back(), state.second);
    }
  }

  ModelBuilder &model;
  mlir::MLIRContext &context;
  Json root;
  Script &script;
  front::AttributeReader enums;
  std::vector<Resource> resources;
  std::map<std::string, Operator> operators;
  /// For each report, its resource and the value that this has then.
  std::vector<std::pair<Resource *, mlir::Value>> reported;
};

} // namespace

void readDxDispatch(ModelBuilder &model, const Json &root, Script &script) {
  DxDispatchReader(model, root, script).read();
}

} // namespace opweave
