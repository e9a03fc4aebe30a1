#include "ThreadPool.h"

#include "opweave/Runtime/Shares.h"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <thread>

namespace opweave::runtime {
namespace {

constexpr auto kSpinTime = std::chrono::microseconds(500);
constexpr int kSpinsBetweenYields = 256;

/// A thread takes this part of what is left of a share, so that others can help near the end.
constexpr int64_t kBitesPerShare = 3;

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
  Notice notice{job, postedTasks, threads};
  postedTasks += job.tasks;
  post(notice);
  work(0, notice);
  // All tasks are taken now, so a worker that has not arrived yet is never waited for.
  auto finishedTasks = [&] {
    int64_t sum = 0;
    for (size_t i = 0; i <= workers; ++i)
      sum += shares[i].finished.load(std::memory_order_acquire);
    return sum;
  };
  for (int spins = 1; finishedTasks() != postedTasks; ++spins)
    relax(spins);
  isTaken.clear(std::memory_order_release);
}

void ThreadPool::post(const Notice &notice) {
  // Whoever sees any of these also sees that the old number is gone.
  board.firstNumber.store(-1, std::memory_order_relaxed);
  board.run.store(notice.job.run, std::memory_order_release);
  board.argument.store(notice.job.argument, std::memory_order_release);
  board.tasks.store(notice.job.tasks, std::memory_order_release);
  board.threads.store(notice.threads, std::memory_order_release);
  board.firstNumber = notice.firstNumber;
  if (sleepers > 0) {
    std::scoped_lock lock(sleepMutex);
    wakeUp.notify_all();
  }
}

std::optional<ThreadPool::Notice> ThreadPool::noticeFor(size_t worker, int64_t lastNumber) const {
  int64_t number = board.firstNumber;
  if (number <= lastNumber)
    return std::nullopt;
  Notice notice{{board.run, board.argument, board.tasks}, number, board.threads};
  return worker < notice.threads && board.firstNumber == number ? std::optional(notice)
                                                                : std::nullopt;
}

void ThreadPool::work(size_t thread, const Notice &notice) {
  const auto &[job, first, threads] = notice;
  std::atomic<int64_t> &finished = shares[thread].finished;
  for (size_t i = 0; i < threads; ++i) {
    size_t owner = (thread + i) % threads;
    auto boundary = [&](size_t share) {
      return first + job.tasks * static_cast<int64_t>(share) / static_cast<int64_t>(threads);
    };
    std::atomic<int64_t> &next = shares[owner].next;
    int64_t start = boundary(owner), stop = boundary(owner + 1);
    for (int64_t seen = next; seen < stop;) {
      int64_t begin = std::max(seen, start);
      int64_t end = stop - start <= kMostTasksInOneBite || job.tasks <= kMostTasksInWholeShares
                        ? stop
                        : begin + std::max<int64_t>((stop - begin) / kBitesPerShare, 1);
      if (!next.compare_exchange_weak(seen, end))
        continue;
      job.run(job.argument, begin - first, end - first);
      finished.store(finished.load(std::memory_order_relaxed) + end - begin,
                     std::memory_order_release);
      seen = end;
    }
  }
}

ThreadPool::Notice ThreadPool::awaitNotice(size_t worker, int64_t lastNumber) {
  using Clock = std::chrono::steady_clock;
  std::optional<Clock::time_point> deadline;
  for (int spins = 1;; ++spins) {
    if (std::optional<Notice> notice = noticeFor(worker, lastNumber))
      return *notice;
    relax(spins);
    if (spins % kSpinsBetweenYields != 0)
      continue;
    if (!deadline) {
      deadline = Clock::now() + kSpinTime;
    } else if (Clock::now() > *deadline) {
      std::unique_lock lock(sleepMutex);
      ++sleepers;
      if (!noticeFor(worker, lastNumber))
        wakeUp.wait(lock);
      --sleepers;
      // The job that woke this worker may be over, but the next is close behind.
      deadline.reset();
    }
  }
}

void ThreadPool::serve(size_t worker) {
  for (int64_t lastNumber = -1;;) {
    Notice notice = awaitNotice(worker, lastNumber);
    lastNumber = notice.firstNumber;
    work(worker, notice);
  }
}

} // namespace opweave::runtime
