// What a word that names a model stands for. A model is a cfg, weights and names, wherever they came from.
#pragma once

#include "engine/formats/keys.h"
#include "tools/model/download.h"
#include "tools/model/run_record.h"

namespace dusknet {

// The pretrained detector, which is downloaded once.
// Whether it is a model that is downloaded by its name, as "yolox-nano" is.
bool is_model_name(const std::string& word);

struct ModelFiles {
  NetworkSpec spec;
  std::string weights = {};             // a file
  bool has_tensors = false;             // or else the spec has the parameters, as from an .onnx file
  std::vector<std::string> names = {};  // the classes' names, which must fit the cfg; may be empty
  std::string names_source = {};
  bool named_by_user = false;
  RunRecord run = {};
  std::string run_folder = {};        // the run's folder, if the weights still lie in one
  std::optional<TaskKind> task = {};  // the task that the weights were trained for, if it is known

  CustomLayers layers = {};  // that the spec may name

  // Puts the names that the options give, if any, in place of the model's own.
  void take_names(const Options& options);
};

// Whether weights follow this word. Throws, saying what to do, if it can be no model.
bool is_cfg_file(const std::string& path);
// `path` is a folder, an .onnx file, a pretrained model's name, or a cfg. `weights` follow a cfg, which may need none.
// The options' warnings also tell what had to be assumed about an .onnx file, and `note` that a download begins.
ModelFiles find_model(const std::string& path, const std::string& weights = "", const Options& options = {},
                      const Warn& note = ignore_warning, bool for_training = false);

}  // namespace dusknet
