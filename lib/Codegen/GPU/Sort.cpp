// The skeletons for sort. An entry is a key and its position, so that no two are equal.
#include "LineTeams.h"
#include "opweave/Codegen/Arithmetic.h"
#include "opweave/Dialect/Functions.h"

#include <fmt/format.h>

namespace opweave::gpu {
namespace {

using namespace weave;

/// A network finds a workgroup's worth of entries in each pass over a line.
constexpr int64_t kMaxPasses = 8;
/// The comparisons in one step of the loop that finds a rank.
constexpr int64_t kRankUnrolling = 16;

Number precedes(const Record &x, const Record &y) {
  return (x[0] > y[0]) | (x[0].equals(y[0]) & (x[1] < y[1]));
}

/// Selects with a bitonic network, an entry to a thread. Each block of `width` members keeps the
/// best that it has seen, in order: it sorts as many new entries, and merges them in. In the end
/// the blocks merge with each other. For a count of 1, all that remains is an argmax.
class Network {
public:
  Network(KernelContext &kernel, SortOp op)
      : b(kernel.b), keys(op.getInput()), length(shapeOf(keys)[1]), count(op.getCount().constant()),
        width(teamSizeFor(count)),
        team(kernel, std::max(width, LineTeams::sizeFor(kernel, length))) {}

  std::string emit() {
    team.forEachLine(1, [&](const Dim &) {
      ElementType element = typeOf(keys).getElement();
      auto identity = [&](Function function) {
        return Number{&b, codegen::emitScalar(b, identityOf(function, element)), element};
      };
      Record worst{identity(Function::Max), team.number(length)};
      RecordRegister lastTaken({identity(Function::Min), team.number(-1)});
      b.loop(ceilDiv(count, width), [&](const Dim &pass) {
        Record best = findBest(worst, lastTaken.get());
        Dim rank = pass * width + team.member;
        team.ifOwnLine([&] {
          b.when({count - 1 - rank}, [&] { team.storeResult(best[1], b.variable(rank, count)); });
        });
        if (count > width)
          lastTaken.set(lastOfBlock(best));
      });
    });
    return fmt::format("sort {} by {}", width, team.size);
  }

private:
  Record findBest(const Record &worst, const Record &lastTaken) {
    RecordRegister best(worst);
    b.loop(ceilDiv(length, team.size), [&](const Dim &step) {
      RecordRegister entry(worst);
      Dim position = step * team.size + team.member;
      b.when({length - 1 - position}, [&] {
        Record read{team.read(keys, b.variable(position, length)), team.number(position)};
        entry.set(count > width ? select(precedes(lastTaken, read), read, worst) : read);
      });
      best.set(merge(best.get(), sort(entry.get()), 0));
    });
    Record all = best.get();
    for (int64_t distance = width; distance < team.size; distance *= 2)
      all = merge(all, all, distance);
    return all;
  }

  Number isEarlier(int64_t mask) {
    return (team.number(team.member) & static_cast<double>(llvm::bit_floor<uint64_t>(mask)))
        .equals(0);
  }

  /// Of two members that differ by `mask`, the earlier ends up with the entry that precedes.
  Record order(const Record &entry, int64_t mask) {
    Record other = team.exchange(entry, mask);
    return select(precedes(other, entry) ^ isEarlier(mask), entry, other);
  }

  /// Sorts blocks of `size`, each of which rises and then falls, or the reverse.
  Record sortBitonic(Record entry, int64_t size) {
    for (int64_t distance = size / 2; distance > 0; distance /= 2)
      entry = order(entry, distance);
    return entry;
  }

  Record sort(Record entry) {
    for (int64_t size = 2; size <= width; size *= 2)
      entry = sortBitonic(order(entry, size - 1), size / 2);
    return entry;
  }

  /// The better half of this block of `entry` and the block of `other` that is `distance` away.
  Record merge(const Record &entry, const Record &other, int64_t distance) {
    Record opposite = team.exchange(other, distance + width - 1);
    return sortBitonic(select(precedes(opposite, entry), opposite, entry), width);
  }

  Record lastOfBlock(Record entry) {
    for (int64_t distance = 1; distance < width; distance *= 2)
      entry = select(isEarlier(distance), team.exchange(entry, distance), entry);
    return entry;
  }

  GpuBuilder &b;
  mlir::Value keys;
  Dim length;
  int64_t count, width;
  LineTeams team;
};

/// Each entry has a thread, which counts the entries that precede it. That is quadratic, but unlike
/// a network it spreads one line over the whole device.
std::string emitRanking(KernelContext &kernel, SortOp op) {
  GpuBuilder &b = kernel.b;
  Dim length = shapeOf(op.getInput())[1], count = op.getCount();
  LineTeams team(kernel, kThreads);
  auto entryAt = [&](const Dim &position) {
    return Record{team.read(op.getInput(), b.variable(position, length)), team.number(position)};
  };
  team.forEachLine(ceilDiv(length, kThreads), [&](const Dim &part) {
    Dim position = part * kThreads + team.member;
    b.when({length - 1 - position}, [&] {
      Record entry = entryAt(position);
      RecordRegister rank({team.number(0)});
      auto compareWith = [&](const Dim &other) {
        rank.set({rank.get()[0] + precedes(entryAt(other), entry).to(entry[1].element)});
      };
      auto ifAmongBest = [&](llvm::function_ref<void()> body) {
        b.whenTrue((rank.get()[0] < team.number(count)).value, body);
      };
      Dim steps = floorDiv(length, kRankUnrolling);
      b.loop(steps, [&](const Dim &step) {
        ifAmongBest([&] {
          for (int64_t i = 0; i < kRankUnrolling; ++i)
            compareWith(step * kRankUnrolling + i);
        });
      });
      b.loop(steps * kRankUnrolling, length, length, compareWith);
      ifAmongBest([&] { team.storeResult(entry[1], b.variable(rank.get()[0].value, count)); });
    });
  });
  return "sort by ranks";
}

} // namespace

std::string emitSort(KernelContext &kernel, SortOp op) {
  return op.getCount().isConstant() && op.getCount().constant() <= kMaxPasses * kThreads
             ? Network(kernel, op).emit()
             : emitRanking(kernel, op);
}

} // namespace opweave::gpu
