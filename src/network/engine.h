// A cfg with its parameters, on a device and its threads: all that the runs of one network share.
#pragma once

#include "core/thread_pool.h"
#include "network/parameters.h"

namespace dusknet {

struct Hardware {
  std::string device = "cpu";
  int threads = 0;
  std::string precision;  // empty means tf32 for training, and otherwise float32
};

struct Engine {
  Engine(Blueprint network, const Hardware& hardware, bool training = false)
      : blueprint(std::move(network)),
        pool(hardware.threads),
        backend(make_backend(hardware.device,
                             !hardware.precision.empty() ? hardware.precision
                             : training                  ? "tf32"
                                                         : "float32",
                             pool)),
        parameters(blueprint, *backend, training && hardware.device == "cpu" ? 3 : 1) {}

  Blueprint blueprint;
  ThreadPool pool;
  std::unique_ptr<Backend> backend;
  Parameters parameters;
};

}  // namespace dusknet
