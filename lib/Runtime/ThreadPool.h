#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <optional>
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
  /// The tasks of all jobs have numbers that follow on, so nothing is reset between jobs, and a
  /// worker that comes late to one finds it taken.
  struct Notice {
    Job job;
    int64_t firstNumber;
    size_t threads;
  };

  /// Only a thread that helps out takes this line from its owner.
  struct alignas(64) Share {
    /// Tasks of this share with lower numbers are taken.
    std::atomic<int64_t> next = 0;
    /// How many tasks the owner has ever finished, from any share.
    std::atomic<int64_t> finished = 0;
  };

  ThreadPool() : shares(availableThreads()) {}
  void startWorkers(size_t threads);
  void post(const Notice &notice);
  /// Empty if there is no job after the one at `lastNumber`, or if `worker` may not join it.
  std::optional<Notice> noticeFor(size_t worker, int64_t lastNumber) const;
  Notice awaitNotice(size_t worker, int64_t lastNumber);
  void serve(size_t worker);
  void work(size_t thread, const Notice &notice);

  /// The latest notice, in one cache line. Its number is negative while the rest changes.
  struct alignas(64) {
    std::atomic<int64_t> firstNumber = -1, tasks = 0;
    std::atomic<decltype(Job::run)> run = nullptr;
    std::atomic<void *> argument = nullptr;
    std::atomic<size_t> threads = 0;
  } board;
  alignas(64) std::atomic_flag isTaken;
  std::atomic<size_t> sleepers = 0;
  size_t workers = 0;
  int64_t postedTasks = 0;
  alignas(64) std::vector<Share> shares;
  std::mutex sleepMutex;
  std::condition_variable wakeUp;
};

} // namespace opweave::runtime
