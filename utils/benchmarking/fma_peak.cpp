// Prints the GFLOP/s of float32 multiply-adds that touch no memory, on the given number of threads.

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

#include <sched.h>

namespace {

// There must be enough independent chains to hide the latency on every pipe, and no more than
// there are registers.
#if defined(__AVX512F__)
constexpr int lanes = 16, chains = 24;
#elif defined(__AVX__)
constexpr int lanes = 8, chains = 12;
#elif defined(__aarch64__)
constexpr int lanes = 4, chains = 24;
#else
constexpr int lanes = 4, chains = 12;
#endif

constexpr int steps = 20'000'000;
constexpr int trials = 10;

using Vector = float __attribute__((ext_vector_type(lanes)));

// The attribute keeps clang from halving 512-bit vectors on CPUs where it prefers 256 bits.
__attribute__((min_vector_width(lanes * 32))) void multiplyAdd() {
  // Volatile values keep the compiler from merging the chains or dropping the loop.
  volatile Vector opaque = 1e-9F;
  const Vector factor = opaque;
  std::array<Vector, chains> sums;
#pragma unroll
  for (Vector &sum : sums)
    sum = opaque;
  for (int step = 0; step < steps; ++step) {
#pragma unroll
    for (Vector &sum : sums)
      sum += sum * factor;
  }
#pragma unroll
  for (const Vector &sum : sums)
    opaque = sum;
}

std::vector<int> allowedCpus() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
    std::perror("sched_getaffinity");
    std::exit(1);
  }
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu)
    if (CPU_ISSET(cpu, &allowed))
      cpus.push_back(cpu);
  return cpus;
}

// A trial is so short that the scheduler may leave all its threads on the core that started them.
void multiplyAddOn(int cpu) {
  cpu_set_t only;
  CPU_ZERO(&only);
  CPU_SET(cpu, &only);
  if (sched_setaffinity(0, sizeof only, &only) != 0)
    std::perror("sched_setaffinity");
  multiplyAdd();
}

double measureGflops(int threads) {
  const std::vector<int> cpus = allowedCpus();
  const auto start = std::chrono::steady_clock::now();
  std::vector<std::jthread> workers;
  for (int thread = 0; thread < threads; ++thread)
    workers.emplace_back(multiplyAddOn, cpus[thread % cpus.size()]);
  workers.clear();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  return 2.0 * lanes * chains * steps * threads / elapsed.count() / 1e9;
}

} // namespace

int main(int argc, char **argv) {
  const int threads = argc > 1 ? std::atoi(argv[1]) : 1;
  double best = 0;
  for (int trial = 0; trial < trials; ++trial)
    best = std::max(best, measureGflops(threads));
  std::printf("%.1f\n", best);
}
