#pragma once

#include "opweave/Runtime/DeviceProgram.h"

#include <memory>
#include <string>
#include <vector>

/// What the runtime needs of a GPU's API. Every failure is a `Failure`.
namespace opweave::runtime {

/// More than any machine has, and so small that sums of sizes do not overflow.
inline constexpr int64_t kMaxBytes = int64_t{1} << 48;

constexpr size_t roundUp(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

/// Owns something of a driver's.
struct Resource {
  Resource() = default;
  Resource(const Resource &) = delete;
  Resource &operator=(const Resource &) = delete;
  virtual ~Resource() = default;
};

enum class Place : uint8_t { Device, Host };

/// Kernels and copies reach it at `address`, whatever its place.
struct Memory : Resource {
  uint64_t address = 0;
  /// Null where the host cannot read it at speed, which `Place::Host` rules out.
  char *host = nullptr;
};

struct Kernel : Resource {};

/// Steps that are recorded once and run many times, by one thread at a time. Each step sees what
/// those before it wrote.
class Commands : public Resource {
public:
  virtual void copy(uint64_t to, uint64_t from, size_t bytes) = 0;
  virtual void launch(const Kernel &kernel, uint32_t width, uint32_t height,
                      std::span<const uint64_t> words) = 0;
  /// Notes the time.
  virtual void mark() = 0;
  /// Ends the recording.
  virtual void finish() = 0;

  /// Returns when the host can read the results.
  virtual void run() = 0;
  /// From a mark to the next, in the last run.
  virtual double secondsAfter(size_t mark) = 0;
};

/// One GPU. Any number of threads may use it, and it lasts as long as the process.
class Device : public Resource {
public:
  /// What keeps it from running `program`, or any program if that is null, and what to do about it.
  /// Empty if nothing does.
  virtual std::string objection(const artifact::DeviceProgram *program) const = 0;
  /// Comes before any of the following, under a lock. It does nothing the second time.
  virtual void open() = 0;

  /// `purpose` is for messages.
  std::unique_ptr<Memory> allocate(size_t bytes, Place place, const char *purpose);
  /// Whether kernels can reach these bytes.
  virtual bool holds(uint64_t address, size_t bytes) = 0;
  void write(uint64_t address, std::span<const char> data);
  void read(uint64_t address, std::span<char> data);
  void copyNow(uint64_t to, uint64_t from, size_t bytes);
  virtual std::unique_ptr<Kernel> build(const artifact::DeviceKernel &kernel) = 0;
  /// The recording will have this many `marks`.
  virtual std::unique_ptr<Commands> record(size_t marks) = 0;

  /// Such as "cuda:0 (NVIDIA A100)".
  std::string label() const { return std::string(description.id) + " (" + description.name + ")"; }

  /// Its driver fills in all but the id.
  opweave_device description{};
  size_t maxAllocation = kMaxBytes;

protected:
  /// Null if the memory is full.
  virtual std::unique_ptr<Memory> tryAllocate(size_t bytes, Place place) = 0;
};

/// Each opens its driver. It throws, with the reason, rather than return no devices.
std::vector<std::unique_ptr<Device>> findVulkanDevices();
std::vector<std::unique_ptr<Device>> findCudaDevices();

/// What all contexts of a model share on one device.
struct Resident {
  Resident(Device &device, const artifact::DeviceProgram &program, std::span<const char> packed);

  std::unique_ptr<Memory> weights;
  std::vector<std::unique_ptr<Kernel>> kernels;
};

} // namespace opweave::runtime
