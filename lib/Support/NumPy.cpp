#include "opweave/Support/NumPy.h"

#include "opweave/Support/Error.h"
#include "opweave/Support/Files.h"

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

HostTensor decodeNpy(llvm::StringRef bytes) {
  if (!bytes.consume_front(kMagic) || bytes.size() < 6)
    fail("it is not a .npy array; write one with numpy.save");
  bool isVersionOne = bytes[0] == 1;
  size_t headerSize = isVersionOne ? llvm::support::endian::read16le(bytes.data() + 2)
                                   : llvm::support::endian::read32le(bytes.data() + 2);
  bytes = bytes.drop_front(isVersionOne ? 4 : 6);
  llvm::StringRef header = bytes.take_front(headerSize), payload = bytes.substr(headerSize);

  llvm::StringRef description = headerField(header, "descr", "'([^']*)'");
  ElementType type = parseType(description);
  std::vector<int64_t> shape = parseShape(headerField(header, "shape", "\\(([^)]*)\\)"));
  if (std::ssize(payload) < checkedByteCount(type, shape))
    fail("it is truncated");
  HostTensor tensor = HostTensor(type, shape, payload.data(), nullptr).clone();
  if (description[0] == '>')
    for (int64_t at = 0; at < tensor.byteCount(); at += type.bytes)
      std::reverse(tensor.data() + at, tensor.data() + at + type.bytes);
  bool isFortran = headerField(header, "fortran_order", "(True|False)") == "True";
  return isFortran ? fromFortranOrder(tensor) : tensor;
}

HostTensor decodeNpy(llvm::StringRef bytes, const std::string &origin) {
  return inFile(origin, [&] { return decodeNpy(bytes); });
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

} // namespace

HostTensor readNpy(const std::string &path) { return decodeNpy(readFile(path)->getBuffer(), path); }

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
    std::unique_ptr<zip_file_t, decltype(&zip_fclose)> entry(zip_fopen_index(archive.get(), i, 0),
                                                             zip_fclose);
    if (!entry)
      fail("{}: {}", path, zip_strerror(archive.get()));
    llvm::StringRef name = zip_get_name(archive.get(), i, 0);
    name.consume_back(".npy");
    std::string bytes, origin = fmt::format("{}: array '{}'", path, name.str());
    std::array<char, 65536> chunk{};
    while (int64_t count = zip_fread(entry.get(), chunk.data(), chunk.size())) {
      if (count < 0)
        fail("{}: {}", origin, zip_file_strerror(entry.get()));
      bytes.append(chunk.data(), count);
    }
    arrays.push_back({name.str(), decodeNpy(bytes, origin)});
  }
  return arrays;
}

void writeNpz(const std::string &path, std::span<const NamedTensor> arrays) {
  TemporaryFile draft("npz");
  Archive archive(zip_open(draft.path().c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr), zip_discard);
  auto check = [&](bool succeeded) {
    if (!succeeded)
      fail("{}: cannot write the archive: {}", path,
           archive ? zip_strerror(archive.get()) : "no temporary file");
  };
  check(archive != nullptr);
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
  writeFile(path, readFile(draft.path())->getBuffer());
}

} // namespace opweave
