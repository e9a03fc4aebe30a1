#pragma once

#include "Errors.h"

#include <deque>
#include <vector>

namespace opweave::python {

/// An operator written in Python, behind the struct that the runtime and the compiler call.
struct PythonOperator {
  /// An `opweave._operators.Adapter`.
  nb::object adapter;
  std::string name, onnxDomain;
  std::vector<std::string> arguments, outputs;
  std::vector<char *> argumentList, outputList;
  opweave_native_op_info info{};
};

/// The native operators of one model.
class Operators {
public:
  Operators() = default;
  Operators(const Operators &) = delete;
  Operators &operator=(const Operators &) = delete;
  ~Operators() = default;

  void addPlugin(const nb::bytes &path);
  void addPython(const nb::object &adapter);

  std::vector<opweave_operator> all;

private:
  std::deque<PythonOperator> inPython;
};

} // namespace opweave::python
