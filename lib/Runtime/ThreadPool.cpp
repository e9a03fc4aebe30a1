#include "ThreadPool.h"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <thread>

namespace opweave::runtime {
namespace {

constexpr auto kSpinTime = std::chrono::microseconds(500);
constexpr int kSpinsBetweenYields = 256;

constexpr int kThreadsShift = 16, kEpochShift = 32;
constexpr uint64_t kFieldMask = 0xffff;

size_t threadsOf(uint64_t state) { return state >> kThreadsShift & kFieldMask; }
uint64_t epochOf(uint64_t state) { return state >> kEpochShift; }

void relax(int spins) {
  // On a crowded machine, the thread that this one waits for may need this core.
  if (spins % kSpinsBetweenYields == 0)
    return std::this_thread::yield();
#ifdef __x86_64__
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

} // namespace

ThreadPool &ThreadPool::instance() {
  // Never destroyed, so that exit does not wait for workers. A forked child has none of them, and
  // starts afresh.
  static ThreadPool *pool = [] {
    pthread_atfork(nullptr, nullptr, [] { pool = new ThreadPool; });
    return new ThreadPool;
  }();
  return *pool;
}

void ThreadPool::startWorkers(size_t threads) {
  try {
    for (; workers + 1 < threads; ++workers)
      std::thread([this, worker = workers + 1] { serve(worker); }).detach();
  } catch (const std::system_error &) {
    // The threads that exist take the shares of those that could not start.
    workers = threads - 1;
  }
}

void ThreadPool::run(const Job &job, size_t threads) {
  threads = std::min({threads, capacity(), static_cast<size_t>(job.tasks)});
  if (threads <= 1 || isTaken.test_and_set(std::memory_order_acquire))
    return job.run(job.argument, 0, job.tasks);
  startWorkers(threads);
  current = job;
  auto count = static_cast<int64_t>(threads);
  for (int64_t i = 0; i < count; ++i) {
    shares[i].next.store(job.tasks * i / count, std::memory_order_relaxed);
    shares[i].end = job.tasks * (i + 1) / count;
  }
  state = ++epoch << kEpochShift | threads << kThreadsShift;
  if (sleepers > 0) {
    std::scoped_lock lock(sleepMutex);
    wakeUp.notify_all();
  }

  work(0, threads);
  // Closing the job means that a worker that has not arrived yet is never waited for.
  state &= ~(kFieldMask << kThreadsShift);
  for (int spins = 1; (state & kFieldMask) != 0; ++spins)
    relax(spins);
  isTaken.clear(std::memory_order_release);
}

void ThreadPool::work(size_t thread, size_t threads) {
  for (size_t i = 0; i < threads; ++i) {
    Share &share = shares[(thread + i) % threads];
    for (int64_t begin = share.next; begin < share.end;) {
      int64_t end = begin + std::max<int64_t>((share.end - begin) / 4, 1);
      if (share.next.compare_exchange_weak(begin, end)) {
        current.run(current.argument, begin, end);
        begin = share.next;
      }
    }
  }
}

uint64_t ThreadPool::awaitJob(size_t worker, uint64_t lastEpoch) {
  uint64_t seen = 0;
  auto isInvited = [&] {
    seen = state;
    return epochOf(seen) != lastEpoch && worker < threadsOf(seen);
  };
  auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  for (int spins = 1; !isInvited(); ++spins) {
    relax(spins);
    if (spins % kSpinsBetweenYields == 0 && std::chrono::steady_clock::now() > deadline) {
      std::unique_lock lock(sleepMutex);
      ++sleepers;
      if (!isInvited())
        wakeUp.wait(lock);
      --sleepers;
      // The job that woke this worker may be over, but the next is close behind.
      deadline = std::chrono::steady_clock::now() + kSpinTime;
    }
  }
  return seen;
}

void ThreadPool::serve(size_t worker) {
  for (uint64_t lastEpoch = 0;;) {
    uint64_t seen = awaitJob(worker, lastEpoch);
    if (!state.compare_exchange_strong(seen, seen + 1))
      continue;
    lastEpoch = epochOf(seen);
    work(worker, threadsOf(seen));
    --state;
  }
}

} // namespace opweave::runtime
