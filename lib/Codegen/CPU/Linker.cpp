// lld is written as a program that owns its process. The build redirects two of its calls into LLVM
// to the functions here, with --wrap, so that a program that embeds us keeps its own settings.
#include "Linker.h"

#include "opweave/Support/Error.h"
#include "opweave/Support/Files.h"

#include "lld/Common/Driver.h"
#include "llvm/Support/FileOutputBuffer.h"
#include "llvm/Support/Parallel.h"
#include "llvm/Support/SaveAndRestore.h"

#include <mutex>

LLD_HAS_DRIVER(elf)

namespace opweave::cpu {
namespace {

/// LLVM's own buffer installs handlers for all fatal signals, to remove its draft.
class OutputBuffer final : public llvm::FileOutputBuffer {
public:
  OutputBuffer(llvm::StringRef path, std::unique_ptr<llvm::WritableMemoryBuffer> memory)
      : FileOutputBuffer(path), memory(std::move(memory)) {}

  uint8_t *getBufferStart() const override {
    return reinterpret_cast<uint8_t *>(memory->getBufferStart());
  }
  uint8_t *getBufferEnd() const override { return getBufferStart() + getBufferSize(); }
  size_t getBufferSize() const override { return memory->getBufferSize(); }

  llvm::Error commit() override try {
    streamToFile(FinalPath, [&](llvm::raw_ostream &stream) {
      stream.write(memory->getBufferStart(), getBufferSize());
    });
    return llvm::Error::success();
  } catch (const std::exception &error) {
    return llvm::createStringError(error.what());
  }

private:
  std::unique_ptr<llvm::WritableMemoryBuffer> memory;
};

} // namespace

llvm::Expected<std::unique_ptr<llvm::FileOutputBuffer>>
createOutputBuffer(llvm::StringRef path, size_t bytes,
                   unsigned flags) asm("__wrap__ZN4llvm16FileOutputBuffer6createENS_9StringRefEmj");
void keepOptions() asm("__wrap__ZN4llvm2cl25ResetAllOptionOccurrencesEv");

llvm::Expected<std::unique_ptr<llvm::FileOutputBuffer>> createOutputBuffer(llvm::StringRef path,
                                                                           size_t bytes, unsigned) {
  if (auto memory = llvm::WritableMemoryBuffer::getNewMemBuffer(bytes))
    return std::make_unique<OutputBuffer>(path, std::move(memory));
  return llvm::createStringError("out of memory");
}

/// lld would reset every llvm::cl option of the process, while other threads read them.
void keepOptions() {}

void runLinker(std::vector<const char *> arguments) {
  // lld keeps its state in globals.
  static std::mutex oneAtATime;
  std::scoped_lock lock(oneAtATime);
  llvm::SaveAndRestore threads(llvm::parallel::strategy);
  arguments.insert(arguments.begin(), {"ld.lld", "-z", "noexecstack", "--threads=1"});
  std::string messages;
  llvm::raw_string_ostream stream(messages);
  if (lld::lldMain(arguments, stream, stream, {{lld::Gnu, &lld::elf::link}}).retCode != 0)
    fail("cannot link the artifact: {}", llvm::StringRef(messages).trim().str());
}

} // namespace opweave::cpu
