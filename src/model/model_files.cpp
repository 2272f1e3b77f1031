#include "model/model_files.h"

#include <algorithm>

#include "core/file.h"
#include "core/text.h"
#include "data/layout/folders.h"
#include "data/names.h"
#include "formats/cfg.h"

namespace dusknet {
namespace {

constexpr const char* kModelForms = "a model is a run's folder, or a cfg and then its weights";

// What people put in a model's place, by its endings.
constexpr std::pair<std::string_view, const char*> kMistakes[] = {
    {".weights", "is weights with no network; name their cfg before them"},
    {".pt .pth", "is a PyTorch file; export it to ONNX (with Ultralytics: yolo export model=FILE format=onnx)"},
    {".h5 .keras .pb .tflite .engine .mlmodel .param", "is another framework's model; export it to ONNX"},
    {".safetensors", "is weights with no network; they can start training, after --weights"},
    {".ckpt", "is a checkpoint; name the run's folder that holds it"}};

[[noreturn]] void fail_as_missing(const std::string& path) {
  std::vector<std::string> neighbours;
  const Path folder = Path(path).parent_path();
  for (const Path& entry : folder_entries(folder.empty() ? "." : folder))
    neighbours.push_back(folder / entry.filename());
  if (is_folder("runs/" + path)) fail(ErrorKind::io, {path}, "there is no such model; did you mean 'runs/{}'?", path);
  fail(ErrorKind::io, {path}, "there is no such file or folder, and {}{}", kModelForms,
       suggestion(path, {neighbours.begin(), neighbours.end()}));
}

// The first of `usual` that is there, or else the folder's only file with that ending. Empty if there is none.
std::string file_in(const std::string& folder, std::initializer_list<const char*> usual, std::string_view ending) {
  for (const char* name : usual) {
    if (is_file(Path(folder) / name)) return Path(folder) / name;
  }
  std::vector<Path> files = folder_entries(folder);
  std::erase_if(files, [&](const Path& file) { return lower_extension(file) != ending; });
  if (files.size() > 1)
    fail(ErrorKind::io, {folder}, "has both {} and {}; name the cfg and the weights in its place",
         files[0].filename().string(), files[1].filename().string());
  return files.empty() ? "" : files[0].string();
}

ModelFiles model_in(const std::string& folder) {
  // A run that was stopped before any validation has no best.
  ModelFiles model{.cfg_name = file_in(folder, {"model.cfg"}, ".cfg"),
                   .weights = file_in(folder, {"best.weights", "last.weights"}, ".weights")};
  if (model.weights.empty()) fail(ErrorKind::io, {folder}, "is a folder with no .weights file, and {}", kModelForms);
  if (model.cfg_name.empty())
    fail(ErrorKind::io, {folder}, "has no cfg; name the one that it was trained with, and then {}", model.weights);
  const std::vector<std::string> names_files = names_files_in({folder});
  if (!names_files.empty()) {
    const std::string own = file_in(folder, {"classes.names"}, ".names");
    model.names_source = own.empty() ? names_files[0] : own;
    model.names = read_names(model.names_source);
  }
  model.run = RunRecord::read(folder);
  return model;
}

}  // namespace

bool is_cfg_file(const std::string& path) {
  if (is_folder(path)) return false;
  if (!std::filesystem::exists(Path(path))) fail_as_missing(path);
  for (const auto& [endings, advice] : kMistakes) {
    if (std::ranges::count(split(endings, " "), lower_extension(path)) > 0)
      fail(ErrorKind::argument, {path}, "{}", advice);
  }
  return true;
}

ModelFiles find_model(const ModelRequest& request) {
  ModelFiles model{.cfg_name = request.path, .weights = request.weights};
  if (!is_cfg_file(request.path)) {
    if (!request.weights.empty())
      fail(ErrorKind::argument, {request.path}, "is a whole model, so name no weights after it");
    model = model_in(request.path);
  }
  model.cfg = read_file(model.cfg_name, kMaxCfgBytes);
  if (const Path weights = Path(".") / model.weights;
      weights.filename() == "best.weights" || weights.filename() == "last.weights")
    model.run_folder = weights.parent_path();
  if (!request.names.empty()) model.name(read_names(request.names), request.names);
  return model;
}

}  // namespace dusknet
