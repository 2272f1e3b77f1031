// libFuzzer targets for the parsers that dusknet has of its own. DUSKNET_FUZZ names one.
// A dusknet::Error is a right answer; anything else that leaves a target is a finding.

#include <sys/mman.h>
#include <unistd.h>

#include <map>
#include <numeric>

#include "engine/network/engine.h"
#include "engine/network/weights_file.h"
#include "tools/data/layout/darknet_data.h"
#include "tools/data/layout/data_yaml.h"
#include "tools/data/names.h"
#include "tools/data/readers/idx.h"
#include "tools/data/readers/readers.h"
#include "tools/data/readers/table.h"
#include "tools/data/readers/yolo_text.h"
#include "tools/formats/npy.h"
#include "tools/inference/predictor.h"
#include "tools/model/open_model.h"
#include "tools/model/run_record.h"
#include "tools/onnx/export.h"
#include "tools/onnx/import.h"
#include "tools/train/checkpoint.h"
#include "tools/train/train_step.h"
#include "tools/vision/bitmap.h"
#include "tools/vision/codecs.h"
#include "tools/vision/mask.h"
#include "tools/vision/run_lengths.h"

namespace dusknet {
namespace {

std::string as_file(std::string_view bytes) {
  static const int descriptor = memfd_create("fuzz", 0);
  if (ftruncate(descriptor, 0) != 0 || pwrite(descriptor, bytes.data(), bytes.size(), 0) != std::ssize(bytes))
    std::abort();
  return formatted("/proc/self/fd/{}", descriptor);
}

Engine fixture_engine() { return {Blueprint::load(DUSKNET_SOURCE "/tests/fixtures/net.cfg"), {.threads = 1}}; }

bool is_quick(const Blueprint& blueprint) {
  constexpr double kMost = 20000;
  double work = static_cast<double>(blueprint.input().count());
  for (const LayerInfo& info : blueprint.infer_shapes(blueprint.input()))
    work += static_cast<double>(info.output.count() + info.weights.values()) + info.flops / 100;
  return work < kMost;
}

// Networks that are small enough also predict, learn and are exported.
void fuzz_cfg(std::string_view text) {
  const NetworkSpec spec = NetworkSpec::parse(text);
  Blueprint network(spec);
  if (fingerprint(NetworkSpec::parse(spec.text())) != fingerprint(spec)) std::abort();
  make_plan(network, network.input(), {.training = true});

  if (!is_quick(network)) return;
  Engine engine(std::move(network), {.threads = 1});
  const Blueprint& blueprint = engine.blueprint;
  engine.parameters.initialize(0);
  const std::vector<float> pixels(blueprint.input().count(), 0.5F);
  Predictor predictor(engine.parameters);
  predictor.run(std::array{PreparedImage{pixels, {}, {5, 3}}});
  predictor.answer(0, {});
  export_onnx(engine.parameters, blueprint.input(), {}, "/dev/null");
  if (!blueprint.training_notes().errors.empty()) return;
  TrainStep train_step(engine.parameters, blueprint.input());
  train_step.load({{.step = 1},
                   blueprint.input(),
                   pixels,
                   {std::vector<float>(blueprint.output().count()), {{0, {0.5F, 0.5F, 0.3F, 0.2F}}}, {0, 1}}});
  train_step.finish_step(1, blueprint.training().schedule.rate(1));
}

void fuzz_weights(std::string_view bytes) {
  static Engine engine = fixture_engine();
  InputFile some("w", std::as_bytes(std::span(bytes))), all("w", std::as_bytes(std::span(bytes)));
  load_some_weights(engine.parameters, some, engine.blueprint, ignore_warning);
  load_weights(engine.parameters, all, ignore_warning);
}

void fuzz_data(std::string_view text) {
  const std::string path = as_file(text);
  read_names(path);
  data_number(read_data_file(path, ignore_warning), "classes", 1);
}

void fuzz_labels(std::string_view text) {
  Example example;
  Findings findings;
  read_labels(as_file(text), {.classes = 3, .pose = text.size() % 2 == 0, .keeps_outlines = true}, example, findings);
  for (const Outline& outline : example.outlines) outline.runs(9, 7);
}

// Through the whole reader. The images that the seed names are the file itself.
void fuzz_coco(std::string_view text) {
  [[maybe_unused]] static const int linked = symlink(as_file(text).c_str(), "set/fuzz.json");
  as_file(text);
  read_dataset("set/fuzz.json", {});
}

// The last length is made to fill the picture, which chance would hardly do.
void fuzz_run_lengths(std::string_view text) {
  constexpr Size kSize{13, 11};
  RunLengths lengths = uncompressed(text);
  lengths.push_back(std::int64_t{kSize.width} * kSize.height -
                    std::accumulate(lengths.begin(), lengths.end(), std::int64_t{0}));
  std::int64_t inside = 0;
  for (size_t i = 1; i < lengths.size(); i += 2) inside += lengths[i];
  if (const auto outline = outline_in(lengths, kSize); outline && outline->area(kSize.width, kSize.height) != inside)
    std::abort();
}

void fuzz_table(std::string_view text) {
  static const ListedFolder root{.photo_set = &root},
      train{.names = {"train"}, .split = SplitName::train, .photo_set = &train},
      valid{.names = {"valid"}, .photo_set = &valid};
  static const ListedFile a{.path = "a.jpg", .folder = &root}, b{.path = "train/1.png", .folder = &train},
      c{.path = "valid/1.png", .folder = &valid};
  static const PhotoIndex photos({&a, &b, &c});
  Findings findings;
  read_table(as_file(text), photos, {.split = SplitName::train}, {}, findings);
}

void fuzz_checkpoint(std::string_view bytes) {
  static Engine engine = fixture_engine();
  static Optimizer optimizer(engine.parameters);
  load_checkpoint(as_file(bytes), engine.parameters, optimizer);
}

void fuzz_onnx(std::string_view bytes) {
  const OnnxFile file = parse_onnx(bytes, "a.onnx");
  for (const auto& [name, sides] : file.inputs) {
    if (OnnxArray::count(sides) > 1 << 16) return;
  }
  ImportedModel model = import_onnx(file, "a.onnx");
  const ModelFiles files{.spec = std::move(model.spec), .has_tensors = true};
  if (is_quick(read_blueprint(files))) OpenModel(files, {.threads = 1});
}

const std::map<std::string, void (*)(std::string_view)> kTargets{
    {"cfg", fuzz_cfg},
    {"weights", fuzz_weights},
    {"data", fuzz_data},
    {"checkpoint", fuzz_checkpoint},
    {"labels", fuzz_labels},
    {"yaml", [](std::string_view text) { yaml_layout(as_file(text)); }},
    {"voc", [](std::string_view text) { read_voc_file(as_file(text)); }},
    {"labelme", [](std::string_view text) { read_labelme_file(as_file(text)); }},
    {"coco", fuzz_coco},
    {"lengths", fuzz_run_lengths},
    {"onnx", fuzz_onnx},
    {"table", fuzz_table},
    {"labelmap",
     [](std::string_view text) {
       DataLayout layout;
       read_label_map(as_file(text), layout);
     }},
    {"mask",
     [](std::string_view bytes) {
       // A few bytes can describe a huge blank picture, which would use up the time.
       const Size size = image_size(as_file(bytes));
       if (std::int64_t{size.width} * size.height <= 1 << 16) load_mask(as_file(bytes));
     }},
    {"idx", [](std::string_view bytes) { read_idx(as_file(bytes)); }},
    {"npy", [](std::string_view bytes) { read_npy(as_file(bytes)); }},
    {"exif", [](std::string_view bytes) { exif_orientation(bytes); }}};

}  // namespace
}  // namespace dusknet

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  static const auto target = dusknet::kTargets.at(std::getenv("DUSKNET_FUZZ"));
  try {
    target({bytes, size});
  } catch (const dusknet::Error&) {
    return 0;
  }
  return 0;
}
