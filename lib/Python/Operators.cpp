#include "Operators.h"

#include "Arrays.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace opweave::python {
namespace {

thread_local std::string lastFailure;
thread_local bool hasFailed = false;

const char *takeError() { return std::exchange(hasFailed, false) ? lastFailure.c_str() : nullptr; }

/// Needs no GIL, and lets no exception into C.
template <typename Action>
void callPython(Action &&action) noexcept {
  nb::gil_scoped_acquire locked;
  try {
    action();
    return;
  } catch (const nb::python_error &error) {
    keepCause(error.value());
    nb::object text = nb::steal(PyObject_Repr(error.value().ptr()));
    const char *utf8 = text.is_valid() ? PyUnicode_AsUTF8(text.ptr()) : nullptr;
    PyErr_Clear();
    lastFailure = utf8 ? utf8 : "an exception";
  } catch (const std::exception &error) {
    lastFailure = error.what();
  }
  hasFailed = true;
}

const PythonOperator &operatorOf(void *payload) { return *static_cast<PythonOperator *>(payload); }

void inferShape(int, int *ranks, unsigned **shapes, void *payload) {
  thread_local std::vector<std::vector<unsigned>> inferred;
  callPython([&] {
    const PythonOperator &op = operatorOf(payload);
    std::vector<std::vector<unsigned>> given;
    given.reserve(op.arguments.size());
    for (size_t i = 0; i < op.arguments.size(); ++i)
      given.emplace_back(shapes[i], shapes[i] + ranks[i]);
    inferred = nb::cast<decltype(inferred)>(op.adapter.attr("infer_shape")(given));
    for (size_t i = 0; i < op.outputs.size(); ++i) {
      // Even a scalar's shape needs an address.
      inferred.at(i).reserve(1);
      ranks[given.size() + i] = static_cast<int>(inferred[i].size());
      shapes[given.size() + i] = inferred[i].data();
    }
  });
}

/// Python gets and gives arrays of its own, so it may keep them.
template <opweave_tag Written>
void compute(int count, float **data, int *ranks, unsigned **shapes, int *tags, void *payload) {
  callPython([&] {
    nb::object dtype = dtypeOf(OPWEAVE_FLOAT32);
    nb::list read, writtenShapes;
    std::vector<float *> written;
    for (int i = 0; i < count; ++i) {
      std::vector<int64_t> shape(shapes[i], shapes[i] + ranks[i]);
      if (tags[i] == Written) {
        writtenShapes.append(shape);
        written.push_back(data[i]);
      } else {
        read.append(copyOf({OPWEAVE_FLOAT32, shape.size(), shape.data(), data[i]}, dtype));
      }
    }
    const char *method = Written == OPWEAVE_OUT_DATA ? "forward" : "backward";
    nb::object results = operatorOf(payload).adapter.attr(method)(read, writtenShapes);
    for (size_t i = 0; i < written.size(); ++i)
      copyInto(written[i], results[i]);
  });
}

template <auto List>
void list(char ***names, void *payload) {
  *names = (static_cast<PythonOperator *>(payload)->*List).data();
}

std::vector<char *> endedByNull(std::vector<std::string> &names) {
  std::vector<char *> pointers;
  pointers.reserve(names.size() + 1);
  for (std::string &name : names)
    pointers.push_back(name.data());
  pointers.push_back(nullptr);
  return pointers;
}

} // namespace

void Operators::addPlugin(const nb::bytes &path) {
  const opweave_operator *found = nullptr;
  size_t count = 0;
  check(opweave_plugin_load(path.c_str(), &found, &count));
  all.insert(all.end(), found, found + count);
}

void Operators::addPython(const nb::object &adapter) {
  PythonOperator &op = inPython.emplace_back();
  op.adapter = adapter;
  op.name = nb::cast<std::string>(adapter.attr("name"));
  op.onnxDomain = nb::cast<std::string>(adapter.attr("onnx_domain"));
  op.arguments = nb::cast<std::vector<std::string>>(adapter.attr("arguments"));
  op.outputs = nb::cast<std::vector<std::string>>(adapter.attr("outputs"));
  op.argumentList = endedByNull(op.arguments);
  op.outputList = endedByNull(op.outputs);
  op.info = {compute<OPWEAVE_OUT_DATA>,
             nb::cast<bool>(adapter.attr("has_backward")) ? compute<OPWEAVE_IN_GRAD> : nullptr,
             inferShape,
             list<&PythonOperator::outputList>,
             list<&PythonOperator::argumentList>,
             &op,
             &op,
             &op,
             &op,
             &op};
  all.push_back({op.name.c_str(), &op.info, op.onnxDomain.empty() ? nullptr : op.onnxDomain.c_str(),
                 OPWEAVE_KEEPS_INPUTS | OPWEAVE_THREAD_SAFE, takeError});
}

} // namespace opweave::python
