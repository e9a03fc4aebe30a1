#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <vector>

namespace opweave::runtime {

/// How many threads the affinity mask and the cgroup's quota let this process keep busy.
size_t availableThreads();

/// The process's workers. They start when first needed, spin briefly after a job, and then sleep.
class ThreadPool {
public:
  struct Job {
    void (*run)(void *argument, int64_t begin, int64_t end);
    void *argument;
    int64_t tasks;
  };

  static ThreadPool &instance();
  size_t capacity() const { return shares.size(); }

  /// Runs all tasks on up to `threads` threads, the caller among them. Each thread starts on the
  /// same contiguous share in every job, so it tends to read what it wrote, and then helps the
  /// others. While another caller has the pool, this one works alone.
  void run(const Job &job, size_t threads);

private:
  struct alignas(64) Share {
    std::atomic<int64_t> next;
    int64_t end;
  };

  ThreadPool() : shares(availableThreads()) {}
  void startWorkers(size_t threads);
  void serve(size_t worker);
  uint64_t awaitJob(size_t worker, uint64_t lastEpoch);
  void work(size_t thread, size_t threads);

  /// The job's epoch, how many threads may join it (0 once it closes), and how many are in it.
  alignas(64) std::atomic<uint64_t> state = 0;
  Job current{};
  alignas(64) std::atomic_flag isTaken;
  std::atomic<size_t> sleepers = 0;
  size_t workers = 0;
  uint64_t epoch = 0;
  alignas(64) std::vector<Share> shares;
  std::mutex sleepMutex;
  std::condition_variable wakeUp;
};

} // namespace opweave::runtime
