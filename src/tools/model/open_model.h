// A model that is ready to run. Every front opens one this way, so they all name and threshold its results alike.
#pragma once

#include "engine/core/file.h"
#include "engine/network/engine.h"
#include "tools/model/model_files.h"
#include "tools/onnx/export.h"

namespace dusknet {

// The cfg alone, at the options' size.
Blueprint read_blueprint(const ModelFiles& files, Options options = {});

// Returns false if the files hold no weights.
bool load_weights(Parameters& parameters, const ModelFiles& files, const Warn& warn, bool lenient = false);

struct OpenModel {
  // `weights` stands in for the files' own.
  OpenModel(const ModelFiles& files, const Options& options, std::optional<InputFile> weights = std::nullopt);

  // The threshold that was asked for; or else the one with the best F1 in training; or else Darknet's.
  float threshold(std::optional<float> asked = std::nullopt) const {
    return asked.value_or(run.threshold.value_or(0.25F));
  }

  // Throws if no class has that name.
  int class_id(const std::string& name) const;

  // The file's metadata gets the model's names and threshold.
  void export_onnx(const std::string& path, Shape input, ExportOptions options) const;

  Engine engine;
  bool exact_tensors;  // whether a caller who asks for layers' outputs gets them in float32
  bool lenient;
  RunRecord run;
  std::string run_folder;
  std::vector<std::string> names;  // one for each class; their numbers, if it is not `named`
  bool named = false, named_by_user = false;
};

}  // namespace dusknet
