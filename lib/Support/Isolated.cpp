#include "opweave/Support/Isolated.h"

#include "opweave/Support/Error.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/raw_ostream.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>

namespace opweave {
namespace {

/// The work itself may exit with a usual status.
constexpr int kReturnedStatus = 100, kThrewStatus = 101;

[[noreturn]] void runChild(const std::function<std::string()> &work, unsigned seconds, int pipe) {
  llvm::sys::Process::PreventCoreFiles();
  int nowhere = open("/dev/null", O_WRONLY);
  dup2(nowhere, STDOUT_FILENO);
  dup2(nowhere, STDERR_FILENO);
  alarm(seconds);
  llvm::raw_fd_ostream answer(pipe, /*shouldClose=*/false, /*unbuffered=*/true);
  try {
    answer << work();
  } catch (const std::exception &error) {
    answer << error.what();
    _exit(kThrewStatus);
  }
  _exit(kReturnedStatus);
}

} // namespace

IsolatedResult runIsolated(const std::function<std::string()> &work, unsigned seconds) {
  std::array<int, 2> ends{};
  pid_t child = pipe(ends.data()) == 0 ? fork() : -1;
  if (child < 0)
    fail("cannot start a process: {}", std::strerror(errno));
  if (child == 0) {
    close(ends[0]);
    runChild(work, seconds, ends[1]);
  }
  close(ends[1]);
  llvm::SmallString<0> answer;
  llvm::Error error = llvm::sys::fs::readNativeFileToEOF(ends[0], answer);
  close(ends[0]);
  int status = 0;
  waitpid(child, &status, 0);
  if (error)
    fail("cannot read from a process: {}", toString(std::move(error)));

  using enum IsolatedResult::Kind;
  if (WIFSIGNALED(status))
    return {Crashed, strsignal(WTERMSIG(status))};
  if (int code = WEXITSTATUS(status); code != kReturnedStatus && code != kThrewStatus)
    return {Crashed, fmt::format("Exit with status {}", code)};
  return {WEXITSTATUS(status) == kThrewStatus ? Threw : Returned, std::string(answer)};
}

} // namespace opweave
