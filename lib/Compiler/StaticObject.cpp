#include "opweave/Compiler/StaticObject.h"

#include "opweave/Support/Error.h"
#include "opweave/Support/Files.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

#include <filesystem>

namespace opweave {
namespace {

bool isIdentifierPart(char c) { return llvm::isAlnum(c) || c == '_'; }

std::string nameAfter(const std::string &path) {
  std::string name = llvm::sys::path::stem(path).str();
  std::ranges::replace_if(name, std::not_fn(isIdentifierPart), '_');
  return name;
}

std::filesystem::path canonical(const std::string &path) {
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path));
}

/// Whatever `text` holds stays text: no quote, line end or trigraph is left in it.
std::string literal(const std::string &text) {
  std::string result = "\"";
  for (unsigned char c : text)
    result += llvm::isPrint(c) && c != '"' && c != '\\' && c != '?' ? std::string(1, c)
                                                                    : fmt::format("\\{:03o}", c);
  return result + '"';
}

std::string describePorts(const std::string &prefix, const std::vector<weave::Port> &ports) {
  std::string text = fmt::format("#define {}_COUNT {}\n", prefix, ports.size());
  for (auto [index, port] : llvm::enumerate(ports)) {
    std::vector<int64_t> sizes;
    for (const Dim &size : port.type.getShape())
      sizes.push_back(size.isConstant() ? size.constant() : -1);
    size_t rank = sizes.size();
    // C has no empty initializers.
    sizes.resize(std::max<size_t>(rank, 1), 1);
    text += fmt::format("\n#define {0}_{1}_NAME {2}\n"
                        "#define {0}_{1}_TYPE OPWEAVE_{3}\n"
                        "#define {0}_{1}_RANK {4}\n"
                        "#define {0}_{1}_SHAPE {{{5}}}\n",
                        prefix, index, literal(port.name),
                        llvm::StringRef(port.type.getElement().name).upper(), rank,
                        fmt::join(sizes, ", "));
  }
  return text;
}

std::string headerOf(const Compilation &compilation, const std::string &name,
                     const std::string &symbol) {
  std::string prefix = llvm::StringRef(name).upper();
  return fmt::format(R"(/* Written by `opweave compile`. A size of -1 is known only at run time. */
#ifndef OPWEAVE_OBJECT_{0}_H
#define OPWEAVE_OBJECT_{0}_H

#include <opweave/runtime.h>

#ifdef __cplusplus
extern "C" {{
#endif

/* For opweave_model_from_object. */
extern const opweave_object {0};

#ifdef __cplusplus
}}
#endif

{1}
{2}
#endif
)",
                     symbol, describePorts(prefix + "_INPUT", compilation.inputs()),
                     describePorts(prefix + "_OUTPUT", compilation.outputs()));
}

} // namespace

void writeStaticObject(Compilation &&compilation, const std::string &path,
                       const std::string &headerPath, std::string name,
                       const cpu::Progress &progress) {
  if (name.empty())
    name = nameAfter(path);
  if (name.empty() || !llvm::isAlpha(name[0]) || !llvm::all_of(name, isIdentifierPart))
    fail("'{}' cannot start a name in C; choose one of letters, digits and _ with --name", name);
  if (!headerPath.empty() && canonical(path) == canonical(headerPath))
    fail("{}: the header would replace the object; choose another name", headerPath);
  std::string symbol = name + "_object";
  compilation.advanceTo(Stage::Lowered);
  std::string header = headerOf(compilation, name, symbol);

  TemporaryFile object("o");
  std::move(compilation).writeArtifact(object.path(), progress, symbol);
  // The object comes last, so that a build tool never takes a failed step for done.
  if (!headerPath.empty())
    writeFile(headerPath, header);
  writeFile(path, readFile(object.path())->getBuffer());
}

} // namespace opweave
