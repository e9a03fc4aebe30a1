#include "Descriptor.h"
#include "Machine.h"
#include "Symbols.h"
#include "WeightPool.h"
#include "opweave/Codegen/ArtifactBuilder.h"
#include "opweave/Support/Error.h"
#include "opweave/Support/Files.h"

#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/ThreadPool.h"

#include <mutex>

namespace opweave::cpu {
namespace {

/// Runs on all cores, and then throws the last failure, if any.
void runAll(size_t count, const std::function<void(size_t)> &job, const Progress &progress) {
  std::mutex mutex;
  std::exception_ptr failure;
  size_t done = 0;
  // LLVM's global pool is the embedding program's, and does not survive a fork.
  llvm::DefaultThreadPool pool;
  for (size_t i = 0; i < count; ++i)
    pool.async([&, i] {
      try {
        job(i);
        std::scoped_lock lock(mutex);
        if (progress)
          progress(++done, count);
      } catch (...) {
        std::scoped_lock lock(mutex);
        failure = std::current_exception();
      }
    });
  pool.wait();
  if (failure)
    std::rethrow_exception(failure);
}

} // namespace

std::string listKernels(mlir::func::FuncOp graph, const Target &target, Listing listing) {
  llvm::SmallString<0> text;
  llvm::raw_svector_ostream stream(text);
  for (Kernel &kernel : Program(graph, target).kernels) {
    llvm::LLVMContext context;
    // A shader's module verifies only once all its ops are lowered.
    if (listing == Listing::Kernels)
      kernel.module->print(stream << "// " << kernel.schedule << '\n',
                           mlir::OpPrintingFlags().assumeVerified());
    else if (target.device)
      stream << target.device->list(kernel, listing);
    else if (listing == Listing::Llvm)
      stream << *lowerToLlvm(*kernel.module, target, context);
    else
      machineFor(target).emit(*lowerToLlvm(*kernel.module, target, context), CodeForm::Assembly,
                              stream);
  }
  return std::string(text);
}

struct ArtifactBuilder::Parts {
  Symbols symbols;
  WeightPool weights;
  std::vector<Target> targets;
  std::vector<Object> objects;
};

ArtifactBuilder::ArtifactBuilder(size_t variantCount, std::string symbol)
    : parts(new Parts{Symbols(std::move(symbol)), WeightPool(variantCount > 1)}) {}

ArtifactBuilder::~ArtifactBuilder() = default;

void ArtifactBuilder::add(mlir::func::FuncOp graph, const Target &target,
                          const Progress &progress) {
  Program program(graph, target);
  size_t variant = parts->targets.size();
  parts->targets.push_back(target);
  size_t first = parts->objects.size();
  parts->objects.resize(first + 2 + (target.device ? 0 : program.kernels.size()));
  std::span objects = std::span(parts->objects).subspan(first);
  auto write = [&](llvm::Module &module, Object &object) {
    parts->symbols.assign(module, variant);
    object = emitObject(module, target);
  };
  auto lowerAndWrite = [&](mlir::OwningOpRef<mlir::ModuleOp> module, Object &object) {
    llvm::LLVMContext context;
    context.setDiscardValueNames(true);
    write(*lowerToLlvm(*module, target, context), object);
  };

  std::vector<codegen::Device::Code> deviceCode(program.kernels.size());
  auto writeData = [&] {
    Weights weights(program);
    parts->weights.take(weights);
    llvm::LLVMContext context;
    llvm::Module module("descriptor", context);
    if (target.device)
      emitDeviceProgram(module, program, *target.device, deviceCode);
    lowerAndWrite(emitDescriptor(module, program, target, weights), objects[1]);
    write(module, objects[0]);
  };
  if (target.device) {
    auto compile = [&](size_t i) { deviceCode[i] = target.device->compile(program.kernels[i]); };
    runAll(program.kernels.size(), compile, progress);
    writeData();
  } else {
    auto compile = [&](size_t i) {
      if (i == 0)
        writeData();
      else
        lowerAndWrite(std::move(program.kernels[i - 1].module), objects[i + 1]);
    };
    runAll(program.kernels.size() + 1, compile, progress);
  }
}

void ArtifactBuilder::finish(const std::string &path) {
  const Target &target = parts->targets.front();
  llvm::LLVMContext context;
  llvm::Module shared("shared", context);
  parts->symbols.emitShared(shared, parts->targets.size());
  parts->objects.insert(parts->objects.begin(), emitObject(shared, target));
  TemporaryFile weights("o");
  streamToFile(weights.path(), [&](llvm::raw_ostream &stream) {
    parts->weights.writeObject(parts->symbols.nameOf(kWeightsSymbol, 0), target, stream);
  });
  if (parts->symbols.areForStaticLinking())
    linkObject(weights.path(), parts->objects, path);
  else
    linkLibrary(weights.path(), parts->objects, target, path);
}

void writeArtifact(mlir::func::FuncOp graph, const Target &target, const std::string &path,
                   const Progress &progress) {
  ArtifactBuilder artifact(1, "");
  artifact.add(graph, target, progress);
  artifact.finish(path);
}

} // namespace opweave::cpu
