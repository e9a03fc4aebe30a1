// The loops of a matmul whose weights are narrow codes. They differ from a plain matmul's only in
// where a tile's weights come from:
//
// - Few rows decode each word in registers, and scale their sums once for each block.
// - Many rows share a block of the panel, which is decoded to the stack.
// - An input of int8 blocks takes dot products with the codes, for any number of rows.
#include "CodedLoops.h"

#include "CodedPanel.h"
#include "Dots.h"
#include "opweave/Codegen/CpuChoices.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace opweave::cpu {
namespace {

using namespace codegen;
using namespace weave;
using llvm::divideCeilSigned;
using mlir::Value;

/// Each vector of a decoding tile needs a register for its word and one for its codes.
constexpr int64_t kRegistersPerVector = 2, kSpareRegisters = 3;
constexpr int64_t kRegistersPerTileVector = 8;
/// Up to so many rows, decoding in each tile costs less than a trip through memory.
constexpr int64_t kFewRows = 12;
/// An open number of them has a tile of each height up to this.
constexpr int64_t kOpenTileRows = 4;
constexpr int64_t kMaxTilesPerBlock = 32;
constexpr int64_t kPrefetchBytes = 4096;

/// The tiles that decode for themselves, in panels of `width` columns.
ProductSchedule decodingSchedule(int64_t width, const Product &product, const Target &target) {
  ProductSchedule schedule{target.lanesOf(kFloat32)};
  schedule.tileVectors = width / schedule.lanes;
  schedule.panelsPerTask = 1;
  int64_t height = std::min((target.vectorRegisters - kSpareRegisters) / schedule.tileVectors -
                                kRegistersPerVector,
                            target.rowPointers);
  int64_t rows = typical(product.rows);
  schedule.tileRows =
      product.rows.isConstant() ? divideCeilSigned(rows, divideCeilSigned(rows, height)) : height;
  schedule.depthBlock = product.depth;
  // Rows of bytes stay in the cache. Rows of floats are few, and make one block.
  schedule.tilesPerBlock =
      std::clamp(target.level2Bytes / 2 / (schedule.tileRows * typical(product.depth)),
                 divideCeilSigned(kFewRows, schedule.tileRows), kMaxTilesPerBlock);
  return schedule;
}

class CodedLoops : public ProductLoops {
public:
  CodedLoops(KernelContext &kernel, const ProductSchedule &schedule)
      : ProductLoops(kernel, kernel.fusion.getContraction(), schedule),
        coded(CodedWeights::of(problem.op).value()) {}

protected:
  CodedPanel codes() const { return {kernel, coded, schedule.panelWidth(), panel}; }

  const CodedWeights coded;
};

/// Each tile decodes the words that it multiplies, in one pass over the depth.
class DecodingTiles : public CodedLoops {
public:
  using CodedLoops::CodedLoops;

protected:
  Value fetchWeights() override { return nullptr; }

  void accumulate(const std::vector<Row> &rows, const RegisterTile &totals, const Dim &) override {
    int64_t depth = problem.depth.constant(), wholeBlocks = depth / coded.block;
    auto add = [&](const Dim &index, int64_t steps) {
      for (Value table : {coded.scales, coded.zeros})
        prefetch(table, index);
      addBlock(rows, totals, index, steps);
    };
    b.loop(wholeBlocks, [&](const Dim &index) { add(index, coded.block); });
    if (depth % coded.block != 0)
      add(wholeBlocks, depth % coded.block);
  }

  virtual void addBlock(const std::vector<Row> &rows, const RegisterTile &totals, const Dim &index,
                        int64_t steps) {
    // Too few sums would wait for each other, so steps take turns among several.
    int64_t height = std::ssize(rows), length = coded.word.length();
    int64_t sets = std::clamp<int64_t>(kernel.target.fmaPipes * kernel.target.fmaLatency /
                                           (2 * height * schedule.tileVectors),
                                       1, 2);
    std::vector<RegisterTile> sums;
    for (int64_t i = 0; i < sets; ++i)
      sums.emplace_back(b, b.registerType(kFloat32, schedule.lanes), height, schedule.tileVectors);
    auto zeros = codes().load(coded.zeros, index);
    auto addWord = [&](const Dim &inBlock, int64_t count) {
      auto words = loadWords(index, inBlock);
      for (int64_t i = 0; i < count; ++i)
        sums[i % sets].addProducts(
            [&](int64_t row) {
              Dim step = index * coded.block + inBlock * length + i;
              return b.load(rows[row].base, kFloat32, rows[row].offset.substitute(k, step), {});
            },
            [&](int64_t vector) { return codes().levelAt(words, zeros, vector, i).value; });
    };
    b.loop(steps / length, [&](const Dim &inBlock) { addWord(inBlock, length); });
    if (steps % length != 0)
      addWord(steps / length, steps % length);
    auto scales = codes().load(coded.scales, index);
    for (const RegisterTile &set : sums)
      totals.forEach([&](int64_t row, int64_t vector) {
        addTo(totals.at(row, vector), set.at(row, vector).get(), scales[vector]);
      });
  }

  CodedPanel::Vectors loadWords(const Dim &index, const Dim &inBlock) const {
    Dim row = index * coded.wordsPerBlock() + inBlock;
    prefetch(coded.words, row);
    return codes().load(coded.words, row);
  }

  void addTo(const Register &total, Value sum, const Number &scale) const {
    total.set(emitMultiplyAdd(b, sum, scale.value, total.get()));
  }

private:
  void prefetch(Value table, const Dim &row) const {
    codes().prefetch(table, row, kPrefetchBytes / (schedule.panelWidth() * CodeWord::kBytes),
                     Cache::Level1);
  }
};

/// The same for an input of int8 blocks. Codes enter the dot products with their bias added, which
/// makes them unsigned, and each sum starts at what takes that away again.
class DotTiles final : public DecodingTiles {
public:
  DotTiles(KernelContext &kernel, const ProductSchedule &schedule)
      : DecodingTiles(kernel, schedule), type(integerInputOf(kernel.target)) {
    kernel.body.findIn(problem.op->getOperand(0), kernel.body.bufferOf(coded.inputCodes),
                       [](const Index &) { return 0; });
  }

private:
  void addBlock(const std::vector<Row> &rows, const RegisterTile &totals, const Dim &index,
                int64_t steps) override {
    auto blockOf = [&](int64_t row) {
      return rows[row].position * (problem.depth.constant() / coded.block) + index;
    };
    auto load = [&](Value tensor, ElementType element, const Dim &offset) {
      return Number{&b, b.load(kernel.body.bufferOf(tensor), element, offset, {}), element};
    };
    // Signed dot products take whole bytes as they are.
    bool isBiased = type == kUInt8 || coded.word.bits < 8;
    RegisterTile sums(b, b.registerType(kInt32, schedule.lanes), std::ssize(rows),
                      schedule.tileVectors);
    if (isBiased)
      sums.forEach([&](int64_t row, int64_t vector) {
        sums.at(row, vector)
            .set(b.splat(load(coded.inputSums, kInt32, blockOf(row)).value, schedule.lanes));
      });
    int64_t planes = coded.word.length() / CodeWord::kBytes;
    b.loop(steps / coded.word.length(), [&](const Dim &inBlock) {
      auto words = loadWords(index, inBlock);
      for (int64_t plane = 0; plane < planes; ++plane)
        sums.addProducts(
            [&](int64_t row) {
              Dim word = blockOf(row) * (steps / CodeWord::kBytes) + inBlock * planes + plane;
              return load(coded.inputCodes, kInt32, word).value;
            },
            [&](int64_t i) { return (isBiased ? biased(words[i], plane) : words[i]).value; },
            [&](KernelBuilder &, Value x, Value bytes, Value sum) {
              Value inputs = mlir::vector::BitCastOp::create(
                  b, b.registerType(kInt8, CodeWord::kBytes * schedule.lanes),
                  b.splat(x, schedule.lanes));
              return emitDot(b, kernel.target, type, bytes, inputs, sum);
            });
    });

    auto scales = codes().load(coded.scales, index), zeros = codes().load(coded.zeros, index);
    totals.forEach([&](int64_t row, int64_t vector) {
      Value sum = emitCast(b, sums.at(row, vector).get(), kInt32, kFloat32);
      if (!zeros.empty())
        sum = emitMultiplyAdd(b, load(coded.inputSums, kInt32, blockOf(row)).to(kFloat32).value,
                              (zeros[vector] * (1 / static_cast<double>(coded.word.bias()))).value,
                              sum);
      addTo(totals.at(row, vector), sum,
            scales[vector] * load(coded.inputScales, kFloat32, blockOf(row)));
    });
  }

  /// Four codes of each word, a byte for each.
  Number biased(const Number &words, int64_t plane) const {
    auto inEachByte = [](int64_t byte) { return static_cast<int32_t>(byte * 0x01010101); };
    Number shifted = words >> static_cast<double>(plane * coded.word.bits);
    return (shifted ^ inEachByte(coded.word.bias())) & inEachByte(2 * coded.word.bias() - 1);
  }

  ElementType type;
};

/// The tiles of a block of rows share weights that are decoded to the stack.
class DecodedPanels final : public CodedLoops {
public:
  DecodedPanels(KernelContext &kernel, const ProductSchedule &schedule)
      : CodedLoops(kernel, schedule),
        words(divideCeilSigned(schedule.depthBlock.constant(), coded.word.length())),
        decoded(b.stackArray(b.getF32Type(), words * coded.word.length() * schedule.panelWidth())) {
    streamsWeights = false;
  }

  void emitPanel(const Dim &batchIndex, const Dim &panelIndex, const Block &rows,
                 Finish finishElement) override {
    auto emitMany = [&](const Dim &count) {
      ProductLoops::emitPanel(batchIndex, panelIndex, {0, count, rows.firstTile, rows.endTile},
                              finishElement);
    };
    emitByRows(kernel, schedule.panelWidth(), panelIndex, panelIndex + 1,
               schedule.tilesPerBlock * schedule.tileRows, emitMany);
  }

private:
  Value fetchWeights() override {
    codes().decodeTo(decoded, depthBlock * words, words, /*ahead=*/words);
    return decoded;
  }

  /// In a block of depth.
  int64_t words;
  Value decoded;
};

} // namespace

bool decodesInTiles(const Product &product) {
  return CodedWeights::of(product.op)->inputCodes || isNonNegative(kFewRows - product.rows);
}

void emitByRows(KernelContext &kernel, int64_t width, const Dim &firstPanel, const Dim &endPanel,
                int64_t rowsPerBlock, llvm::function_ref<void(const Dim &)> emitMany) {
  CpuBuilder &b = kernel.b;
  Product product(kernel.fusion.getContraction());
  auto emitFew = [&](int64_t height, const Dim &count) {
    ProductSchedule schedule = decodingSchedule(width, product, kernel.target);
    schedule.tileRows = std::min(schedule.tileRows, height);
    DecodingTiles tiles(kernel, schedule);
    b.loop(firstPanel, endPanel, tiles.panelCount, [&](const Dim &panel) {
      tiles.emitPanel(
          0, panel, {0, count, 0, tiles.tilesIn(count)},
          [&](const Index &index, const Lanes &lanes) { kernel.body.storeResults(index, lanes); });
    });
  };
  auto emitOneOrTwo = [&] {
    b.when({1 - product.rows}, [&] { emitFew(1, 1); }, [&] { emitFew(2, 2); });
  };
  int64_t few = std::min(kFewRows, rowsPerBlock);
  b.when(
      {few - product.rows},
      [&] {
        b.when({2 - product.rows}, emitOneOrTwo,
               [&] { emitFew(kOpenTileRows, max(product.rows, 3)); });
      },
      [&] { emitMany(max(product.rows, few + 1)); });
}

ProductSchedule scheduleCoded(const Product &product, const Target &target) {
  ProductSchedule schedule{target.lanesOf(kFloat32)};
  chooseTile(schedule, product, target);
  // Few rows would choose a wider tile than leaves room for decoding.
  shapeTile(schedule,
            std::min(schedule.tileVectors, target.vectorRegisters / kRegistersPerTileVector),
            product, target);
  schedule.panelsPerTask = 1;
  if (decodesInTiles(product))
    return decodingSchedule(schedule.panelWidth(), product, target);
  int64_t length = CodedWeights::of(product.op)->word.length(), depth = product.depth.constant();
  int64_t most = target.level1Bytes * 2 / 3 / (schedule.panelWidth() * kFloat32.bytes);
  int64_t blocks = divideCeilSigned(depth, most);
  schedule.depthBlock = std::min(depth, divideCeilSigned(depth, blocks * length) * length);
  schedule.tilesPerBlock = kMaxTilesPerBlock;
  return schedule;
}

std::unique_ptr<ProductLoops> codedLoops(KernelContext &kernel) {
  Product product(kernel.fusion.getContraction());
  ProductSchedule schedule = scheduleCoded(product, kernel.target);
  if (CodedWeights::of(product.op)->inputCodes)
    return std::make_unique<DotTiles>(kernel, schedule);
  if (decodesInTiles(product))
    return std::make_unique<DecodingTiles>(kernel, schedule);
  return std::make_unique<DecodedPanels>(kernel, schedule);
}

} // namespace opweave::cpu
