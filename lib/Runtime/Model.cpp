#include "Model.h"

#include "Devices.h"
#include "Failure.h"
#include "Files.h"
#include "opweave/Runtime/Variants.h"

#include <dlfcn.h>
#include <elf.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <cstring>

namespace opweave::runtime {
namespace {

#ifdef __x86_64__
constexpr int kMachine = EM_X86_64;
#else
constexpr int kMachine = EM_AARCH64;
#endif

struct VersionNote {
  Elf64_Nhdr header;
  std::array<char, 8> name;
  uint32_t version;
};

[[noreturn]] void refuse(const std::string &path, const std::string &why,
                         opweave_status status = OPWEAVE_BAD_ARTIFACT) {
  throw Failure(status, path + ": " + why);
}

void checkVersion(const std::string &path, int64_t version) {
  if (version <= 0 || version > artifact::kFormatVersion)
    refuse(path, "it has format version " + std::to_string(version) +
                     ", and this runtime reads versions up to " +
                     std::to_string(artifact::kFormatVersion) + "; use a newer runtime");
}

/// The section headers end the file, unless they were stripped. A download that reserved its room
/// and then stopped has zeros there.
bool isWhole(File &file, const Elf64_Ehdr &header, uint64_t size) {
  Elf64_Shdr last{};
  if (header.e_shnum > 0 &&
      (!file.read(last, header.e_shoff + (header.e_shnum - 1U) * sizeof last) ||
       last.sh_type == SHT_NULL))
    return false;
  for (uint64_t i = 0; i < header.e_phnum; ++i) {
    Elf64_Phdr segment{};
    if (!file.read(segment, header.e_phoff + i * sizeof segment) || segment.p_filesz > size ||
        segment.p_offset > size - segment.p_filesz)
      return false;
  }
  return true;
}

/// dlopen runs a foreign library's code, and crashes on a truncated one, so this comes first.
/// Returns the format version.
uint32_t checkFile(const std::string &path) {
  File file(path);
  int64_t size = file.size();
  if (size < 0)
    refuse(path, std::string("cannot read the file: ") + std::strerror(errno));
  const char *foreign = "it is not an Opweave artifact; make one with `opweave compile`";
  Elf64_Ehdr header{};
  if (!file.read(header, 0) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
    refuse(path, foreign);
  if (!isWhole(file, header, size))
    refuse(path, "the file is truncated; copy or compile it again");

  for (uint64_t i = 0; i < header.e_phnum; ++i) {
    Elf64_Phdr segment{};
    VersionNote note{};
    if (!file.read(segment, header.e_phoff + i * sizeof segment) || segment.p_type != PT_NOTE ||
        !file.read(note, segment.p_offset) ||
        std::strncmp(note.name.data(), artifact::kNoteName, note.name.size()) != 0)
      continue;
    checkVersion(path, note.version);
    if (header.e_machine != kMachine)
      refuse(path, "it is for another CPU architecture; compile it for this one",
             OPWEAVE_UNSUPPORTED_CPU);
    return note.version;
  }
  refuse(path, foreign);
}

/// dlopen returns an open library of the same name even if the file has been replaced since. So
/// each load spells the path in a new way, with a count written in "./" and "/".
std::string uniqueSpelling(const std::string &path) {
  static std::atomic<uint64_t> loads = 0;
  std::string prefix = "/";
  for (uint64_t bits = ++loads; bits != 0; bits >>= 1)
    prefix += bits & 1 ? "./" : "/";
  std::array<char, PATH_MAX> folder{};
  if (!path.starts_with('/') && !getcwd(folder.data(), folder.size()))
    refuse(path, std::string("cannot find the current folder: ") + std::strerror(errno));
  std::string absolute = folder.data() + ("/" + path);
  return prefix + absolute.substr(absolute.find_first_not_of('/'));
}

bool cpuHas(std::string_view feature) {
#ifdef __x86_64__
#define OPWEAVE_TEST(name)                                                                         \
  if (feature == (name))                                                                           \
    return __builtin_cpu_supports(name);
  OPWEAVE_X86_FEATURES(OPWEAVE_TEST)
#undef OPWEAVE_TEST
  return false;
#else
  return (feature == "dotprod" && (getauxval(AT_HWCAP) & HWCAP_ASIMDDP)) ||
         (feature == "bf16" && (getauxval(AT_HWCAP2) & HWCAP2_BF16));
#endif
}

/// If this CPU can run none, the one that asks the least of it.
const artifact::Descriptor *bestVariant(const opweave_object &object) {
  for (const artifact::Descriptor *variant : object.variants.entries())
    if (std::ranges::all_of(variant->features.entries(), cpuHas))
      return variant;
  return object.variants.entries().back();
}

} // namespace
} // namespace opweave::runtime

opweave_model::opweave_model(const std::string &path) : path(path), library(nullptr, dlclose) {
  using namespace opweave::runtime;
  using namespace opweave::artifact;
  uint32_t version = checkFile(path);
  library.reset(dlopen(uniqueSpelling(path).c_str(), RTLD_NOW | RTLD_LOCAL));
  auto find = [&](const char *name) {
    const void *symbol = library ? dlsym(library.get(), name) : nullptr;
    if (!symbol)
      refuse(path, std::string("cannot load it: ") + dlerror());
    return symbol;
  };
  const auto *variants = static_cast<const opweave_object *>(
      library ? dlsym(library.get(), kVariantsSymbol) : nullptr);
  adopt(variants ? bestVariant(*variants) : find(kDescriptorSymbol), version,
        variants ? variants->variants.size : 1);
  // Version 1 is for CPUs, and version 2 for GPUs.
  if (version == 2)
    program = static_cast<const DeviceProgram *>(find(kDeviceProgramSymbol));
}

opweave_model::opweave_model(const opweave_object &object)
    : path("a linked model"), library(nullptr, dlclose) {
  opweave::runtime::checkVersion(path, object.formatVersion);
  adopt(opweave::runtime::bestVariant(object), object.formatVersion, object.variants.size);
}

void opweave_model::adopt(const void *stored, int64_t version, size_t variants) {
  using opweave::artifact::Descriptor;
  auto current = std::make_unique<Descriptor>();
  std::memcpy(current.get(), stored,
              version < 3 ? offsetof(Descriptor, program) : sizeof(Descriptor));
  program = current->program;
  if (variants == 1 && !program && version != 2)
    weightsInUse = current->weights.entries();
  whole = {current->sizeCount,
           current->computeSizes,
           current->requirements,
           current->workspaceBytes,
           0,
           current->launches.size};
  descriptor = std::move(current);
}

const char *opweave_model::target() const {
  return program ? opweave::runtime::targetOf(program->api) : opweave::runtime::kCpuTarget;
}

const opweave::runtime::Resident &
opweave_model::residentOn(opweave::runtime::Device &device) const {
  std::lock_guard lock(residentsMutex);
  return residents.try_emplace(&device, device, *program, descriptor->weights.entries())
      .first->second;
}

void opweave_model::checkCpu() const {
  using namespace opweave::runtime;
  std::string missing;
  for (const char *feature : descriptor->features.entries())
    if (!cpuHas(feature))
      missing.append(missing.empty() ? "" : ", ").append(feature);
  if (!missing.empty())
    refuse(path,
           "it was built for " + std::string(descriptor->cpu) + ", and this CPU lacks " + missing +
               "; compile it on this machine, or with an older --cpu",
           OPWEAVE_UNSUPPORTED_CPU);
}
