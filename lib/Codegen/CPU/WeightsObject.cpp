// LLVM's assembler would hold the weights in memory twice, and counts their bytes in 32 bits. So
// this object is written directly: the headers with its one symbol, the weights, and the names.
#include "WeightPool.h"
#include "opweave/Transforms/Transforms.h"

#include "llvm/BinaryFormat/ELF.h"
#include "llvm/TargetParser/Triple.h"

#include <cstring>

namespace opweave::cpu {
namespace {

using namespace llvm::ELF;

enum Section : uint8_t { None, Data, Symbols, Names, Count };

struct Headers {
  Elf64_Ehdr file;
  std::array<Elf64_Shdr, Count> sections;
  std::array<Elf64_Sym, 2> symbols;
};

} // namespace

void WeightPool::writeObject(const std::string &symbol, const Target &target,
                             llvm::raw_ostream &stream) {
  Headers headers;
  std::memset(&headers, 0, sizeof headers);
  std::string names(1, 0);
  auto name = [&](const std::string &text) {
    auto start = static_cast<Elf64_Word>(names.size());
    names.append(text.c_str(), text.size() + 1);
    return start;
  };
  uint16_t machine = convertTripleArchTypeToEMachine(llvm::Triple(target.triple).getArch());
  headers.file = {.e_ident = {0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                  .e_type = ET_REL,
                  .e_machine = machine,
                  .e_version = EV_CURRENT,
                  .e_shoff = offsetof(Headers, sections),
                  .e_ehsize = sizeof(Elf64_Ehdr),
                  .e_shentsize = sizeof(Elf64_Shdr),
                  .e_shnum = Count,
                  .e_shstrndx = Names};
  headers.sections[Data] = {.sh_name = name(".opweave.weights"),
                            .sh_type = SHT_PROGBITS,
                            .sh_flags = SHF_ALLOC,
                            .sh_offset = sizeof headers,
                            .sh_size = static_cast<uint64_t>(bytes),
                            .sh_addralign = kBufferAlignment};
  headers.sections[Symbols] = {.sh_name = name(".symtab"),
                               .sh_type = SHT_SYMTAB,
                               .sh_offset = offsetof(Headers, symbols),
                               .sh_size = sizeof headers.symbols,
                               .sh_link = Names,
                               .sh_info = 1,
                               .sh_entsize = sizeof(Elf64_Sym)};
  headers.symbols[1] = {.st_name = name(symbol), .st_other = STV_HIDDEN, .st_shndx = Data};
  headers.symbols[1].setBindingAndType(STB_GLOBAL, STT_OBJECT);
  headers.sections[Names] = {.sh_name = name(".strtab"),
                             .sh_type = SHT_STRTAB,
                             .sh_offset = sizeof headers + bytes,
                             .sh_size = names.size()};
  stream.write(reinterpret_cast<const char *>(&headers), sizeof headers);
  for (; !files.empty(); files.pop_front())
    stream << readFile(files.front().path())->getBuffer();
  stream << names;
}

} // namespace opweave::cpu
