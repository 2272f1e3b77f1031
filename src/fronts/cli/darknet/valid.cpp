// `detector valid`: detections in the files that the VOC and COCO challenges take.

#include "engine/core/platform/path.h"
#include "fronts/cli/coco_results.h"
#include "fronts/cli/console.h"
#include "fronts/cli/darknet/darknet.h"
#include "fronts/cli/outputs.h"
#include "tools/data/layout/darknet_data.h"
#include "tools/data/layout/paths.h"
#include "tools/formats/files.h"

namespace dusknet {
namespace {

// "id score xmin ymin xmax ymax", in pixels that count from 1.
std::string voc_row(const std::string& image, const Detection& object, Size size) {
  const std::string name = Path(image).filename().string();
  const Edges sides = edges(object.box);
  const double width = size.width, height = size.height;
  return formatted("{} {:.6f} {:.6f} {:.6f} {:.6f} {:.6f}\n", name.substr(0, name.find('.')), object.score,
                   std::max(sides.left * width + 1, 1.0), std::max(sides.top * height + 1, 1.0),
                   std::min(sides.right * width + 1, width), std::min(sides.bottom * height + 1, height));
}

}  // namespace

int darknet_valid(const ModelArguments& model, const std::string& data_file, const std::string& stem) {
  const Stopwatch clock;
  const DataFile keys = read_data_file(data_file, warn);
  const auto value = [&](const char* key, const char* usual) {
    return keys.find(key) != nullptr ? keys.find(key)->value : usual;
  };
  const std::string kind = value("eval", "voc"), folder = value("results", "results");
  if (kind == "bdd" || kind == "kitti" || kind == "imagenet")
    fail(ErrorKind::data, {data_file, keys.find("eval")->origin.line}, "eval={} is not supported; use voc or coco",
         kind);
  Dataset data;
  const std::string list = data_path(keys, "valid", data);
  if (list.empty()) fail(ErrorKind::data, {data_file}, "has no validation set; add a line for 'valid'");
  for (std::string& image : read_list(list, data)) data.valid.examples.push_back({std::move(image)});
  data.require_sound(warn);

  OpenModel opened = model.open();
  Engine& engine = opened.engine;
  require_boxes(engine.blueprint, "has no boxes; use 'classifier valid'");
  data.names = opened.names;
  Predictor predictor(engine.parameters);
  data.valid.channels = engine.blueprint.input().c;
  data.valid.needed = predictor.size();
  make_folder(folder);
  std::optional<CocoResults> coco;
  if (const std::string path = formatted("{}/{}.json", folder, stem.empty() ? "coco_results" : stem); kind == "coco") {
    make_room(path, ".json");
    coco.emplace(path, data, data.valid);
  }
  std::map<std::string, std::string> rows;  // by class name, which two classes may share
  ProgressBar bar("predicting");
  predict_examples(predictor, engine.pool, data.valid, 0, data.valid.size(),
                   {{.threshold = 0.001F, .nms_threshold = 0.6F}}, [&](const Prediction& prediction) {
                     if (coco) coco->add(prediction);
                     for (const Detection& object : coco ? std::vector<OutlinedObject>() : prediction.objects)
                       rows[data.names[object.class_id]] +=
                           voc_row(data.valid.examples[prediction.image].path, object, prediction.size);
                     return bar(prediction.image + 1, data.valid.size());
                   });
  if (coco) coco->commit();
  for (const std::string& name : coco ? std::vector<std::string>() : data.names)
    write_keeping_earlier(
        formatted("{}/{}{}.txt", folder, stem.empty() ? "comp4_det_test_" : stem, file_name_for(name)), rows[name]);
  note(formatted("Total Detection Time: {:.0f} Seconds", clock.seconds()));
  return 0;
}

}  // namespace dusknet
