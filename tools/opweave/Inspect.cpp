// The commands that show what the compiler did: inspect and report.
#include "Inputs.h"
#include "Loading.h"
#include "Timing.h"
#include "opweave/Report/Page.h"
#include "opweave/Support/Files.h"

namespace opweave::cli {
namespace {

facts::Model describeArtifact(const Options &options) {
  refuseCompileOptions(options);
  opweave_model *opened = nullptr;
  if (opweave_model_open(options.model.c_str(), &opened) != OPWEAVE_OK)
    throw Error(opweave_last_error());
  std::unique_ptr<opweave_model, void (*)(opweave_model *)> artifact(opened, opweave_model_free);
  return facts::ofArtifact(options.model, opened, chooseSizes(options, inputPortsOf(opened)));
}

facts::Model describeModel(const Options &options, Compilation &compilation) {
  return facts::ofModel(options.model, compilation, [&] {
    std::vector<InputPort> ports = inputPortsOf(compilation.inputs());
    Sizes sizes = namesInputs(options)
                      ? Sizes{sizesOf(ports, readInputs(options, ports, compilation.script()))}
                      : chooseSizes(options, ports);
    // The reader has put these into the shapes.
    sizes.values.merge(parseFixedSizes(options).dims);
    return sizes;
  });
}

void addProfile(facts::Model &model, const Options &options, std::unique_ptr<Compilation> planned) {
  Script script = planned->script();
  cpu::Target target = planned->target();
  TemporaryFile artifact("so");
  writeArtifact(std::move(planned), artifact.path());
  Session session(artifact.path(), options.threads, options.device, loadPlugins(options));
  std::vector<HostTensor> inputs =
      readOrMakeInputs(options, inputPortsOf(session.model.get()), script);
  std::vector<opweave_tensor> views = Session::viewsOf(inputs);
  auto runOnce = [&] { session.run(views); };
  timeCalls(options.seconds * kWarmUpShare, runOnce);
  for (auto [kernel, timed] :
       llvm::zip(model.kernels, profileKernels(session, options.seconds, runOnce)))
    kernel.measuredMilliseconds = timed.seconds * 1e3;
  model.roofline = facts::Roofline::of(
      target, static_cast<int64_t>(opweave_context_threads(session.context.get())),
      facts::measureGigahertz());
}

} // namespace

void inspect(const Options &options) {
  facts::Model model = isArtifact(options.model) ? describeArtifact(options)
                                                 : describeModel(options, *openModel(options));
  fmt::print("{}", options.json ? facts::toJson(model, 2) + "\n" : facts::toText(model));
}

void report(const Options &options) {
  checkNotTheModel(options.model, options.output);
  std::unique_ptr<Compilation> compilation = openModel(options);
  facts::Model model = describeModel(options, *compilation);
  if (options.profile)
    addProfile(model, options, std::move(compilation));
  writeFile(options.output, facts::toPage(model));
}

} // namespace opweave::cli
