#pragma once

#include "opweave/Support/Error.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"

namespace opweave::cpu {

using Words = std::vector<llvm::Constant *>;

inline Words operator+(Words lhs, const Words &rhs) {
  llvm::append_range(lhs, rhs);
  return lhs;
}

/// Writes the runtime's structs as LLVM constants, word by word.
class StructWriter {
public:
  explicit StructWriter(llvm::Module &module) : module(module) {}

  template <typename Struct>
  static Words checked(Words words) {
    if (words.size() * sizeof(int64_t) != sizeof(Struct))
      fail("internal error: the artifact's descriptor does not match the runtime's");
    return words;
  }

  llvm::GlobalVariable *define(llvm::Constant *value) {
    return new llvm::GlobalVariable(module, value->getType(), /*isConstant=*/true,
                                    llvm::GlobalValue::PrivateLinkage, value);
  }
  llvm::GlobalVariable *define(const Words &words) {
    return define(llvm::ConstantStruct::getAnon(module.getContext(), words));
  }

  Words number(uint64_t value) {
    return {llvm::ConstantInt::get(llvm::Type::getInt64Ty(module.getContext()), value)};
  }
  Words text(const std::string &value) {
    return {define(llvm::ConstantDataArray::getString(module.getContext(), value))};
  }
  Words external(const std::string &symbol) {
    return {module.getOrInsertGlobal(symbol, llvm::Type::getInt8Ty(module.getContext()))};
  }

  template <typename Entry, typename Range, typename Describe>
  Words table(Range &&range, Describe &&describe) {
    Words words;
    size_t count = 0;
    for (auto &&each : range) {
      llvm::append_range(words, checked<Entry>(describe(each)));
      ++count;
    }
    return Words{define(words)} + number(count);
  }

  template <typename Range>
  Words texts(const Range &all) {
    return table<const char *>(all, [&](const std::string &each) { return text(each); });
  }

  template <typename Struct>
  void exportAs(const char *symbol, const Words &words) {
    llvm::GlobalVariable *global = define(checked<Struct>(words));
    global->setName(symbol);
    global->setLinkage(llvm::GlobalValue::ExternalLinkage);
  }

private:
  llvm::Module &module;
};

} // namespace opweave::cpu
