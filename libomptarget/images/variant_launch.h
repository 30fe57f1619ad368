// One launch of one variant of a kernel that davit-link built: its geometry, memory and arguments.
#pragma once

#include "libomptarget/device/formula.h"
#include "libomptarget/device/team_size_tuner.h"
#include "libomptarget/images/loaded_image.h"

namespace davit {

/// A variant that is ready to launch. It refers to nothing in the program's binary.
struct ReadyVariant {
  Module::Kernel kernel;
  KernelTraits traits;
  std::vector<Image::Parameter> parameters;
  WorkspaceNeeds workspace;
  LaunchFacts facts;
  bool takes_dynamic_group_memory;
  std::unique_ptr<TeamSizeTuner> tuner = std::make_unique<TeamSizeTuner>();
};

/// The launch values that belong to an image on a device.
class ImageValues {
public:
  Device &device;
  const int device_count;
  const uint64_t least_stack;
  const fortran::HostRuntime *const fortran_runtime;
  char *data = nullptr;

  virtual Result<char *> indirect_calls() = 0;
  virtual Result<uint64_t> clock_hertz() = 0;

protected:
  explicit ImageValues(const ImageToLoad &source);
  ~ImageValues() = default;
};

class VariantLaunch {
public:
  VariantLaunch(ImageValues &image, const ReadyVariant &variant, const KernelCall &call);

  /// Null if the variant does not assume a single pass, or this launch has one.
  const char *obstacle_to_single_pass() const;
  /// `obstacle` is as in KernelUsage.
  Status submit(Queue &queue, const char *obstacle = nullptr);

private:
  Status submit_tuned(Queue &queue);
  Status submit_batches(Queue &queue);
  Status submit_batch(Queue &queue);
  Status reserve(Queue &queue);
  Status add_parameter(const Image::Parameter &parameter, Queue &queue, LaunchArguments &arguments);

  ImageValues &image_;
  const davit_device_info &device_;
  const ReadyVariant &variant_;
  const KernelCall &call_;
  LaunchRequest request_; ///< With what the captures tell.
  const FormulaValues computed_;
  const char *obstacle_ = nullptr;

  /// What it has in the queue's scratch buffer: Scratch, TargetVariables and Workspace.
  Workspace sizes_;
  char *scratch_ = nullptr;
  char *target_variables_ = nullptr;
  char *workspace_ = nullptr;

  Geometry batch_; ///< The teams that are launched together.
  uint64_t first_team_ = 0;
  uint64_t team_count_ = 0; ///< Of all batches.
};

} // namespace davit
