// Reads a dataset in each way that it could be meant, and holds it to what the caller needs.

#include <algorithm>
#include <utility>

#include "engine/core/file.h"
#include "tools/data/class_names.h"
#include "tools/data/layout/data_yaml.h"
#include "tools/data/layout/folders.h"
#include "tools/data/readers/readers.h"
#include "tools/data/same_reading.h"

namespace dusknet {
namespace {

using enum SplitName;

// In the order of Format.
constexpr ReadFormat* kReaders[] = {
    read_yolo_text,          read_voc,       read_coco,    read_labelme, read_classes_from_paths,
    read_classes_from_paths, read_idx_files, read_numbers, read_masks};
static_assert(std::size(kReaders) == static_cast<size_t>(Format::count));

// Decides what stands for the validation set, and returns the share to hold out for it.
double settle_splits(DataLayout& layout, const DataRequest& request, Findings& findings) {
  if (layout[test].missing && request.splits[0] != test)
    layout[test] = {};  // Roboflow names one whether or not it is there
  if (layout[valid].missing && has_yaml_extension(layout.origin) &&
      request.choices.holdout + request.usual_holdout > 0) {
    findings.warnings.emplace_back(layout[valid].missing->what());
    layout[valid] = {};
  }
  if (layout[valid].exists() && layout[valid].sources != layout[train].sources) {
    if (request.choices.holdout > 0)
      findings.warnings.push_back(
          located({layout.origin}, "has a validation set of its own, so no images are held out"));
    return 0;
  }
  const bool alone = !layout[valid].exists() && !layout[test].exists();
  const double share =
      request.choices.holdout > 0 || layout[test].exists() ? request.choices.holdout : request.usual_holdout;
  if (share > 0 && layout[train].exists()) {
    layout[valid] = {};
    return share;
  }
  if (layout[valid].exists() || request.splits[0] == test || lower_extension(layout.origin) == ".data") return 0;
  if (!alone) layout[valid] = std::exchange(layout[test], {});
  if (alone && request.splits[0] == valid) layout[valid] = layout[train];  // a folder of photos to be scored
  return 0;
}

void settle_classes(const Reading& reading) {
  const auto& [layout, request, wanted, data] = reading;
  const int named = static_cast<int>(layout.keywords.size()), stated = layout.classes > 0 ? layout.classes : named;
  int classes = reading.class_limit();
  if (stated > 0 && stated != classes) {
    data.add_error(layout.classes > 0 ? layout.classes_place : Place{layout.names_source},
                   "has {} classes, but {} has {}; 'dusknet new' writes a cfg that fits the data", stated, request.cfg,
                   classes);
  } else if (named > 0 && named < classes) {
    data.add_error({layout.names_source}, "names {} classes, but there are {}; give each a line", named, classes);
  } else if (named > classes) {
    data.warnings.push_back(
        located({layout.names_source}, formatted("names {} classes; only the first {} are used", named, classes)));
  }
  if (classes == kMaxClasses) classes = 1;
  for (const SplitName name : wanted) {
    for (const Example& example : data[name].examples) {
      classes = std::max(classes, example.class_id + 1);
      for (const Label& truth : example.truths) classes = std::max(classes, truth.class_id + 1);
      for (const Label& ignored : example.ignored) classes = std::max(classes, ignored.class_id + 1);
    }
  }
  if (request.classes > 0 && classes > request.classes && data.errors.empty())
    data.add_error({layout.origin}, "has {} classes, but {} has {}; 'dusknet new' writes a cfg that fits the data",
                   classes, request.cfg, request.classes);
  data.named = !layout.names.empty();
  data.names = layout.names;
  data.names.resize(classes);
  data.names = tidied_names(data.names);
}

// Tools write no file for a photo that shows nothing, and none for one that nobody has come to yet. A few are taken for
// the first kind. Many would teach that the objects in them are background.
void settle_unlabelled(Split& split, const DataChoices& choices, Dataset& data) {
  constexpr int kFew = 2, kOneIn = 5;
  const auto lacks_labels = [](const Example& example) {
    const Path folder = Path(example.path).parent_path();
    return example.label_file.empty() && !is_background_folder(folder) && !is_background_folder(folder.parent_path());
  };
  const auto lacking = std::ranges::count_if(split.examples, lacks_labels);
  const bool background = choices.unlabelled_are_background.value_or(lacking <= std::max(kFew, split.size() / kOneIn));
  if (background || lacking == split.size()) {
    for (const Example& example : split.examples) {
      if (lacks_labels(example)) data.count("an image with no label file is taken as background", {example.path});
    }
  } else if (lacking > 0) {
    data.warnings.push_back(located(
        {split.source},
        formatted("{} of {} photos have no label file, and are left out; if they show nothing, give --background",
                  lacking, split.size())));
    std::erase_if(split.examples, lacks_labels);
  }
}

void review_split(const Split& split, Dataset& data) {
  size_t truths = 0, ignored = 0;
  for (const Example& example : split.examples) {
    truths += example.truths.size();
    ignored += example.ignored.size();
  }
  if (ignored > 0) {
    data.warnings.push_back(
        located({split.source},
                formatted("{} of {} boxes are marked difficult or iscrowd, and are neither trained on nor scored{}",
                          ignored, ignored + truths,
                          ignored > truths ? ". THAT IS MOST OF THEM: CVAT marks every mask as a crowd, so export "
                                             "boxes or polygons, or set iscrowd to 0"
                                           : "")));
  }
  if (!data.errors.empty()) return;
  if (split.size() == 0) return data.add_error({split.source}, "holds no images");
  if (data.task() == TaskKind::detect && truths == 0)
    data.add_error({split.source},
                   "not one image has a box; labels are .txt or .xml files beside the images or in labels/ next to "
                   "images/, or a COCO file");
}

Dataset read_layout(DataLayout layout, const DataRequest& request) {
  Dataset data;
  static_cast<Findings&>(data) = layout.findings;
  data.format = layout.format;
  const double share = settle_splits(layout, request, data);
  Reading reading{layout, request, {}, data};
  for (const SplitName name : request.splits) {
    const SplitName source = name == valid && share > 0 ? train : name;
    const SplitFiles& files = layout[source];
    if (files.missing) throw Error(*files.missing);
    if (!files.exists() && name == request.splits[0]) {
      const char* key =
          std::array{"train", has_yaml_extension(layout.origin) ? "val" : "valid", "test"}[static_cast<size_t>(name)];
      fail(ErrorKind::data, {layout.origin}, "has no {} set; add {}{}", title_of(name),
           is_folder(layout.origin) ? formatted("a folder {}/", key) : formatted("a line for '{}'", key),
           name == valid ? ", or give --holdout" : "");
    }
    if (!files.exists() || std::ranges::count(reading.wanted, source) > 0) continue;
    reading.wanted.push_back(source);
    data[source] = {.source = files.sources.size() == 1 ? files.sources[0] : layout.origin,
                    .channels = request.channels,
                    .needed = request.needed};
  }
  kReaders[static_cast<size_t>(layout.format)](reading);
  settle_classes(reading);
  for (const SplitName name : reading.wanted) {
    if (data.task() == TaskKind::detect) settle_unlabelled(data[name], request.choices, data);
    if (name != test || name == request.splits[0]) review_split(data[name], data);
  }
  data.held_out = share;
  return data;
}

}  // namespace

Dataset read_dataset(const std::string& path, const DataRequest& request) {
  const std::vector<DataLayout> layouts = find_layouts(path, request);
  Dataset data = read_layout(layouts[0], request);
  for (size_t i = 1; i < layouts.size(); ++i) {
    const Dataset other = read_layout(layouts[i], request);
    const std::string difference = first_difference(data, other);
    if (difference.empty()) continue;
    fail(ErrorKind::data, {path}, "can be read in two ways, which differ in {}:\n  by {}, {}\n  by {}, {}\n{}",
         difference, layouts[0].origin, data.summary(), layouts[i].origin, other.summary(),
         data.format != other.format
             ? "Choose with --format yolo, voc, coco or labelme."
             : "Name the file that is right in place of the folder, or remove the one that is wrong.");
  }
  data.list_blemishes(request.list_every_blemish);
  return data;
}

}  // namespace dusknet
