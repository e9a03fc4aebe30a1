#include "opweave/Support/Files.h"

#include "llvm/Support/FileSystem.h"

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <csignal>
#include <filesystem>

namespace opweave {
namespace {

/// Passing the limit on a file's size is a signal that comes in mid-write every time.
void dieWriting(const std::string &path) {
  rlimit noCore{0, 0}, small{4096, 4096};
  setrlimit(RLIMIT_CORE, &noCore);
  setrlimit(RLIMIT_FSIZE, &small);
  std::signal(SIGXFSZ, [](int) { std::raise(SIGTERM); });
  removeFilesOnSignals();
  writeFile(path, std::string(1 << 20, 'x'));
}

TEST(FilesDeathTest, AKillInMidWriteLeavesTheOldFileAlone) {
  llvm::SmallString<128> name;
  ASSERT_FALSE(llvm::sys::fs::createUniqueDirectory("opweave-test", name));
  std::filesystem::path folder(name.c_str()), path = folder / "model.so";
  writeFile(path, "earlier");
  EXPECT_DEATH(dieWriting(path), "");
  EXPECT_EQ(readFile(path)->getBuffer(), "earlier");
  EXPECT_EQ(std::filesystem::remove_all(folder), 2);
}

} // namespace
} // namespace opweave
