// Runs an artifact where there is no `opweave`, as under an emulator. It reads the inputs from
// standard input, and writes the outputs to standard output. Each tensor is its
// name on a line; its type, rank and sizes as 64-bit words; and its elements.
//
// Given a number of callers, it also runs the model on that many threads at once, and fails unless
// all get the same bits.
#include "opweave/Support/ElementType.h"
#include "opweave/model.h"

#include <cstdio>
#include <cstdlib>
#include <future>
#include <map>

namespace {

constexpr int kRounds = 5;

struct Stored {
  opweave_type type;
  std::vector<int64_t> shape;
  std::vector<char> elements;

  opweave_tensor view() const { return {type, shape.size(), shape.data(), elements.data()}; }
};

[[noreturn]] void stop(const std::string &why) {
  std::fprintf(stderr, "%s\n", why.c_str());
  std::exit(1);
}

template <typename T>
T orStop(opweave::Result<T> result) {
  if (!result)
    stop(result.error());
  return std::move(*result);
}

size_t bytesOf(const opweave_tensor &tensor) {
  size_t bytes = opweave::findElementType(tensor.type)->bytes;
  for (size_t axis = 0; axis < tensor.rank; ++axis)
    bytes *= tensor.shape[axis];
  return bytes;
}

template <typename T>
std::vector<T> read(size_t count) {
  std::vector<T> values(count);
  if (std::fread(values.data(), sizeof(T), count, stdin) != count)
    stop("the input ends early");
  return values;
}

std::map<std::string, Stored> readTensors() {
  std::map<std::string, Stored> tensors;
  std::string name;
  for (int next = 0; (next = std::getchar()) != EOF;) {
    if (next != '\n') {
      name += static_cast<char>(next);
      continue;
    }
    std::vector<int64_t> header = read<int64_t>(2);
    Stored &tensor = tensors[name];
    tensor = {static_cast<opweave_type>(header[0]), read<int64_t>(header[1]), {}};
    tensor.elements = read<char>(bytesOf(tensor.view()));
    name.clear();
  }
  return tensors;
}

void write(const char *name, const opweave_tensor &tensor) {
  std::puts(name);
  std::vector<int64_t> header{tensor.type, static_cast<int64_t>(tensor.rank)};
  header.insert(header.end(), tensor.shape, tensor.shape + tensor.rank);
  std::fwrite(header.data(), sizeof(int64_t), header.size(), stdout);
  std::fwrite(tensor.data, 1, bytesOf(tensor), stdout);
}

std::string bitsOf(const std::vector<opweave_tensor> &tensors) {
  std::string bits;
  for (const opweave_tensor &tensor : tensors)
    bits.append(static_cast<const char *>(tensor.data), bytesOf(tensor));
  return bits;
}

/// Gives every other task to a new thread.
void onTwoThreads(void *, size_t count, void (*task)(void *, size_t), void *argument) {
  auto work = [=](size_t first) {
    for (size_t index = first; index < count; index += 2)
      task(argument, index);
  };
  std::future<void> other = std::async(std::launch::async, work, 1);
  work(0);
}

void runAsCaller(int caller, const opweave::Model &model, const std::vector<opweave_tensor> &inputs,
                 const std::string &expected) {
  for (int round = 0; round < kRounds; ++round) {
    opweave::Context context = orStop(opweave::Context::create(model));
    opweave_thread_pool pool{2, onTwoThreads, nullptr};
    if (caller % 4 == 0 && opweave_context_set_thread_pool(context.get(), &pool) != OPWEAVE_OK)
      stop(opweave_last_error());
    // Each thread has a last error of its own.
    if (context.run({}))
      stop("a run with no inputs succeeded");
    for (int run = 0; run < kRounds; ++run)
      if (bitsOf(orStop(context.run(inputs))) != expected)
        stop("callers got different results");
  }
}

} // namespace

int main(int argc, char **argv) {
  if (argc < 2)
    stop("usage: run_piped MODEL.so [CALLERS]");
  opweave::Model model = orStop(opweave::Model::load(argv[1]));
  opweave::Context context = orStop(opweave::Context::create(model));
  std::map<std::string, Stored> stored = readTensors();
  std::vector<opweave_tensor> inputs;
  for (const opweave_port &port : model.inputs())
    inputs.push_back(stored.at(port.name).view());
  std::vector<opweave_tensor> outputs = orStop(context.run(inputs));
  std::vector<std::future<void>> callers(argc > 2 ? std::stoi(argv[2]) : 0);
  for (size_t i = 0; i < callers.size(); ++i)
    callers[i] = std::async(std::launch::async, runAsCaller, i, model, inputs, bitsOf(outputs));
  callers.clear();
  for (size_t i = 0; i < outputs.size(); ++i)
    write(model.outputs()[i].name, outputs[i]);
}
