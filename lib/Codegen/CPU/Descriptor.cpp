#include "Descriptor.h"

#include "HostSteps.h"
#include "StructWriter.h"
#include "Symbols.h"
#include "opweave/Dialect/KernelForms.h"
#include "opweave/Dialect/Model.h"
#include "opweave/Runtime/Artifact.h"
#include "opweave/Transforms/Transforms.h"

namespace opweave::cpu {
namespace {

using namespace weave;

class DescriptorWriter : StructWriter {
public:
  DescriptorWriter(llvm::Module &module, const Program &program, const Weights &weights)
      : StructWriter(module), program(program), weights(weights), host(program),
        sizeFunctions(mlir::ModuleOp::create(program.graph->getLoc())) {}

  mlir::OwningOpRef<mlir::ModuleOp> write(const Target &target) && {
    auto ports = [&](const std::vector<Port> &all) {
      return table<opweave_port>(all, [&](const Port &each) { return port(each); });
    };
    Words outputSizes;
    std::vector<Words> launches, describedSegments;
    for (const Program::Segment &segment : program.segments) {
      sizes.emplace(program, segment.graph);
      for (mlir::OpOperand &output : segment.graph->getRegion(0).front().back().getOpOperands())
        outputPositions.try_emplace(storageOf(output.get()), output.getOperandNumber());
      for (size_t i = segment.firstLaunch; i < segment.endLaunch; ++i)
        launches.push_back(launch(program.launches[i].first, program.launches[i].second));
      if (&segment == &program.segments.back())
        outputSizes = shapes(outputsOf(program.graph));
      if (!host.steps.empty())
        describedSegments.push_back(describe(segment));
    }
    Program::Segment whole = program.segments[0];
    if (!host.steps.empty()) {
      whole = {program.graph};
      sizes.emplace(program, program.graph);
    }
    Words inputSizes = shapes(inputsOf(program.graph)), conditions = requirements(whole);
    Words workspace = workspaceOf(whole.graph);

    exportAs<artifact::Descriptor>(
        artifact::kDescriptorSymbol,
        text(target.name) + texts(target.features) + ports(inputsOf(program.graph)) +
            ports(outputsOf(program.graph)) + inputSizes + outputSizes + texts(program.symbols) +
            finishSizes() + conditions + table<artifact::Launch>(launches, std::identity()) +
            workspace + external(kWeightsSymbol) + number(weights.bytes) +
            (target.device ? external(artifact::kDeviceProgramSymbol) : number(0)) +
            table<artifact::Segment>(describedSegments, std::identity()) +
            table<artifact::Step>(host.steps, [&](const auto &each) { return step(each); }) +
            number(host.slotCount) + nativeCalls());
    return std::move(sizeFunctions);
  }

private:
  Words size(const Dim &dim) { return number(sizes->encode(dim)); }

  /// The count of the sizes so far, and the function that computes them.
  Words finishSizes() {
    std::string symbol = fmt::format("compute_sizes{}", sizeFunctionCount++);
    mlir::OwningOpRef<mlir::ModuleOp> function = sizes->emitFunction(symbol);
    sizeFunctions->getBody()->getOperations().splice(sizeFunctions->getBody()->end(),
                                                     function->getBody()->getOperations());
    return number(sizes->count()) + external(symbol);
  }

  Words shapes(const std::vector<Port> &ports) {
    Shape joined;
    for (const Port &each : ports)
      llvm::append_range(joined, each.type.getShape());
    return table<artifact::Size>(joined, [&](const Dim &dim) { return size(dim); });
  }

  Words requirements(const Program::Segment &segment) {
    return table<artifact::Requirement>(segment.requirements, [&](const auto &each) {
      return size(each.first) + text(each.second);
    });
  }

  Words workspaceOf(mlir::func::FuncOp graph) {
    auto bytes = graph->getAttrOfType<DimAttr>(kWorkspaceBytes);
    return size(bytes ? bytes.getValue() : 0);
  }

  Words describe(const Program::Segment &segment) {
    mlir::Operation *op = segment.graph->getParentOp();
    auto slot = [&](mlir::Value value) { return number(host.slotOf(value)); };
    Words words = requirements(segment);
    words = words + workspaceOf(segment.graph) + number(segment.firstLaunch) +
            number(segment.endLaunch) + table<int64_t>(op->getOperands(), slot);
    words = words + table<artifact::Segment::Result>(op->getResults(), [&](mlir::Value result) {
              return slot(result) + size(typeOf(result).getByteCount());
            });
    return finishSizes() + words;
  }

  Words step(const HostSteps::Step &step) {
    return number(static_cast<int64_t>(step.action)) + number(step.target) + number(step.slot) +
           number(step.position) + text(describeNodes(step.source->getLoc()));
  }

  Words nativeCalls() {
    std::vector<std::string> names = nativeOperatorsOf(program.graph);
    auto slot = [&](mlir::Value value) { return number(host.slotOf(value)); };
    return texts(names) + table<artifact::NativeCall>(host.calls, [&](NativeOp call) {
             return number(llvm::find(names, call.getCallee()) - names.begin()) +
                    number(static_cast<int64_t>(call.getEntry())) +
                    table<int64_t>(call->getOperands(), slot) +
                    table<int64_t>(call.getResults(), slot);
           });
  }

  Words port(const Port &port) {
    const Shape &shape = port.type.getShape();
    Words values = table<int64_t>(
        shape, [&](const Dim &dim) { return number(dim.isConstant() ? dim.constant() : -1); });
    Words names = table<const char *>(shape, [&](const Dim &dim) { return text(dim.str()); });
    return text(port.name) + number(port.type.getElement().code) + number(shape.size()) +
           Words{values[0], names[0]};
  }

  Words buffer(mlir::Value value) {
    value = storageOf(value);
    auto at = [&](artifact::Space space, const Dim &position) {
      return number(static_cast<int64_t>(space)) + size(position);
    };
    if (auto input = llvm::dyn_cast<mlir::BlockArgument>(value))
      return at(artifact::Space::Input, input.getArgNumber());
    if (auto constant = value.getDefiningOp<ConstantOp>())
      return at(artifact::Space::Weights, weights.offsets.lookup(constant.getValue()));
    if (std::optional<Dim> offset = workspaceOffsetOf(value))
      return at(artifact::Space::Workspace, *offset);
    return at(artifact::Space::Output, outputPositions.at(value));
  }

  Words launch(FusionOp fusion, size_t position) {
    const Kernel &kernel = program.kernels[position];
    Words words = (kernel.threads > 0 ? number(0) : external(kernel.symbol)) +
                  text(kernel.symbol + ": " + kernel.schedule) +
                  text(describeNodes(fusion.getLoc()));
    // One at a time, so that positions in the size table do not depend on the order of evaluation.
    for (const Dim &each : {kernel.taskCount, flopsOf(fusion), bytesOf(fusion)})
      words = words + size(each);
    return words + table<artifact::Buffer>(buffersOf(fusion),
                                           [&](mlir::Value each) { return buffer(each); });
  }

  const Program &program;
  const Weights &weights;
  HostSteps host;
  llvm::DenseMap<mlir::Value, int64_t> outputPositions;
  /// Those of the graph that is being described.
  std::optional<SizeTable> sizes;
  mlir::OwningOpRef<mlir::ModuleOp> sizeFunctions;
  int64_t sizeFunctionCount = 0;
};

} // namespace

mlir::OwningOpRef<mlir::ModuleOp> emitDescriptor(llvm::Module &module, const Program &program,
                                                 const Target &target, const Weights &weights) {
  return DescriptorWriter(module, program, weights).write(target);
}

void emitDeviceProgram(llvm::Module &module, const Program &program, const codegen::Device &device,
                       std::span<const codegen::Device::Code> code) {
  StructWriter writer(module);
  std::set<std::string> features;
  Words kernels =
      writer.table<artifact::DeviceKernel>(llvm::zip(program.kernels, code), [&](auto pair) {
        const auto &[kernel, compiled] = pair;
        features.insert(compiled.features.begin(), compiled.features.end());
        Words bytes = writer.text(compiled.bytes);
        llvm::cast<llvm::GlobalVariable>(bytes[0])->setAlignment(llvm::Align(sizeof(uint32_t)));
        return bytes + writer.number(compiled.bytes.size()) + writer.text(kernel.symbol) +
               writer.number(kernel.threads) + writer.number(kernel.sharedBytes);
      });
  Words launches = writer.table<int64_t>(program.launches,
                                         [&](auto each) { return writer.number(each.second); });
  writer.exportAs<artifact::DeviceProgram>(
      artifact::kDeviceProgramSymbol,
      writer.number(static_cast<uint64_t>(device.api)) + writer.text(device.architecture) +
          writer.number(device.subgroupSize) + writer.texts(features) + kernels + launches);
}

} // namespace opweave::cpu
