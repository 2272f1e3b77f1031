#include "tools/model/open_model.h"

#include "engine/core/platform/path.h"
#include "engine/core/text.h"
#include "engine/network/train_config.h"
#include "engine/network/weights_file.h"
#include "tools/data/class_names.h"
#include "tools/data/names.h"
#include "tools/model/uneven_layers.h"

namespace dusknet {
namespace {

// Empty if the model has none.
std::vector<std::string> names_of(const ModelFiles& files, const Blueprint& blueprint, const Warn& warn, bool lenient) {
  const int classes = blueprint.classes();
  if (files.names.empty() && !files.named_by_user) {
    // Training leaves them beside the weights, but the weights may be named with another cfg.
    const std::string beside = Path(files.weights).replace_filename("classes.names");
    if (!files.weights.empty() && is_file(beside) && std::ssize(read_names(beside)) == classes)
      return read_names(beside);
    return {};
  }
  std::vector<std::string> names = files.names;
  const std::string mismatch = formatted("names {} classes, but {} has {}", names.size(), blueprint.file(), classes);
  if (std::ssize(names) < classes || (std::ssize(names) > classes && !lenient))
    fail(ErrorKind::data, {files.names_source}, "{}; give each a line, or name the right file", mismatch);
  if (std::ssize(names) > classes) warn(located({files.names_source}, mismatch + "; the first are used"));
  names.resize(classes);
  return names;
}

}  // namespace

Blueprint read_blueprint(const ModelFiles& files, Options options) {
  options.layers = files.layers;
  return with_task(Blueprint(files.spec, options), files.task);
}

bool load_weights(Parameters& parameters, const ModelFiles& files, const Warn& warn, bool lenient) {
  if (files.has_tensors) {
    parameters.load(files.spec);  // an export leaves out the layers that no output needs, so those stay at zero
    return true;
  }
  if (files.weights.empty()) return false;
  InputFile file(files.weights);
  load_weights(parameters, file, warn, lenient);
  return true;
}

OpenModel::OpenModel(const ModelFiles& files, const Options& options, std::optional<InputFile> weights)
    : engine(read_blueprint(files, options), options, Workload::prediction),
      exact_tensors(options.precision.empty()),
      lenient(options.lenient),
      run(files.run),
      run_folder(files.run_folder) {
  const Warn warn = warner(options);
  if (files.run_folder.empty()) engine.blueprint.require_complete(options);  // a run has learnt with what was guessed
  if (weights && weights->size() > 0) {
    load_weights(engine.parameters, *weights, warn, lenient);
  } else if (!load_weights(engine.parameters, files, warn, lenient) && engine.parameters.floats() > 0) {
    fail(ErrorKind::weights, {files.spec.file}, "has parameters, so name a weights file after it");
  }
  keep_uneven_layers_exact(engine.parameters);
  names = names_of(files, engine.blueprint, warn, lenient);
  named = !names.empty();
  named_by_user = files.named_by_user;
  while (std::ssize(names) < engine.blueprint.classes()) names.push_back(std::to_string(names.size()));
}

void OpenModel::export_onnx(const std::string& path, Shape input, ExportOptions options) const {
  if (named) options.names = names;
  options.threshold = threshold();
  options.photo_size = run.photo_size;
  options.sought_class = run.sought_class;
  dusknet::export_onnx(engine.parameters, input, options, path);
}

int OpenModel::class_id(const std::string& name) const {
  const int id = match_classes({name}, names)[0];
  if (id == kNoClass)
    fail(ErrorKind::argument, {}, "the model has no class '{}'{}", name,
         named ? suggestion(name, {names.begin(), names.end()}) : "; give it names, or use numbers");
  return id;
}

}  // namespace dusknet
