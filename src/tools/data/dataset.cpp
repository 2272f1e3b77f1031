#include "tools/data/dataset.h"
#include "tools/data/names.h"
#include "tools/vision/mask.h"

#include <algorithm>
#include <utility>

namespace dusknet {

namespace {

constexpr std::pair<const char*, TaskKind> kFormats[] = {
    {"YOLO text", TaskKind::detect},    {"Pascal VOC", TaskKind::detect},      {"COCO JSON", TaskKind::detect},
    {"LabelMe JSON", TaskKind::detect}, {"class folders", TaskKind::classify}, {"a list of images", TaskKind::classify},
    {"IDX files", TaskKind::classify},  {"numbers", TaskKind::regress},        {"masks", TaskKind::segment}};
static_assert(std::size(kFormats) == static_cast<size_t>(Format::count));

}  // namespace

TaskKind task_of(Format format) { return kFormats[static_cast<size_t>(format)].second; }
const char* title_of(Format format) { return kFormats[static_cast<size_t>(format)].first; }

const char* title_of(SplitName split) {
  return std::array{"training", "validation", "test"}[static_cast<size_t>(split)];
}

std::shared_ptr<const Bitmap> Split::image(int index) const {
  if (examples[index].cached) return examples[index].cached;
  if (!pixels) return std::make_shared<Bitmap>(load_bitmap(examples[index].path, channels, needed));
  const std::vector<int>& sides = pixels->sides;
  const auto bytes = std::ssize(pixels->values) / sides[0];
  const auto first = pixels->values.begin() + examples[index].row * bytes;
  Bitmap bitmap{.width = sides[2],
                .height = sides[1],
                .channels = sides.size() > 3 ? sides[3] : 1,
                .bytes = {first, first + bytes}};
  return std::make_shared<Bitmap>(bitmap.channels == channels ? std::move(bitmap) : with_channels(bitmap, channels));
}

Mask Split::mask(int index) const {
  Mask own = load_mask(examples[index].label_file);
  for (std::uint8_t& value : own.classes) value = mask_classes[value];
  return own;
}

std::shared_ptr<const Mask> Split::reduced_mask(int index) const {
  if (examples[index].cached_mask) return examples[index].cached_mask;
  const Mask whole = mask(index);
  return std::make_shared<Mask>(resized(whole, {.width = clamped(3 * needed.width, 1, whole.width),
                                                .height = clamped(3 * needed.height, 1, whole.height)}));
}

std::vector<int> Split::class_counts(int classes, TaskKind task) const {
  std::vector<int> counts(classes, task == TaskKind::regress ? size() : 0);
  for (const Example& example : examples) {
    if (task == TaskKind::classify) ++counts[example.class_id];
    for (const Label& truth : example.truths) ++counts[truth.class_id];
  }
  return counts;
}

void fail_as_misfit(const Place& place, const std::string& what, const std::string& needed, const DataRequest& request,
                    const std::string& remedy) {
  fail(ErrorKind::data, place, "has {}, which needs an output of {}, but {} gives {}; {}", what, needed, request.cfg,
       request.task == TaskKind::detect ? "boxes" : to_string(request.output), remedy);
}

void Findings::count(const char* kind, const Place& place, const std::string& detail) {
  constexpr size_t kMostKept = 1000;
  Tally& tally = blemishes_[kind];
  if (tally.count++ < kMostKept) tally.examples.push_back(located(place, kind + detail));
}

void Findings::list_blemishes(bool every_one) {
  for (auto& [kind, tally] : std::exchange(blemishes_, {})) {
    if (!every_one) tally.examples.resize(1);
    for (const std::string& example : tally.examples)
      warnings.push_back(formatted("{} ({} in all)", example, tally.count));
  }
}

void Findings::require_sound(const Warn& warn) {
  constexpr size_t kListed = 10;
  list_blemishes(false);
  for (const std::string& warning : std::exchange(warnings, {})) warn(warning);
  if (errors.empty()) return;
  if (errors.size() == 1) throw Error(errors[0]);
  std::string list;
  for (size_t i = 0; i < std::min(errors.size(), kListed); ++i) list += formatted("\n  {}", errors[i].what());
  fail(ErrorKind::data, {}, "the data has {} problems{}:{}", errors.size(),
       errors.size() > kListed ? "; 'dusknet check' lists them all" : "", list);
}

std::string Dataset::summary() const {
  std::string images;
  size_t boxes = 0;
  for (const SplitName name : kSplitNames) {
    const Split& split = (*this)[name];
    if (split.size() > 0) images += formatted("{}{} {}", images.empty() ? "" : ", ", split.size(), title_of(name));
    for (const Example& example : split.examples) boxes += example.truths.size();
  }
  const char* noun = classes() == 1 ? "class" : "classes";
  if (task() == TaskKind::regress) noun = "for each";
  return formatted("found {}: {} images{}; {}{} {} ({})", title_of(format), images.empty() ? "no" : images,
                   held_out > 0 ? formatted(" (it has no split, so {:g}% are held out)", 100 * held_out) : "",
                   task() == TaskKind::detect ? formatted("{} boxes of ", boxes) : "", classes(), noun,
                   first_few(names));
}

}  // namespace dusknet
