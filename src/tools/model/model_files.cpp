#include "tools/model/model_files.h"

#include <algorithm>

#include "engine/core/file.h"
#include "engine/core/text.h"
#include "engine/formats/keys.h"
#include "engine/network/blueprint.h"
#include "tools/data/class_names.h"
#include "tools/data/layout/folders.h"
#include "tools/data/names.h"
#include "tools/onnx/import.h"

namespace dusknet {
namespace {

constexpr const char* kModelForms =
    "a model is a run's folder, an .onnx file, yolox-nano, yolox-tiny, yolox-s, or a cfg and then its weights";

// The makers' files, by their hashes.
constexpr std::pair<const char*, const char*> kYoloxModels[] = {
    {"yolox-nano", "c789161ed43c8269fcd4e67c67eeeb4e80c622da2eb296a20bc6007bd18a0b7d"},
    {"yolox-tiny", "427cc366d34e27ff7a03e2899b5e3671425c262ea2291f88bb942bc1cc70b0f7"},
    {"yolox-s", "c5c2d13e59ae883e6af3b45daea64af4833a4951c92d116ec270d9ddbe998063"}};

// What people put in a model's place, by its endings.
constexpr std::pair<std::string_view, const char*> kMistakes[] = {
    {".weights", "is weights with no network; name their cfg before them"},
    {".pt .pth", "is a PyTorch file; export it to ONNX (with Ultralytics: yolo export model=FILE format=onnx)"},
    {".h5 .keras .pb .tflite .engine .mlmodel .param", "is another framework's model; export it to ONNX"},
    {".safetensors", "is weights with no network; they can start training, after --weights"},
    {".jpg .jpeg .png .webp .bmp .ppm .mp4 .mov .avi .mkv .webm",
     "is no model, and one comes first. To find COCO's 80 kinds of object in it, type: dusknet predict yolox-nano "
     "FILE"},
    {".ckpt", "is a checkpoint; name the run's folder that holds it"}};

[[noreturn]] void fail_as_missing(const std::string& path) {
  std::vector<std::string> neighbours;
  const Path folder = Path(path).parent_path();
  for (const Path& entry : folder_entries(folder.empty() ? "." : folder))
    neighbours.push_back(folder / entry.filename());
  for (const auto& [name, hash] : kYoloxModels) neighbours.emplace_back(name);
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

ModelFiles model_in(const std::string& folder, const Warn& warn) {
  const std::string cfg = file_in(folder, {"model.cfg"}, ".cfg");
  // A run that was stopped before any validation has no best.
  ModelFiles model{.weights = file_in(folder, {"best.weights", "last.weights"}, ".weights")};
  if (model.weights.empty()) fail(ErrorKind::io, {folder}, "is a folder with no .weights file, and {}", kModelForms);
  if (cfg.empty())
    fail(ErrorKind::io, {folder}, "has no cfg; name the one that it was trained with, and then {}", model.weights);
  const std::vector<std::string> names_files = names_files_among(folder_entries(folder));
  if (!names_files.empty()) {
    const std::string own = file_in(folder, {"classes.names"}, ".names");
    model.names_source = own.empty() ? names_files[0] : own;
    model.names = read_names(model.names_source);
  }
  model.run = RunRecord::read(folder);
  model.spec = NetworkSpec::load(cfg, warn);
  return model;
}

OnnxFile read_onnx(const std::string& path) { return parse_onnx(read_file(path, kMaxOnnxBytes), path); }

std::string yolox_file(const std::string& name, const Downloader& downloader) {
  const std::string own = formatted("yolox_{}.onnx", split(name, "-").back());
  RemoteFile file = release_file("Megvii-BaseDetection/YOLOX/releases/download/0.1.1rc0/" + own, own);
  for (const auto& [known, hash] : kYoloxModels) {
    if (name == known) file.sha256 = hash;
  }
  return downloader.on_disk(file, read_onnx);
}

ModelFiles imported(const std::string& word, const ImportOptions& options, const Downloader& downloader) {
  const bool pretrained = is_model_name(word);
  const std::string path = pretrained ? yolox_file(word, downloader) : word;
  ImportedModel model = import_onnx(read_onnx(path), path, options);
  if (!model.assumed.empty() && !pretrained) downloader.warn(located({path}, model.assumed));
  model.spec.file = word;
  return {.spec = std::move(model.spec),
          .has_tensors = true,
          .names = tidied_names(model.names),
          .names_source = path,
          .run = {.threshold = model.threshold, .photo_size = model.photo_size, .sought_class = model.sought_class}};
}

}  // namespace

bool is_cfg_file(const std::string& path) {
  if (is_folder(path) || is_model_name(path)) return false;
  if (!std::filesystem::exists(Path(path))) fail_as_missing(path);
  if (lower_extension(path) == ".onnx") return false;
  for (const auto& [endings, advice] : kMistakes) {
    if (std::ranges::count(split(endings, " "), lower_extension(path)) > 0) {
      std::string text = advice;
      if (const size_t at = text.find("FILE"); at != std::string::npos) text.replace(at, 4, path);
      fail(ErrorKind::argument, {path}, "{}", text);
    }
  }
  return true;
}

bool is_model_name(const std::string& word) {
  return !is_file(word) && std::ranges::any_of(kYoloxModels, [&](const auto& model) { return word == model.first; });
}

void ModelFiles::take_names(const Options& options) {
  if (options.names.empty() && options.class_names.empty()) return;
  names = options.class_names.empty() ? read_names(options.names) : options.class_names;
  names_source = options.class_names.empty() ? options.names : "";
  named_by_user = true;
}

ModelFiles find_model(const std::string& path, const std::string& weights, const Options& options, const Warn& note,
                      bool for_training) {
  require_valid(model_fields(), options);
  const Warn warn = warner(options);
  ModelFiles model{.weights = weights};
  if (is_cfg_file(path)) {
    model.spec = NetworkSpec::load(path, warn);
  } else if (!weights.empty()) {
    fail(ErrorKind::argument, {path}, "is a whole model, so name no weights after it");
  } else if (is_folder(path)) {
    model = model_in(path, warn);
  } else {
    model = imported(path,
                     {.normalization = options.normalization,
                      .outputs = options.outputs,
                      .crop = options.crop,
                      .size = {options.width, options.height},
                      .has_classes = for_training || !options.names.empty() || !options.class_names.empty()},
                     {.fetch = options.fetch, .note = note, .warn = warn});
  }
  if (!model.has_tensors && (!options.normalization.empty() || !options.outputs.empty() || options.crop))
    fail(ErrorKind::argument, {path},
         "is no .onnx file, so it has no use for a normalization, outputs or a crop; its cfg says those");
  if (const Path file = Path(".") / model.weights;
      file.filename() == "best.weights" || file.filename() == "last.weights")
    model.run_folder = file.parent_path();
  if (!model.run_folder.empty() && is_file(model.run_folder + "/classes.names")) {
    const RunRecord record = RunRecord::read(model.run_folder);
    model.task = record.task;
    model.run.photo_size = record.photo_size;
    model.run.sought_class = record.sought_class;
  }
  model.take_names(options);
  model.layers = options.layers;
  return model;
}

}  // namespace dusknet
