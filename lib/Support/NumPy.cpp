#include "opweave/Support/NumPy.h"

#include "opweave/Support/Files.h"
#include "opweave/Support/Limits.h"

#include "llvm/Support/Endian.h"
#include "llvm/Support/Regex.h"

#include <zip.h>

#include <algorithm>

namespace opweave {
namespace {

constexpr llvm::StringLiteral kMagic = "\x93NUMPY";

llvm::StringRef headerField(llvm::StringRef header, const char *key, const char *valuePattern) {
  llvm::SmallVector<llvm::StringRef, 2> groups;
  if (!llvm::Regex(fmt::format("'{}' *: *{}", key, valuePattern)).match(header, &groups))
    fail("its header has no plain '{}'; save an array of numbers with numpy.save", key);
  return groups[1];
}

ElementType parseType(llvm::StringRef description) {
  int64_t bytes = 0;
  if (description.size() > 2 && !description.drop_front(2).getAsInteger(10, bytes)) {
    // The file does not say which of ml_dtypes's small types it has.
    if (description.ends_with("V1") || description.ends_with("f1"))
      return kUInt8;
    if (auto type = findElementType(static_cast<ElementType::Kind>(description[1]), bytes))
      return *type;
  }
  fail("its NumPy type '{}' is not supported; use bool, integers or floats", description.str());
}

std::vector<int64_t> parseShape(llvm::StringRef text) {
  llvm::SmallVector<llvm::StringRef> parts;
  text.trim().split(parts, ',', -1, /*KeepEmpty=*/false);
  std::vector<int64_t> shape(parts.size());
  for (size_t i = 0; i < parts.size(); ++i)
    if (parts[i].trim().getAsInteger(10, shape[i]))
      fail("its shape ({}) is not valid", text.str());
  return shape;
}

HostTensor fromFortranOrder(const HostTensor &stored) {
  const std::vector<int64_t> &shape = stored.shape();
  std::vector<int64_t> strides = rowMajorStrides(std::vector(shape.rbegin(), shape.rend()));
  std::ranges::reverse(strides);
  HostTensor result(stored.type(), shape);
  copyStrided(shape, stored, {0, strides}, result, {0, rowMajorStrides(shape)});
  return result;
}

/// Fills as much of its argument as there is left, and returns how much that is.
using Source = llvm::function_ref<size_t(std::span<char>)>;

void readWhole(Source source, std::span<char> bytes) {
  if (source(bytes) < bytes.size())
    fail("it is truncated");
}

std::string readHeader(Source source) {
  std::array<char, kMagic.size() + 2> start{};
  if (source(start) < start.size() ||
      !llvm::StringRef(start.data(), start.size()).starts_with(kMagic))
    fail("it is not a .npy array; write one with numpy.save");
  bool isVersionOne = start[kMagic.size()] == 1;
  std::array<char, 4> length{};
  readWhole(source, std::span(length).first(isVersionOne ? 2 : 4));
  size_t size = llvm::support::endian::read32le(length.data());
  if (size > limits::kNpyHeaderBytes)
    fail("its header has {} bytes, and the limit is {}", size, limits::kNpyHeaderBytes);
  std::string header(size, 0);
  readWhole(source, header);
  return header;
}

/// `most` bounds what `source` has, so that a header alone cannot claim the memory.
HostTensor decodeNpy(Source source, uint64_t most) {
  std::string header = readHeader(source);
  llvm::StringRef description = headerField(header, "descr", "'([^']*)'");
  ElementType type = parseType(description);
  std::vector<int64_t> shape = parseShape(headerField(header, "shape", "\\(([^)]*)\\)"));
  if (std::cmp_less(most, checkedByteCount(type, shape)))
    fail("it is truncated");
  HostTensor tensor(type, shape);
  readWhole(source, {tensor.data(), static_cast<size_t>(tensor.byteCount())});
  if (description[0] == '>')
    for (int64_t at = 0; at < tensor.byteCount(); at += type.bytes)
      std::reverse(tensor.data() + at, tensor.data() + at + type.bytes);
  bool isFortran = headerField(header, "fortran_order", "(True|False)") == "True";
  return isFortran ? fromFortranOrder(tensor) : tensor;
}

std::string encodeNpy(const HostTensor &tensor) {
  std::string header =
      fmt::format("{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({}{})}}",
                  static_cast<char>(tensor.type().kind), tensor.type().bytes,
                  fmt::join(tensor.shape(), ", "), tensor.shape().size() == 1 ? "," : "");
  std::string bytes = kMagic.str() + std::string{1, 0, 0, 0} + header;
  bytes.resize(llvm::alignTo(bytes.size() + 1, 64), ' ');
  bytes.back() = '\n';
  llvm::support::endian::write16le(&bytes[8], bytes.size() - 10);
  return bytes.append(tensor.data(), tensor.byteCount());
}

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

HostTensor readEntry(zip_t *archive, int64_t index, uint64_t bytes) {
  std::unique_ptr<zip_file_t, decltype(&zip_fclose)> entry(zip_fopen_index(archive, index, 0),
                                                           zip_fclose);
  if (!entry)
    fail("{}", zip_strerror(archive));
  auto source = [&](std::span<char> into) {
    int64_t count = zip_fread(entry.get(), into.data(), into.size());
    if (count < 0)
      fail("{}", zip_file_strerror(entry.get()));
    return static_cast<size_t>(count);
  };
  HostTensor tensor = decodeNpy(source, bytes);
  // Reaching the end checks the entry's CRC.
  if (std::array<char, 1> more{}; source(more) > 0)
    fail("it has more bytes than {} needs", tensor.describe());
  return tensor;
}

} // namespace

HostTensor readNpy(const std::string &path) {
  std::unique_ptr<llvm::MemoryBuffer> file = readFile(path);
  llvm::StringRef rest = file->getBuffer();
  auto source = [&](std::span<char> into) {
    size_t count = std::string_view(rest).copy(into.data(), into.size());
    rest = rest.drop_front(count);
    return count;
  };
  return inFile(path, [&] { return decodeNpy(source, rest.size()); });
}

void writeNpy(const std::string &path, const HostTensor &tensor) {
  writeFile(path, encodeNpy(tensor));
}

std::vector<NamedTensor> readNpz(const std::string &path) {
  std::unique_ptr<llvm::MemoryBuffer> file = readFile(path);
  if (file->getBufferSize() == 0)
    fail("{}: the file is empty", path);
  zip_source_t *source =
      zip_source_buffer_create(file->getBufferStart(), file->getBufferSize(), 0, nullptr);
  Archive archive(zip_open_from_source(source, ZIP_RDONLY, nullptr), zip_discard);
  if (!archive) {
    zip_source_free(source);
    fail("{}: it is not a whole .npz archive; write one with numpy.savez", path);
  }
  std::vector<NamedTensor> arrays;
  for (int64_t i = 0; i < zip_get_num_entries(archive.get(), 0); ++i) {
    zip_stat_t entry;
    if (zip_stat_index(archive.get(), i, 0, &entry) != 0)
      fail("{}: {}", path, zip_strerror(archive.get()));
    llvm::StringRef name = entry.name;
    name.consume_back(".npy");
    arrays.push_back({name.str(), inFile(fmt::format("{}: array '{}'", path, name.str()),
                                         [&] { return readEntry(archive.get(), i, entry.size); })});
  }
  return arrays;
}

void writeNpz(const std::string &path, std::span<const NamedTensor> arrays) {
  std::unique_ptr<zip_source_t, decltype(&zip_source_free)> memory(
      zip_source_buffer_create(nullptr, 0, 0, nullptr), zip_source_free);
  Archive archive(zip_open_from_source(memory.get(), ZIP_TRUNCATE, nullptr), zip_discard);
  auto check = [&](bool succeeded) {
    if (!succeeded)
      fail("{}: cannot write the archive: {}", path,
           archive ? zip_strerror(archive.get()) : "there is not enough memory");
  };
  check(archive != nullptr);
  zip_source_keep(memory.get());
  // libzip reads the entries only when the archive is closed.
  std::vector<std::string> entries(arrays.size());
  for (size_t i = 0; i < arrays.size(); ++i) {
    entries[i] = encodeNpy(arrays[i].tensor);
    zip_source_t *source =
        zip_source_buffer(archive.get(), entries[i].data(), entries[i].size(), 0);
    int64_t index = zip_file_add(archive.get(), (arrays[i].name + ".npy").c_str(), source,
                                 ZIP_FL_ENC_UTF_8 | ZIP_FL_OVERWRITE);
    check(index >= 0 && zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0) == 0);
  }
  check(zip_close(archive.get()) == 0);
  std::ignore = archive.release();
  entries.clear();
  zip_stat_t whole;
  check(zip_source_stat(memory.get(), &whole) == 0 && zip_source_open(memory.get()) == 0);
  std::string bytes(whole.size, 0);
  check(zip_source_read(memory.get(), bytes.data(), bytes.size()) == std::ssize(bytes));
  writeFile(path, bytes);
}

} // namespace opweave
