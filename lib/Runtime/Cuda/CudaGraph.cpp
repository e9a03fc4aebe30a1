#include "CudaGraph.h"

namespace opweave::runtime::cuda {
namespace {

class CudaGraph final : public Commands {
public:
  explicit CudaGraph(Context context) : context(context) {}
  ~CudaGraph() override {
    Current current(context);
    if (isCapturing)
      cu().endCapture(stream, &graph);
    if (executable)
      cu().destroyGraphExec(executable);
    if (graph)
      cu().destroyGraph(graph);
    for (Event event : events)
      cu().destroyEvent(event);
    if (stream)
      cu().destroyStream(stream);
  }

  /// Not the constructor, so that a failure frees what was made.
  void begin(size_t marks) {
    Current current(context);
    // These flags let the process's other threads use CUDA, and its default stream, meanwhile.
    check(cu().createStream(&stream, kNonBlocking), "make a stream");
    for (Event event = nullptr; events.size() < marks; events.push_back(event))
      check(cu().createEvent(&event, 0), "make an event");
    check(cu().beginCapture(stream, kRelaxedCapture), "record a graph");
    isCapturing = true;
  }

  void copy(uint64_t to, uint64_t from, size_t bytes) override {
    Current current(context);
    check(cu().copy(to, from, bytes, stream), "record a copy");
  }

  void launch(const Kernel &kernel, uint32_t width, uint32_t height,
              std::span<const uint64_t> words) override {
    Current current(context);
    const auto &loaded = static_cast<const LoadedKernel &>(kernel);
    std::vector<void *> parameters;
    for (const uint64_t &word : words)
      parameters.push_back(const_cast<uint64_t *>(&word));
    check(cu().launch(loaded.function, width, height, 1, loaded.threads, 1, 1,
                      /*dynamic shared bytes*/ 0, stream, parameters.data(), nullptr),
          "record a launch");
  }

  void mark() override {
    Current current(context);
    // Without the flag, a captured event only orders streams, and has no time.
    check(cu().recordEvent(events[marked++], stream, kRecordInGraph), "record an event");
  }

  void finish() override {
    Current current(context);
    isCapturing = false;
    check(cu().endCapture(stream, &graph), "record a graph");
    check(cu().instantiate(&executable, graph, 0), "build a graph");
  }

  void run() override {
    Current current(context);
    check(cu().launchGraph(executable, stream), "start a run");
    check(cu().synchronize(stream), "finish a run");
  }

  double secondsAfter(size_t mark) override {
    Current current(context);
    float milliseconds = 0;
    check(cu().getMilliseconds(&milliseconds, events[mark], events[mark + 1]), "time a kernel");
    return milliseconds * 1e-3;
  }

private:
  Context context;
  Stream stream = nullptr;
  Graph graph = nullptr;
  GraphExec executable = nullptr;
  std::vector<Event> events;
  size_t marked = 0;
  bool isCapturing = false;
};

} // namespace

std::unique_ptr<Commands> beginGraph(Context context, size_t marks) {
  auto commands = std::make_unique<CudaGraph>(context);
  commands->begin(marks);
  return commands;
}

} // namespace opweave::runtime::cuda
