#pragma once

#include <sys/stat.h>

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>

namespace opweave::runtime {

/// Reads through C's streams: those of C++ would bring 700 KB of locales into the library.
class File {
public:
  explicit File(const std::string &path) : file(std::fopen(path.c_str(), "rbe"), std::fclose) {}

  /// Negative, with `errno` set, unless it is an open, regular file.
  int64_t size() const {
    struct stat status{};
    if (!file || fstat(fileno(file.get()), &status) != 0)
      return -1;
    errno = S_ISDIR(status.st_mode) ? EISDIR : ENOTSUP;
    return S_ISREG(status.st_mode) ? status.st_size : -1;
  }

  template <typename T>
  bool read(T &value, uint64_t offset) {
    return file && fseeko(file.get(), static_cast<off_t>(offset), SEEK_SET) == 0 &&
           std::fread(&value, sizeof value, 1, file.get()) == 1;
  }

  /// A file that did not open has no lines.
  bool readLine(std::string &line) {
    line.clear();
    int next = EOF;
    while (file && (next = std::getc(file.get())) != EOF && next != '\n')
      line += static_cast<char>(next);
    return next != EOF || !line.empty();
  }

private:
  std::unique_ptr<FILE, int (*)(FILE *)> file;
};

} // namespace opweave::runtime
