#pragma once

#include "Draws.h"
#include "Walker.h"

#include <optional>

/// Checks one caller's inputs and describes the results, on any device.
struct opweave_context { // NOLINT(readability-identifier-naming)
public:
  using Binding = opweave::runtime::Binding;

  opweave_context(const opweave_model &model, std::string_view device, size_t threads);

  void run(std::span<const opweave_tensor> inputs, std::span<opweave_tensor> outputs);
  void setOperators(std::span<const opweave_operator> operators) {
    if (walker)
      walker->natives.choose(operators);
  }
  void bindInput(size_t index, Binding binding) { bind(job.inputs, "input", index, binding); }
  void bindOutput(size_t index, Binding binding) { bind(job.outputs, "output", index, binding); }

  opweave::runtime::Job job;
  std::unique_ptr<opweave::runtime::Executor> executor;
  opweave::runtime::Draws draws;

private:
  using Inputs = std::span<const opweave_tensor>;

  bool isPlannedFor(Inputs inputs) const;
  void plan(Inputs inputs);
  void sizeOutputs(opweave::runtime::Job &last);
  opweave::runtime::Job &walk();
  void bind(std::span<opweave::runtime::Operand> operands, const char *role, size_t index,
            Binding binding) const;

  const opweave_model &model;
  const opweave::artifact::Descriptor &descriptor;
  /// Only for a model with control flow.
  std::optional<opweave::runtime::Walker> walker;
  bool isPlanned = false;
  std::vector<int64_t> inputSizes, outputSizes;
};
