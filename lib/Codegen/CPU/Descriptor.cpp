// Writes the structs of Runtime/Artifact.h as LLVM constants, word by word.
#include "Descriptor.h"

#include "opweave/Dialect/Model.h"
#include "opweave/Runtime/Artifact.h"
#include "opweave/Support/Error.h"
#include "opweave/Transforms/Transforms.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"

namespace opweave::cpu {
namespace {

using namespace weave;
using Words = std::vector<llvm::Constant *>;

constexpr const char *kWeightsSymbol = "weights";

Words operator+(Words lhs, const Words &rhs) {
  llvm::append_range(lhs, rhs);
  return lhs;
}

class DescriptorWriter {
public:
  DescriptorWriter(llvm::Module &module, const Program &program, SizeTable &sizes,
                   const Weights &weights)
      : module(module), program(program), graph(program.graph), sizes(sizes), weights(weights) {}

  void write(const Target &target) {
    auto texts = [&](const std::vector<std::string> &all) {
      return table<const char *>(all, [&](const std::string &each) { return text(each); });
    };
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
    Words requirements = table<artifact::Requirement>(graph.getOps<RequireOp>(), [&](RequireOp op) {
      return size(op.getCondition()) +
             text(describeNodes(op.getLoc()) + ": " + op.getMessage().str());
    });
    Words launches = table<artifact::Launch>(
        program.launches, [&](auto each) { return launch(each.first, each.second); });
    Words workspace = size(graph->getAttrOfType<DimAttr>(kWorkspaceBytes).getValue());

    Words descriptor = text(target.name) + texts(target.features) + ports(inputsOf(graph)) +
                       ports(outputsOf(graph)) + inputSizes + outputSizes + texts(program.symbols) +
                       number(sizes.count()) + external(kComputeSizesSymbol) + requirements +
                       launches + workspace + external(kWeightsSymbol) + number(weights.bytes);
    llvm::GlobalVariable *global = define(checked<artifact::Descriptor>(descriptor));
    global->setName(artifact::kDescriptorSymbol);
    global->setLinkage(llvm::GlobalValue::ExternalLinkage);
  }

private:
  template <typename Struct>
  static Words checked(Words words) {
    if (words.size() * sizeof(int64_t) != sizeof(Struct))
      fail("internal error: the artifact's descriptor does not match the runtime's");
    return words;
  }

  llvm::GlobalVariable *define(llvm::Constant *value) {
    return new llvm::GlobalVariable(module, value->getType(), /*isConstant=*/true,
                                    llvm::GlobalValue::PrivateLinkage, value);
  }
  llvm::GlobalVariable *define(const Words &words) {
    return define(llvm::ConstantStruct::getAnon(module.getContext(), words));
  }

  Words number(uint64_t value) {
    return {llvm::ConstantInt::get(llvm::Type::getInt64Ty(module.getContext()), value)};
  }
  Words size(const Dim &dim) { return number(sizes.encode(dim)); }
  Words text(const std::string &value) {
    return {define(llvm::ConstantDataArray::getString(module.getContext(), value))};
  }
  Words external(const std::string &symbol) {
    return {module.getOrInsertGlobal(symbol, llvm::Type::getInt8Ty(module.getContext()))};
  }

  template <typename Entry, typename Range, typename Describe>
  Words table(Range &&range, Describe &&describe) {
    Words words;
    size_t count = 0;
    for (auto &&each : range) {
      llvm::append_range(words, checked<Entry>(describe(each)));
      ++count;
    }
    return Words{define(words)} + number(count);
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
    if (std::optional<Shape> offsets = value.getDefiningOp<FusionOp>().getOffsets())
      if (Dim offset = offsets->at(llvm::cast<mlir::OpResult>(value).getResultNumber());
          offset != -1)
        return at(artifact::Space::Workspace, offset);
    auto outputs = llvm::map_to_vector(graph.front().getTerminator()->getOperands(), storageOf);
    return at(artifact::Space::Output, llvm::find(outputs, value) - outputs.begin());
  }

  Words launch(FusionOp fusion, size_t position) {
    const Kernel &kernel = program.kernels[position];
    llvm::SmallVector<mlir::Value> values(fusion.getInputs());
    llvm::append_range(values, fusion.getResults());
    Words words = external(kernel.symbol) + text(kernel.symbol + ": " + kernel.schedule) +
                  text(describeNodes(fusion.getLoc()));
    // One at a time, so that positions in the size table do not depend on the order of evaluation.
    for (const Dim &each : {kernel.taskCount, flopsOf(fusion), bytesOf(fusion)})
      words = words + size(each);
    return words + table<artifact::Buffer>(values, [&](mlir::Value each) { return buffer(each); });
  }

  llvm::Module &module;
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
  module.setModuleInlineAsm(fmt::format(R"(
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
                                        artifact::kFormatVersion, kBufferAlignment, kWeightsSymbol,
                                        escaped(weightsPath)));
}

} // namespace opweave::cpu
