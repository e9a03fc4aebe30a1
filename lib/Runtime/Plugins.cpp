#include "Plugins.h"

#include "Failure.h"

#include <dlfcn.h>
#include <pthread.h>

#include <mutex>

namespace opweave::runtime {
namespace {

/// One for all operators, since those of a plugin often share static storage. It is recursive, as
/// an operator may run a model.
std::recursive_mutex &operatorsMutex() {
  // The thread that holds it may be missing from a forked child.
  static std::recursive_mutex *mutex = [] {
    pthread_atfork(nullptr, nullptr, [] { mutex = new std::recursive_mutex; });
    return new std::recursive_mutex;
  }();
  return *mutex;
}

} // namespace

std::span<const opweave_operator> loadPlugin(const std::string &path) {
  // With no slash, dlopen would search the system's folders.
  std::string spelling = path.find('/') == std::string::npos ? "./" + path : path;
  void *library = dlopen(spelling.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!library)
    throw Failure(OPWEAVE_OPERATOR_FAILED, path + ": cannot load the plugin: " + dlerror());
  auto *list = reinterpret_cast<decltype(&opweave_plugin_v1)>(dlsym(library, "opweave_plugin_v1"));
  const opweave_operator *first = list ? list() : nullptr;
  if (!first)
    throw Failure(OPWEAVE_OPERATOR_FAILED,
                  path + ": it is not a plugin, as it gives no operators by opweave_plugin_v1");
  const opweave_operator *end = first;
  while (end->name)
    ++end;
  return {first, end};
}

} // namespace opweave::runtime

void opweave_operator_lock(const opweave_operator *op) {
  if ((op->flags & OPWEAVE_THREAD_SAFE) == 0)
    opweave::runtime::operatorsMutex().lock();
}

void opweave_operator_unlock(const opweave_operator *op) {
  if ((op->flags & OPWEAVE_THREAD_SAFE) == 0)
    opweave::runtime::operatorsMutex().unlock();
}
