#pragma once

#include "opweave/Runtime/NativeCall.h"

#include <algorithm>
#include <climits>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

/// Calls a native operator by MXNet's conventions. Header-only, so that the runtime, the compiler
/// and the interpreter share it.
namespace opweave::native {

using Sizes = std::vector<int64_t>;

inline constexpr int64_t kMaxElements = int64_t{1} << 38;

class Fault : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

inline std::string describe(const Sizes &shape) {
  std::string text = "[";
  for (int64_t size : shape)
    text.append(text.size() > 1 ? ", " : "").append(std::to_string(size));
  return text + "]";
}

/// One thread at a time may use it. It keeps its storage between calls.
class Operator {
public:
  explicit Operator(const opweave_operator &declared) : declared(declared) {
    if (!declared.name || !declared.info)
      throw Fault("a native operator needs a name and an info");
    if (!info().forward || !info().infer_shape || !info().list_arguments || !info().list_outputs)
      fail("it needs forward, infer_shape, list_arguments and list_outputs");
    Lock lock(declared);
    arguments = list(info().list_arguments, info().p_list_arguments, "list_arguments");
    outputs = list(info().list_outputs, info().p_list_outputs, "list_outputs");
  }

  /// The shapes of the inputs and then of the outputs, as the operator wants them.
  std::vector<Sizes> inferShapes(std::span<const Sizes> inputs) {
    Lock lock(declared);
    infer(inputs);
    std::vector<Sizes> all;
    all.reserve(ranks.size());
    for (size_t i = 0; i < ranks.size(); ++i)
      all.emplace_back(pointers[i], pointers[i] + ranks[i]);
    return all;
  }

  /// Carries out a `weave.native` op. `allocate(i, bytes)` gives the memory of its result `i`.
  template <typename Allocate>
  void call(Entry entry, const int64_t *encodedShapes, std::span<const void *const> inputs,
            size_t resultCount, Allocate &&allocate) {
    size_t words = decode(encodedShapes), inputCount = arguments.size();
    if (shapes.size() != inputCount + outputs.size() ||
        std::pair(inputs.size(), resultCount) != countsOf(entry))
      fail("it has other inputs, outputs or flags than when the model was compiled");
    Lock lock(declared);
    // This comes before the other two as well, since an operator may rely on what it saw there.
    infer(std::span(shapes).first(inputCount));
    for (size_t i = 0; i < shapes.size(); ++i) {
      std::span wanted(pointers[i], ranks[i]);
      if (entry == Entry::InferShape && i >= inputCount && wanted.size() == shapes[i].size())
        shapes[i].assign(wanted.begin(), wanted.end());
      if (!std::ranges::equal(shapes[i], wanted))
        refuse(i, shapes[i], {wanted.begin(), wanted.end()});
    }
    if (entry == Entry::InferShape)
      encode(static_cast<int64_t *>(allocate(0, words * sizeof(int64_t))));
    else
      compute(entry, inputs, resultCount, allocate);
  }

  /// `position` counts the inputs and then the outputs.
  [[noreturn]] void refuse(size_t position, const Sizes &shape, const Sizes &wanted) const {
    fail(nameOf(position) + " has the shape " + describe(shape) + ", and infer_shape wants " +
         describe(wanted) +
         (position < arguments.size() ? "" : "; compile the model for these sizes, with --dim"));
  }

  [[noreturn]] void fail(const std::string &why) const {
    throw Fault("the native operator " + std::string(declared.name) + ": " + why);
  }

  opweave_operator declared;
  std::vector<std::string> arguments, outputs;

private:
  class Lock {
  public:
    explicit Lock(const opweave_operator &declared) : declared(declared) {
      opweave_operator_lock(&declared);
    }
    Lock(const Lock &) = delete;
    Lock &operator=(const Lock &) = delete;
    ~Lock() { opweave_operator_unlock(&declared); }

  private:
    const opweave_operator &declared;
  };

  const opweave_native_op_info &info() const { return *declared.info; }
  bool has(opweave_operator_flag flag) const { return (declared.flags & flag) != 0; }

  std::string nameOf(size_t position) const {
    return position < arguments.size()
               ? "its input '" + arguments[position] + "'"
               : "its output '" + outputs[position - arguments.size()] + "'";
  }

  void checkError(const char *callback) const {
    if (const char *message = declared.take_error ? declared.take_error() : nullptr)
      fail(std::string(callback) + " failed: " + message);
  }

  std::vector<std::string> list(void (*callback)(char ***, void *), void *payload,
                                const char *name) const {
    char **listed = nullptr;
    callback(&listed, payload);
    checkError(name);
    std::vector<std::string> names;
    while (listed && *listed)
      names.emplace_back(*listed++);
    return names;
  }

  /// How many tensors `entry` reads and writes.
  std::pair<size_t, size_t> countsOf(Entry entry) const {
    if (entry == Entry::Backward)
      return {arguments.size() + outputs.size() * (has(OPWEAVE_NO_OUT_GRAD) ? 1 : 2),
              arguments.size()};
    return entry == Entry::Forward ? std::pair(arguments.size(), outputs.size())
                                   : std::pair<size_t, size_t>(0, 1);
  }

  /// Returns the number of words.
  size_t decode(const int64_t *words) {
    const int64_t *next = words;
    shapes.resize(*next++);
    for (Sizes &shape : shapes) {
      shape.assign(next + 1, next + 1 + *next);
      next += 1 + *next;
    }
    return next - words;
  }

  void encode(int64_t *next) const {
    *next++ = std::ssize(shapes);
    for (const Sizes &shape : shapes) {
      *next++ = std::ssize(shape);
      next = std::ranges::copy(shape, next).out;
    }
  }

  template <typename Allocate>
  void compute(Entry entry, std::span<const void *const> inputs, size_t resultCount,
               Allocate &allocate) {
    bool isForward = entry == Entry::Forward;
    if (!isForward && !info().backward)
      fail("it has no backward");
    clear();
    std::span<const Sizes> all = shapes;
    size_t reads = 0, writes = 0;
    for (int tag = 0; data.size() < inputs.size() + resultCount; ++tag)
      for (const Sizes &shape :
           tag % 2 == 0 ? all.first(arguments.size()) : all.last(outputs.size())) {
        size_t count = countOf(shape);
        data.push_back(tag == (isForward ? OPWEAVE_OUT_DATA : OPWEAVE_IN_GRAD)
                           ? static_cast<float *>(allocate(writes++, count * sizeof(float)))
                           : stage(static_cast<const float *>(inputs[reads++]), count));
        tags.push_back(tag);
        append(shape);
      }
    (isForward ? info().forward : info().backward)(
        static_cast<int>(data.size()), data.data(), ranks.data(), pointers.data(), tags.data(),
        isForward ? info().p_forward : info().p_backward);
    checkError(native::nameOf(entry));
  }

  size_t countOf(const Sizes &shape) const {
    int64_t count = std::ranges::count(shape, 0) ? 0 : 1;
    for (int64_t size : shape)
      if (__builtin_mul_overflow(count, size, &count) || count > kMaxElements)
        fail("a tensor of the shape " + describe(shape) + " is too large");
    return count;
  }

  void clear() {
    tags.clear();
    data.clear();
    ranks.clear();
    pointers.clear();
  }

  void append(const Sizes &shape) {
    if (std::ranges::any_of(shape, [](int64_t size) { return size > UINT_MAX; }))
      fail("a size of the shape " + describe(shape) + " does not fit in 32 bits");
    if (narrowShapes.size() == ranks.size())
      narrowShapes.emplace_back();
    std::vector<unsigned> &narrow = narrowShapes[ranks.size()];
    // Even a scalar's shape has an address.
    narrow.reserve(1);
    narrow.assign(shape.begin(), shape.end());
    ranks.push_back(static_cast<int>(shape.size()));
    pointers.push_back(narrow.data());
  }

  void infer(std::span<const Sizes> inputs) {
    clear();
    for (const Sizes &shape : inputs)
      append(shape);
    ranks.resize(inputs.size() + outputs.size(), 0);
    pointers.resize(ranks.size(), nullptr);
    info().infer_shape(static_cast<int>(ranks.size()), ranks.data(), pointers.data(),
                       info().p_infer_shape);
    checkError("infer_shape");
    for (size_t i = 0; i < ranks.size(); ++i)
      if (!pointers[i] || ranks[i] < 0)
        fail("infer_shape gives " + nameOf(i) + " no shape");
  }

  /// MXNet lets an operator overwrite what it reads, and ours may be weights or the caller's.
  float *stage(const float *tensor, size_t count) {
    if (has(OPWEAVE_KEEPS_INPUTS))
      return const_cast<float *>(tensor);
    copies.resize(std::max(copies.size(), data.size() + 1));
    copies[data.size()].assign(tensor, tensor + count);
    return copies[data.size()].data();
  }

  std::vector<Sizes> shapes;
  std::vector<int> ranks, tags;
  std::vector<unsigned *> pointers;
  std::vector<float *> data;
  std::vector<std::vector<unsigned>> narrowShapes;
  std::vector<std::vector<float>> copies;
};

} // namespace opweave::native
