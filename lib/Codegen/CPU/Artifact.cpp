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

#include <deque>
#include <mutex>

namespace opweave::cpu {
namespace {

void writeObject(llvm::Module &module, const Target &target, const std::string &path) {
  streamToFile(path, [&](llvm::raw_pwrite_stream &stream) {
    machineFor(target).emit(module, CodeForm::Object, stream);
  });
}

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
  std::deque<TemporaryFile> objects;
};

ArtifactBuilder::ArtifactBuilder(size_t variantCount, std::string symbol)
    : parts(new Parts{Symbols(std::move(symbol)), WeightPool(variantCount > 1)}) {}

ArtifactBuilder::~ArtifactBuilder() = default;

void ArtifactBuilder::add(mlir::func::FuncOp graph, const Target &target,
                          const Progress &progress) {
  Program program(graph, target);
  size_t variant = parts->targets.size();
  parts->targets.push_back(target);
  std::vector<std::string> objects;
  while (objects.size() < 2 + (target.device ? 0 : program.kernels.size()))
    objects.push_back(parts->objects.emplace_back("o").path());
  auto write = [&](llvm::Module &module, const std::string &path) {
    parts->symbols.assign(module, variant);
    writeObject(module, target, path);
  };
  auto lowerAndWrite = [&](mlir::OwningOpRef<mlir::ModuleOp> module, const std::string &path) {
    llvm::LLVMContext context;
    context.setDiscardValueNames(true);
    write(*lowerToLlvm(*module, target, context), path);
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
  writeObject(shared, target, parts->objects.emplace_front("o").path());
  streamToFile(parts->objects.emplace_front("o").path(), [&](llvm::raw_ostream &stream) {
    parts->weights.writeObject(parts->symbols.nameOf(kWeightsSymbol, 0), target, stream);
  });

  std::vector<std::string> objects;
  for (const TemporaryFile &object : parts->objects)
    objects.push_back(object.path());
  if (parts->symbols.areForStaticLinking())
    linkObject(objects, path);
  else
    linkLibrary(objects, target, path);
}

void writeArtifact(mlir::func::FuncOp graph, const Target &target, const std::string &path,
                   const Progress &progress) {
  ArtifactBuilder artifact(1, "");
  artifact.add(graph, target, progress);
  artifact.finish(path);
}

} // namespace opweave::cpu
