#include "CodedPanel.h"

namespace opweave::cpu {

using namespace codegen;
using namespace weave;
using mlir::Value;

Value CodedPanel::startOf(Value table, const Dim &row) const {
  TensorType type = typeOf(table);
  return b.pointer(kernel.body.bufferOf(table), b.registerType(type.getElement()),
                   type.getOffset({0, panel * width}) + row * width);
}

CodedPanel::Vectors CodedPanel::load(Value table, const Dim &row) const {
  Vectors vectors;
  for (int64_t column = 0; table && column < width; column += lanes) {
    Lanes all = b.lanes(lanes, lanes);
    ElementType element = typeOf(table).getElement();
    Number stored{&b, b.load(startOf(table, row), element, column + all.lane, all), element};
    vectors.push_back(table == coded.words ? stored : stored.to(kFloat32));
  }
  return vectors;
}

Number CodedPanel::levelAt(const Vectors &words, const Vectors &zeros, int64_t vector,
                           int64_t position) const {
  int64_t bits = coded.word.bits;
  auto lowest = static_cast<double>(coded.word.lowestBitOf(position));
  Number code{&b, nullptr, kFloat32};
  if (b.hasLookUpInstruction && (1 << bits) <= kTableSize) {
    std::array<float, kTableSize> table{};
    for (auto [field, entry] : llvm::enumerate(table))
      entry = static_cast<float>(llvm::SignExtend64(field, bits));
    code.value = b.lookUp(table, (words[vector] >> lowest).value);
  } else {
    auto above = static_cast<double>(8 * CodeWord::kBytes - bits);
    code = ((words[vector] << (above - lowest)) >> above).to(kFloat32);
  }
  return zeros.empty() ? code : code - zeros[vector];
}

void CodedPanel::prefetch(Value table, const Dim &row, int64_t ahead, Cache level) const {
  if (!table)
    return;
  int64_t rows =
      table == coded.words ? ahead : llvm::divideCeilSigned(ahead, coded.wordsPerBlock());
  int64_t bytes = width * typeOf(table).getElement().bytes;
  for (int64_t line = 0; line < bytes; line += kCacheLine)
    b.prefetch(b.pointer(startOf(table, row), b.getI8Type(), rows * bytes + line), level);
}

void CodedPanel::decodeTo(Value memory, const Dim &first, int64_t count, int64_t ahead) const {
  int64_t length = coded.word.length();
  b.loop(0, min(count, shapeOf(coded.words)[0] - first), count, [&](const Dim &word) {
    Dim row = first + word, block = b.opaque(floorDiv(row, coded.wordsPerBlock()));
    for (Value table : {coded.words, coded.scales, coded.zeros})
      prefetch(table, table == coded.words ? row : block, ahead, Cache::Level2);
    Vectors words = load(coded.words, row), zeros = load(coded.zeros, block),
            scales = load(coded.scales, block);
    Lanes all = b.lanes(lanes, lanes);
    for (int64_t position = 0; position < length; ++position)
      for (int64_t vector = 0; vector < width / lanes; ++vector)
        b.store((levelAt(words, zeros, vector, position) * scales[vector]).value, memory, kFloat32,
                (word * length + position) * width + vector * lanes + all.lane, all);
  });
}

} // namespace opweave::cpu
