// What is the same for every GPU API.
#include "Device.h"

#include "Failure.h"

#include <algorithm>
#include <cstring>

namespace opweave::runtime {
namespace {

/// Large copies go in pieces, so that they pin little of the host's memory.
constexpr size_t kPieceBytes = size_t{16} << 20;

} // namespace

std::unique_ptr<Memory> Device::allocate(size_t bytes, Place place, const char *purpose) {
  auto refuse = [&](const std::string &why) {
    return Failure(OPWEAVE_OUT_OF_MEMORY, label() + ": cannot allocate " + std::to_string(bytes) +
                                              " bytes for " + purpose + ": " + why);
  };
  if (bytes > maxAllocation)
    throw refuse("the device allows " + std::to_string(maxAllocation) +
                 " in one allocation; use smaller tensors, or another device");
  std::unique_ptr<Memory> memory =
      tryAllocate(roundUp(std::max<size_t>(bytes, 1), artifact::kDeviceAlignment), place);
  if (!memory)
    throw refuse(std::string(place == Place::Host ? "the host's" : "its") +
                 " memory is full; free some, or use smaller tensors");
  return memory;
}

void Device::copyNow(uint64_t to, uint64_t from, size_t bytes) {
  std::unique_ptr<Commands> commands = record(0);
  commands->copy(to, from, bytes);
  commands->finish();
  commands->run();
}

void Device::write(uint64_t address, std::span<const char> data) {
  auto staging = allocate(std::min(data.size(), kPieceBytes), Place::Host, "a copy");
  for (size_t done = 0; done < data.size(); done += kPieceBytes) {
    size_t bytes = std::min(data.size() - done, kPieceBytes);
    std::memcpy(staging->host, &data[done], bytes);
    copyNow(address + done, staging->address, bytes);
  }
}

void Device::read(uint64_t address, std::span<char> data) {
  auto staging = allocate(std::min(data.size(), kPieceBytes), Place::Host, "a copy");
  for (size_t done = 0; done < data.size(); done += kPieceBytes) {
    size_t bytes = std::min(data.size() - done, kPieceBytes);
    copyNow(staging->address, address + done, bytes);
    std::memcpy(&data[done], staging->host, bytes);
  }
}

Resident::Resident(Device &device, const artifact::DeviceProgram &program,
                   std::span<const char> packed)
    : weights(device.allocate(packed.size(), Place::Device, "the weights")) {
  device.write(weights->address, packed);
  for (const artifact::DeviceKernel &kernel : program.kernels.entries())
    kernels.push_back(device.build(kernel));
}

} // namespace opweave::runtime
