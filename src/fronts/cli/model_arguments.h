// The arguments that name a network, and say where and at what size it runs.
#pragma once

#include "tools/inference/pipeline.h"
#include "tools/model/open_model.h"

namespace dusknet {

// Options that warn on the console, and download with the curl program, which honours the proxy variables.
Options console_options();

struct ModelArguments {
  std::string path, weights;
  Options options = console_options();
  std::optional<TaskKind> task;  // where the cfg leaves it open

  ModelFiles files() const;
  Blueprint blueprint() const { return read_blueprint(files(), options); }
  OpenModel open() const { return {files(), options}; }
};

}  // namespace dusknet
