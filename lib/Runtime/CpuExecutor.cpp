// Launches kernels on the thread pool.
#include "Devices.h"
#include "Executor.h"
#include "Pages.h"
#include "ThreadPool.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <optional>

namespace opweave::runtime {
namespace {

/// A thread joins a kernel only for this many operations and bytes: a few microseconds of work.
constexpr int64_t kWorkPerThread = 100'000;
constexpr int64_t kBytesAsWork = 3;
constexpr size_t kOutputAlignment = 64;

/// Several pieces for each thread let the caller's pool even out its threads' speeds.
constexpr size_t kPiecesPerThread = 4;

void runOn(const opweave_thread_pool &pool, const ThreadPool::Job &job, size_t threads) {
  if (threads <= 1 || job.tasks <= 1)
    return job.run(job.argument, 0, job.tasks);
  struct Split {
    const ThreadPool::Job &job;
    size_t pieces;
  } split{job, std::min<size_t>(job.tasks, threads * kPiecesPerThread)};
  auto runPiece = [](void *argument, size_t piece) {
    const auto &[job, pieces] = *static_cast<Split *>(argument);
    job.run(job.argument, job.tasks * piece / pieces, job.tasks * (piece + 1) / pieces);
  };
  pool.parallel_for(pool.user, split.pieces, runPiece, &split);
}

/// The arguments of one launch. They are kept from run to run, and written only where they change,
/// so that the other threads still have them in their caches.
struct Call {
  artifact::Kernel kernel = nullptr;
  std::vector<void *> buffers;
  const int64_t *sizes = nullptr;
  std::atomic<bool> faulted = false;

  static void runTasks(void *argument, int64_t begin, int64_t end) {
    auto &call = *static_cast<Call *>(argument);
    if (call.kernel(call.buffers.data(), call.sizes, begin, end) != 0)
      call.faulted = true;
  }
};

template <typename T>
void update(T &kept, std::type_identity_t<T> value) {
  if (kept != value)
    kept = value;
}

class CpuExecutor final : public Executor {
public:
  CpuExecutor(const opweave_model &model, size_t threads)
      : descriptor(*model.descriptor),
        threadCount(std::min(threads == 0 ? SIZE_MAX : threads, ThreadPool::instance().capacity())),
        calls(descriptor.launches.size) {
    for (size_t i = 0; i < calls.size(); ++i) {
      calls[i].kernel = descriptor.launches.data[i].kernel;
      calls[i].buffers.resize(descriptor.launches.data[i].buffers.size);
    }
  }

  void run(Job &job) override {
    reserveWorkspace(job.segment->workspaceBytes.in(job.sizes.data()));
    if (!job.hasOutputMemory)
      placeOutputs(job);

    using Clock = std::chrono::steady_clock;
    for (size_t i = job.segment->firstLaunch; i < job.segment->endLaunch; ++i) {
      Clock::time_point start = job.profile ? Clock::now() : Clock::time_point();
      launch(descriptor.launches.data[i], calls[i], job);
      if (job.profile)
        job.addToProfile(i, descriptor.launches.data[i],
                         std::chrono::duration<double>(Clock::now() - start).count());
      if (job.observer)
        job.observer(job.observerData, i, calls[i].buffers.data(), calls[i].buffers.size());
    }
  }

  std::span<char> workspace() const override { return scratch; }
  size_t threads() const override { return callersPool ? callersPool->threads : threadCount; }
  const opweave_device &device() const override { return describeDevices(kCpuTarget).front(); }

  void borrowWorkspace(std::span<char> memory) override {
    if (reinterpret_cast<uintptr_t>(memory.data()) % OPWEAVE_WORKSPACE_ALIGNMENT != 0)
      refuseArgument("a workspace's address must be a multiple of " +
                     std::to_string(OPWEAVE_WORKSPACE_ALIGNMENT));
    scratch = memory;
    ownScratch = memory.data() ? nullptr : std::make_unique<Pages>();
  }

  void borrowThreads(const opweave_thread_pool *pool) override {
    if (pool && pool->threads == 0)
      refuseArgument("a pool has at least one thread");
    callersPool = pool ? std::optional(*pool) : std::nullopt;
  }

private:
  void reserveWorkspace(size_t bytes) {
    if (ownScratch) {
      scratch = {};
      ownScratch->reserve(bytes);
      scratch = {ownScratch->data(), ownScratch->size()};
    } else if (bytes > scratch.size()) {
      throw Failure(OPWEAVE_OUT_OF_MEMORY, "the workspace has " + std::to_string(scratch.size()) +
                                               " bytes, and this run needs " +
                                               std::to_string(bytes));
    }
  }

  void placeOutputs(Job &job) {
    bool readsFirstBlock = std::ranges::any_of(
        job.inputs, [&](const Operand &input) { return results[0].contains(input.data); });
    Pages &block = results[readsFirstBlock ? 1 : 0];
    size_t bytes = 0;
    for (const Operand &output : job.outputs)
      bytes += roundUp(output.bytes, kOutputAlignment);
    block.reserve(bytes);
    char *next = block.data();
    for (Operand &output : job.outputs) {
      output.data = next;
      next += roundUp(output.bytes, kOutputAlignment);
    }
  }

  char *addressOf(const artifact::Buffer &buffer, const Job &job) const {
    int64_t position = buffer.position.in(job.sizes.data());
    if (buffer.space == artifact::Space::Workspace)
      return scratch.data() + position;
    if (buffer.space == artifact::Space::Weights)
      return const_cast<char *>(descriptor.weights.data) + position;
    return (buffer.space == artifact::Space::Input ? job.inputs : job.outputs)[position].data;
  }

  void launch(const artifact::Launch &launch, Call &call, const Job &job) {
    const int64_t *sizes = job.sizes.data();
    update(call.sizes, sizes);
    for (size_t i = 0; i < call.buffers.size(); ++i)
      update(call.buffers[i], addressOf(launch.buffers.data[i], job));
    int64_t work = launch.flops.in(sizes) + kBytesAsWork * launch.bytes.in(sizes);
    ThreadPool::Job tasks{Call::runTasks, &call, launch.tasks.in(sizes)};
    size_t useful = std::min<size_t>(threads(), work / kWorkPerThread);
    if (callersPool)
      runOn(*callersPool, tasks, useful);
    else
      ThreadPool::instance().run(tasks, useful);
    if (call.faulted) {
      call.faulted = false;
      reportFault(launch);
    }
  }

  const artifact::Descriptor &descriptor;
  const size_t threadCount;
  std::optional<opweave_thread_pool> callersPool;
  std::span<char> scratch;
  /// Null while `scratch` is the caller's.
  std::unique_ptr<Pages> ownScratch = std::make_unique<Pages>();
  /// The second is used when a run's inputs lie in the first.
  std::array<Pages, 2> results;
  std::vector<Call> calls;
};

} // namespace

std::unique_ptr<Executor> makeCpuExecutor(const opweave_model &model, size_t threads) {
  return std::make_unique<CpuExecutor>(model, threads);
}

} // namespace opweave::runtime
