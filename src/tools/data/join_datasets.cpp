#include <algorithm>

#include "tools/data/class_names.h"
#include "tools/data/dataset.h"
#include "tools/data/names.h"
#include "tools/formats/files.h"

namespace dusknet {
namespace {

bool is_only_negatives(const Dataset& data) {
  const auto has_boxes = [](const Example& example) { return !example.truths.empty() || !example.ignored.empty(); };
  return data.task() == TaskKind::detect && !data.named && std::ranges::none_of(kSplitNames, [&](SplitName name) {
           return std::ranges::any_of(data[name].examples, has_boxes);
         });
}

void join(Dataset& all, Dataset part, const std::string& first_path, const std::string& path) {
  if (is_only_negatives(all) && part.task() == all.task()) std::swap(all, part);
  if (is_only_negatives(part) != is_only_negatives(all) && part.task() != all.task())
    fail(ErrorKind::data, {is_only_negatives(part) ? path : first_path},
         "has no labels, and only a detector can learn from such photos");
  const bool adds_negatives = is_only_negatives(part);
  if (adds_negatives) part.names.clear();
  if (part.task() != all.task())
    fail(ErrorKind::data, {path}, "has {}, and cannot be joined with the {} of {}", title_of(part.format),
         title_of(all.format), first_path);
  // Polygons have no values to be read, so they go with any form of mask.
  for (const SplitName name : kSplitNames) {
    for (const auto& [to, from] : {std::pair(&all[name], &part[name]), {&part[name], &all[name]}}) {
      if (to->mask_classes.empty())
        std::tie(to->mask_classes, to->mask_colours) = std::pair(from->mask_classes, from->mask_colours);
    }
  }
  const bool alike = part.names == all.names && part.train.mask_classes == all.train.mask_classes &&
                     part.train.mask_colours == all.train.mask_colours;
  const bool as_they_are = has_dense_targets(all.task());
  if (as_they_are && !alike)
    fail(ErrorKind::data, {path}, "cannot be joined with {}: their {} must have the same names, order and form",
         first_path, title_of(all.format));
  if (part.format == Format::idx || all.format == Format::idx)
    fail(ErrorKind::data, {path}, "IDX files cannot be joined with other data");
  if (!as_they_are && !adds_negatives && (!part.named || !all.named))
    fail(ErrorKind::data, {part.named ? first_path : path},
         "has no class names, and datasets are joined by name; list them in a classes.txt in it");
  std::vector<int> numbers = match_classes(part.names, all.names);
  for (size_t id = 0; id < numbers.size(); ++id) {
    if (numbers[id] != kNoClass) continue;
    numbers[id] = all.classes();
    all.names.push_back(part.names[id]);
  }
  for (const SplitName name : kSplitNames) {
    for (Example& example : part[name].examples) {
      if (part.task() == TaskKind::classify) example.class_id = numbers[example.class_id];
      for (Label& truth : example.truths) truth.class_id = numbers[truth.class_id];
      for (Label& ignored : example.ignored) ignored.class_id = numbers[ignored.class_id];
      example.coco_id.clear();
    }
    if (all[name].size() == 0) {
      all[name] = std::move(part[name]);
    } else {
      std::ranges::move(part[name].examples, std::back_inserter(all[name].examples));
    }
  }
  all.held_out = std::min(all.held_out, part.held_out);
  all.category_ids.clear();
  all.merge(part);
}

// Of the training set as a whole.
void review_classes(Dataset& data) {
  constexpr int kHandful = 8, kTimesMore = 20;
  const std::vector<int> counts = data.train.class_counts(data.classes(), data.task());
  if (const auto unseen = std::ranges::count(counts, 0); unseen > 0) {
    const std::string& name = data.names[std::ranges::find(counts, 0) - counts.begin()];
    data.warnings.push_back(
        located({data.train.source}, formatted("class '{}' has no examples ({} such classes)", name, unseen)));
  }
  const int most = std::ranges::max(counts);
  std::vector<std::string> rare;
  for (int id = 0; id < data.classes(); ++id) {
    if (counts[id] > 0 && counts[id] <= kHandful && counts[id] * kTimesMore <= most)
      rare.push_back(formatted("'{}' has {}", data.names[id], counts[id]));
  }
  if (!rare.empty())
    data.warnings.push_back(
        located({data.train.source},
                formatted("{}, where one class has {} examples; look for a slip in the labels, or add more",
                          first_few(rare), most)));
}

}  // namespace

Dataset read_datasets(const std::string& path, const std::vector<std::string>& more, const DataRequest& request) {
  DataRequest each = request;
  if (!more.empty()) each.classes = 0;
  each.is_one_of_several = !more.empty();
  each.may_be_negatives |= !more.empty();
  Dataset all = read_dataset(path, each);
  std::vector<std::string> joined{path};
  for (const std::string& other : more) {
    if (std::ranges::any_of(joined, [&](const std::string& earlier) { return same_file(earlier, other); }))
      fail(ErrorKind::argument, {other}, "is named twice");
    if (all.task() == TaskKind::detect && !is_only_negatives(all)) each.task = TaskKind::detect;
    join(all, read_dataset(other, each), path, joined.emplace_back(other));
  }
  if (!more.empty() && request.classes > 0 && all.classes() != request.classes)
    all.add_error({path}, "and the rest have {} classes together, but {} has {}", all.classes(), request.cfg,
                  request.classes);
  if (all[request.splits[0]].size() == 0 && all.held_out == 0 && all.errors.empty())
    all.add_error({path}, "and the rest have no {} set", title_of(request.splits[0]));
  if (!request.may_be_negatives && is_only_negatives(all) && all.errors.empty()) add_no_boxes_error(all, path);
  settle_outlines(all, request);
  if (request.splits[0] == SplitName::train && all.errors.empty()) review_classes(all);
  return all;
}

}  // namespace dusknet
