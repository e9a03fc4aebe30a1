// The module `opweave._runtime`.
#include "Arrays.h"
#include "Operators.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <memory>
#include <vector>

namespace opweave::python {
namespace {

struct Port {
  explicit Port(const opweave_port &port)
      : declared(&port), name(decode(port.name)), dtype(dtypeOf(port.type)) {}

  /// The fields of `opweave.Port`.
  nb::tuple describe() const {
    nb::list shape;
    for (size_t axis = 0; axis < declared->rank; ++axis)
      if (declared->shape[axis] >= 0)
        shape.append(declared->shape[axis]);
      else
        shape.append(decode(declared->size_names[axis]));
    return nb::make_tuple(name, dtype, nb::tuple(shape));
  }

  const opweave_port *declared;
  nb::str name;
  nb::object dtype;
};

nb::list describe(const std::vector<Port> &ports) {
  nb::list described;
  for (const Port &port : ports)
    described.append(port.describe());
  return described;
}

/// What one run needs. It is kept for the next, so that a run allocates only its results.
struct Caller {
  std::unique_ptr<opweave_context, void (*)(opweave_context *)> context{nullptr,
                                                                        opweave_context_free};
  std::vector<nb::object> arrays;
  std::vector<opweave_tensor> inputs, outputs;
  /// The inputs' shapes, which another thread could change in the arrays.
  std::vector<std::vector<int64_t>> shapes;
};

class Model {
public:
  /// Messages say `name` in place of `path`.
  Model(const std::string &path, const nb::str &name, size_t threads,
        std::optional<std::string> device, const Operators &operators)
      : threads(threads), device(std::move(device)), operators(operators) {
    opweave_model *loaded = nullptr;
    if (opweave_status status = opweave_model_load(path.c_str(), &loaded); status != OPWEAVE_OK)
      raise(status,
            nb::cast<std::string>(decode(opweave_last_error()).attr("replace")(path, name)));
    model.reset(loaded);
    while (const opweave_port *port = opweave_model_input(loaded, inputs.size()))
      inputs.emplace_back(*port);
    while (const opweave_port *port = opweave_model_output(loaded, outputs.size()))
      outputs.emplace_back(*port);
    idle.push_back(takeCaller());
    actualThreads = opweave_context_threads(idle[0]->context.get());
    actualDevice = opweave_context_device(idle[0]->context.get())->id;
  }
  Model(const Model &) = delete;
  Model &operator=(const Model &) = delete;
  ~Model() = default;

  nb::dict run(nb::handle given) {
    auto giveBack = [this](Caller *used) {
      used->arrays.clear();
      idle.emplace_back(used);
    };
    std::unique_ptr<Caller, decltype(giveBack)> caller(takeCaller().release(), giveBack);
    readInputs(given, *caller);
    opweave_status status = OPWEAVE_OK;
    {
      nb::gil_scoped_release unlocked;
      status = opweave_run(caller->context.get(), caller->inputs.data(), inputs.size(),
                           caller->outputs.data(), outputs.size());
    }
    check(status);
    nb::dict results;
    for (size_t i = 0; i < outputs.size(); ++i)
      results[outputs[i].name] = copyOf(caller->outputs[i], outputs[i].dtype);
    return results;
  }

  std::vector<Port> inputs, outputs;
  size_t actualThreads = 0;
  std::string actualDevice;

private:
  std::unique_ptr<Caller> takeCaller() {
    if (!idle.empty()) {
      std::unique_ptr<Caller> caller = std::move(idle.back());
      idle.pop_back();
      return caller;
    }
    opweave_context *context = nullptr;
    check(opweave_context_create_on(model.get(), device ? device->c_str() : nullptr, threads,
                                    &context));
    auto caller = std::make_unique<Caller>();
    caller->context.reset(context);
    check(opweave_context_set_operators(context, operators.all.data(), operators.all.size()));
    caller->inputs.resize(inputs.size());
    caller->shapes.resize(inputs.size());
    caller->outputs.resize(outputs.size());
    return caller;
  }

  /// Collects the arrays if `given` is a dict of just those, all ready for the kernels.
  bool findReadable(nb::handle given, std::vector<nb::object> &arrays) const {
    arrays.clear();
    if (!PyDict_CheckExact(given.ptr()) || nb::len(given) != inputs.size())
      return false;
    for (const Port &port : inputs) {
      PyObject *value = PyDict_GetItem(given.ptr(), port.name.ptr());
      if (!value || !isReadable(value, port.dtype))
        return false;
      arrays.push_back(nb::borrow(value));
    }
    return true;
  }

  void readInputs(nb::handle given, Caller &caller) const {
    if (!findReadable(given, caller.arrays) &&
        !findReadable(nb::find(this).attr("_conform")(given), caller.arrays))
      raise("InputError", "the inputs cannot be read as dense arrays");
    for (size_t i = 0; i < inputs.size(); ++i) {
      opweave_tensor &view = caller.inputs[i] = viewOf(caller.arrays[i], inputs[i].declared->type);
      caller.shapes[i].assign(view.shape, view.shape + view.rank);
      view.shape = caller.shapes[i].data();
    }
  }

  size_t threads;
  std::optional<std::string> device;
  /// The Python subclass keeps them alive.
  const Operators &operators;
  std::unique_ptr<opweave_model, void (*)(opweave_model *)> model{nullptr, opweave_model_free};
  /// The GIL guards it. A mutex could be held by a thread that a forked child does not have.
  std::vector<std::unique_ptr<Caller>> idle;
};

} // namespace
} // namespace opweave::python

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro declares it.
NB_MODULE(_runtime, module) {
  using namespace opweave::python;
  importNumPy();
  // A daemon thread, or a global of the user's, may hold a model until the process ends.
  nb::set_leak_warnings(false);
  module.attr("version") = OPWEAVE_VERSION;
  module.def("array_of_dlpack", arrayOfDlpack);
  nb::class_<Operators>(module, "Operators")
      .def(nb::init<>())
      .def("add_plugin", &Operators::addPlugin)
      .def("add_python", &Operators::addPython);
  nb::class_<Model>(module, "Model")
      .def(nb::init<const std::string &, const nb::str &, size_t, std::optional<std::string>,
                    const Operators &>(),
           nb::arg("path"), nb::arg("name"), nb::arg("threads"), nb::arg("device").none(),
           nb::arg("operators"))
      .def("run", &Model::run, nb::arg("inputs"),
           "Returns the outputs by name, as new arrays. Any number of threads may call it.")
      .def("_inputs", [](const Model &model) { return describe(model.inputs); })
      .def("_outputs", [](const Model &model) { return describe(model.outputs); })
      .def_ro("threads", &Model::actualThreads)
      .def_ro("device", &Model::actualDevice);
}
