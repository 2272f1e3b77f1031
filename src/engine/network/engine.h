// A cfg with its parameters, on a device and its threads: all that the runs of one network share.
#pragma once

#include "engine/core/thread_pool.h"
#include "engine/network/parameters.h"

namespace dusknet {

// Results for people, and training, are in int16 where that is faster. A program that asks for tensors gets
// float32.
enum class Workload { prediction, tensors, training };

struct Engine {
  Engine(Blueprint network, const Options& options, Workload workload = Workload::tensors)
      : blueprint(std::move(network)),
        pool(options.threads),
        backend(make_backend(options.device, precision(options, workload), pool)),
        parameters(blueprint, *backend,
                   workload == Workload::training && options.device == "cpu" ? kTrainingBlocks : 1) {}

  // The parameters, their gradients, the optimiser's state, and the copy that is validated and saved.
  static constexpr int kTrainingBlocks = 4;

  static std::string precision(const Options& options, Workload workload) {
    if (!options.precision.empty()) return options.precision;
    if (workload == Workload::training && options.device != "cpu") return "tf32";
    return workload == Workload::tensors ? "float32" : "int16";
  }

  Blueprint blueprint;
  ThreadPool pool;
  std::unique_ptr<Backend> backend;
  Parameters parameters;
};

}  // namespace dusknet
