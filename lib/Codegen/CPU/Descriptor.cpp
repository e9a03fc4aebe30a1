#include "Descriptor.h"

#include "StructWriter.h"
#include "opweave/Dialect/KernelForms.h"
#include "opweave/Dialect/Model.h"
#include "opweave/Runtime/Artifact.h"
#include "opweave/Transforms/Transforms.h"

namespace opweave::cpu {
namespace {

using namespace weave;

constexpr const char *kWeightsSymbol = "weights";

class DescriptorWriter : StructWriter {
public:
  DescriptorWriter(llvm::Module &module, const Program &program, SizeTable &sizes,
                   const Weights &weights)
      : StructWriter(module), program(program), graph(program.graph), sizes(sizes),
        weights(weights) {}

  void write(const Target &target) {
    auto ports = [&](const std::vector<Port> &all) {
      return table<opweave_port>(all, [&](const Port &each) { return port(each); });
    };
    auto shapes = [&](const std::vector<Port> &all) {
      Shape joined;
      for (const Port &each : all)
        llvm::append_range(joined, each.type.getShape());
      return table<artifact::Size>(joined, [&](const Dim &dim) { return size(dim); });
    };
    Words inputSizes = shapes(inputsOf(graph)), outputSizes = shapes(outputsOf(graph));
    Words requirements = table<artifact::Requirement>(program.requirements, [&](const auto &each) {
      return size(each.first) + text(each.second);
    });
    Words launches = table<artifact::Launch>(
        program.launches, [&](auto each) { return launch(each.first, each.second); });
    Words workspace = size(graph->getAttrOfType<DimAttr>(kWorkspaceBytes).getValue());

    Words descriptor = text(target.name) + texts(target.features) + ports(inputsOf(graph)) +
                       ports(outputsOf(graph)) + inputSizes + outputSizes + texts(program.symbols) +
                       number(sizes.count()) + external(kComputeSizesSymbol) + requirements +
                       launches + workspace + external(kWeightsSymbol) + number(weights.bytes);
    exportAs<artifact::Descriptor>(artifact::kDescriptorSymbol, descriptor);
  }

private:
  Words size(const Dim &dim) { return number(sizes.encode(dim)); }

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
    auto outputs = llvm::map_to_vector(graph.front().getTerminator()->getOperands(), storageOf);
    return at(artifact::Space::Output, llvm::find(outputs, value) - outputs.begin());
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
  mlir::func::FuncOp graph;
  SizeTable &sizes;
  const Weights &weights;
};

/// Octal escapes keep any character of a path from being read as assembly.
std::string escaped(const std::string &text) {
  std::string result;
  for (unsigned char c : text)
    result += fmt::format("\\{:03o}", c);
  return result;
}

} // namespace

void emitDescriptor(llvm::Module &module, const Program &program, const Target &target,
                    SizeTable &sizes, const Weights &weights, const std::string &weightsPath) {
  DescriptorWriter(module, program, sizes, weights).write(target);
  module.setModuleInlineAsm(
      fmt::format(R"(
.section .note.opweave,"a",%note
.balign 4
.long {0}, 4, 1
.asciz "{1}"
.balign 4
.long {2}
.section .opweave.weights,"a",%progbits
.balign {3}
{4}:
.incbin "{5}"
.text
)",
                  std::strlen(artifact::kNoteName) + 1, artifact::kNoteName,
                  target.device ? artifact::kDeviceFormatVersion : artifact::kFormatVersion,
                  kBufferAlignment, kWeightsSymbol, escaped(weightsPath)));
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
