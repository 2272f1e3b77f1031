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

// Decides what stands for the validation set, and what share to hold out for it.
void settle_splits(DataLayout& layout, const DataRequest& request, Dataset& data) {
  constexpr double kUsualHoldout = 0.2;
  if (layout[test].missing && request.splits[0] != test)
    layout[test] = {};  // Roboflow names one whether or not it is there
  if (layout[valid].missing && has_yaml_extension(layout.origin) &&
      (request.splits[0] != valid || request.knows_training_photos)) {
    data.warnings.emplace_back(layout[valid].missing->what());
    layout[valid] = {};
  }
  const auto path_of = &Example::path;
  if (layout[valid].missing ||
      (layout[valid].exists() &&
       !std::ranges::equal(layout[valid].examples, layout[train].examples, {}, path_of, path_of))) {
    if (request.choices.holdout > 0)
      data.warnings.push_back(located({layout.origin}, "has a validation set of its own, so no images are held out"));
    return;
  }
  if ((request.choices.holdout > 0 || request.holds_out) && layout[train].exists()) {
    data.holdout_is_usual = request.choices.holdout == 0;
    data.held_out = data.holdout_is_usual ? kUsualHoldout : request.choices.holdout;
    layout[valid] = {};
    return;
  }
  if (layout[valid].exists() || (lower_extension(layout.origin) == ".data" && !request.knows_training_photos)) return;
  data.valid_is_test = layout[test].exists() && (request.splits[0] == valid || request.test_validates);
  if (data.valid_is_test) {
    layout[valid] = std::exchange(layout[test], {});
  } else if (request.splits[0] == valid) {
    layout[valid] = layout[train];  // a folder of photos to be scored
  }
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
  } else if (named > classes && !request.lenient) {
    data.add_error({layout.names_source}, "names {} classes, but there are {}; make them agree", named, classes);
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
  constexpr int kOneIn = 25;
  const auto lacks_labels = [&](const Example& example) {
    return example.label_file.empty() && (!example.is_negative || choices.unlabelled_are_background == false);
  };
  const auto lacking = std::ranges::count_if(split.examples, lacks_labels);
  const auto labelled =
      std::ranges::count_if(split.examples, [](const Example& example) { return !example.label_file.empty(); });
  const bool are_few = labelled > 0 && lacking <= std::max<std::ptrdiff_t>(1, (labelled + lacking) / kOneIn);
  if (lacking > 0 && !choices.unlabelled_are_background.value_or(are_few)) {
    data.warnings.push_back(located(
        {split.source},
        formatted("{} of {} photos have no label file, and are left out; if they show nothing, give --background",
                  lacking, split.size())));
    std::erase_if(split.examples, lacks_labels);
  }
  for (const Example& example : split.examples) {
    if (example.label_file.empty()) data.count("an image with no label file is taken as background", {example.path});
  }
}

void review_split(const Split& split, const DataRequest& request, Dataset& data) {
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
  if (data.task() == TaskKind::detect && truths == 0 && (!request.may_be_negatives || split.size() == 0))
    return add_no_boxes_error(data, split.source);
  if (split.size() == 0) data.add_error({split.source}, "holds no images");
}

Dataset read_as_it_is(DataLayout layout, const DataRequest& request) {
  Dataset data;
  static_cast<Findings&>(data) = layout.findings;
  data.format = layout.format;
  data.category_ids = layout.category_ids;
  settle_splits(layout, request, data);

  Reading reading{layout, request, {}, data};
  for (const SplitName name : request.splits) {
    const SplitName source = name == valid && data.held_out > 0 ? train : name;
    SplitFiles& files = layout[source];
    if (files.missing) throw Error(*files.missing);
    if (!files.exists() && name == request.splits[0] && !request.is_one_of_several) {
      const char* key =
          std::array{"train", has_yaml_extension(layout.origin) ? "val" : "valid", "test"}[static_cast<size_t>(name)];
      fail(ErrorKind::data, {layout.origin}, "has no {} set; add {}{}", title_of(name),
           is_folder(layout.origin) ? formatted("a folder {}/", key) : formatted("a line for '{}'", key),
           name == valid ? ", or give --holdout" : "");
    }
    if (!files.exists() || std::ranges::count(reading.wanted, source) > 0) continue;
    reading.wanted.push_back(source);
    data[source] = {.source = files.source,
                    .channels = request.channels,
                    .needed = request.needed,
                    .examples = std::move(files.examples)};
    data.errors.insert(data.errors.end(), files.errors.begin(), files.errors.end());
  }
  if (layout.read != nullptr) layout.read(reading);
  settle_classes(reading);
  for (const SplitName name : reading.wanted) {
    if (data.task() == TaskKind::detect) settle_unlabelled(data[name], request.choices, data);
    if (name != test || name == request.splits[0]) review_split(data[name], request, data);
  }
  return data;
}

Dataset read_layout(const DataLayout& layout, const DataRequest& request) {
  const TaskKind task = request.choices.task.value_or(task_of(layout.format));
  if (task == task_of(layout.format)) return read_as_it_is(layout, request);
  DataRequest of_objects = request;
  of_objects.classes = 0;
  Dataset data = read_as_it_is(layout, of_objects);
  teach_from_objects(data, task);
  if (request.classes > 0 && data.classes() != request.classes && data.errors.empty())
    data.add_error({layout.origin}, "needs {} outputs, but {} has {}; 'dusknet new' writes a cfg that fits the data",
                   data.classes(), request.cfg, request.classes);
  return data;
}

}  // namespace

int Reading::class_limit() const {
  for (const int classes : {request.classes, layout.classes, static_cast<int>(layout.keywords.size())}) {
    if (classes > 0) return classes;
  }
  return kMaxClasses;
}

void Reading::for_each_example(const std::function<bool(Example&)>& read) const {
  for (const SplitName name : wanted) {
    for (Example& example : std::exchange(data[name].examples, {})) {
      try {
        if (read(example)) data[name].examples.push_back(std::move(example));
      } catch (const Error& error) {
        data.errors.push_back(error);
      }
    }
  }
}

void add_no_boxes_error(Findings& findings, const std::string& source) {
  findings.add_error({source},
                     "not one image has a box; labels are .txt or .xml files beside the images or in labels/ next to "
                     "images/, or a COCO file");
}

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
             ? formatted("Choose with --format {} or --format {}.", layouts[0].word, layouts[i].word)
             : "Name the file that is right in place of the folder, or remove the one that is wrong.");
  }

  return data;
}

}  // namespace dusknet
