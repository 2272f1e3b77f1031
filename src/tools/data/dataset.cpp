#include "tools/data/dataset.h"
#include "engine/core/text.h"
#include "tools/data/names.h"
#include "tools/vision/mask.h"

#include <algorithm>
#include <utility>

namespace dusknet {

namespace {

constexpr std::pair<const char*, TaskKind> kFormats[] = {
    {"YOLO text", TaskKind::detect},          {"Pascal VOC", TaskKind::detect},
    {"COCO JSON", TaskKind::detect},          {"LabelMe JSON", TaskKind::detect},
    {"class folders", TaskKind::classify},    {"classes in a CSV", TaskKind::classify},
    {"a list of images", TaskKind::classify}, {"IDX files", TaskKind::classify},
    {"numbers", TaskKind::regress},           {"masks", TaskKind::segment}};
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

std::vector<const Example*> Split::pointers() const {
  std::vector<const Example*> all;
  all.reserve(examples.size());
  for (const Example& example : examples) all.push_back(&example);
  return all;
}

Mask Split::mask(int index) const {
  if (const Example& example = examples[index]; example.regions) {
    const Size size = example.size.width > 0 ? example.size : image_size(example.path);
    Mask drawn{.width = size.width,
               .height = size.height,
               .classes = std::vector<std::uint8_t>(static_cast<size_t>(size.width) * size.height)};
    for (const Region& region : *example.regions)
      fill_outline(drawn, region.outline, static_cast<std::uint8_t>(region.class_id));
    return drawn;
  }
  Mask own = load_mask(examples[index].label_file, mask_colours).mask;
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

void Findings::Tally::add(const Place& place, std::string message) {
  constexpr size_t kMostKept = 1000;
  if (count++ >= kMostKept) return;
  messages.push_back(std::move(message));
  places.push_back(place.line > 0 ? formatted("{}:{}", place.file, place.line) : place.file);
}

std::string Findings::Tally::line() const {
  std::string more;
  for (size_t i = 1; i < std::min<size_t>(places.size(), 3); ++i) {
    if (places[i] != places[i - 1]) more += formatted("{}{}", more.empty() ? "; also " : " and ", places[i]);
  }
  return formatted("{} ({} in all{})", messages[0], count, printable(more));
}

void Findings::count(const char* kind, const Place& place, const std::string& detail) {
  blemishes_[kind].add(place, located(place, kind + detail));
}

void Findings::merge(const Findings& other) {
  errors.insert(errors.end(), other.errors.begin(), other.errors.end());
  warnings.insert(warnings.end(), other.warnings.begin(), other.warnings.end());
  for (const auto& [kind, tally] : other.blemishes_) {
    Tally& own = blemishes_[kind];
    own.count += tally.count;
    own.messages.insert(own.messages.end(), tally.messages.begin(), tally.messages.end());
    own.places.insert(own.places.end(), tally.places.begin(), tally.places.end());
  }
}

void Findings::list_blemishes(bool every_one) {
  for (const auto& [kind, tally] : std::exchange(blemishes_, {})) {
    if (!every_one) warnings.push_back(tally.line());
    for (size_t i = 0; every_one && i < tally.messages.size(); ++i)
      warnings.push_back(formatted("{} ({} in all)", tally.messages[i], tally.count));
  }
}

std::vector<std::string> Findings::errors_by_kind() const {
  std::map<std::string, size_t> kinds;
  std::vector<Tally> tallies;
  for (const Error& error : errors) {
    // Errors are of one kind if they differ only in numbers, paths and what they quote.
    const Place place{error.file(), error.line()};
    const std::string_view message = std::string_view(error.what()).substr(located(place, "").size());
    const std::vector<std::string_view> pieces = split(message, "'");
    std::string kind;
    for (size_t i = 0; i < pieces.size(); i += 2) {
      for (const std::string_view word : split(pieces[i], " "))
        kind += word.find_first_of("0123456789/\\.") == std::string::npos ? word : "";
    }
    const size_t index = kinds.try_emplace(kind, tallies.size()).first->second;
    tallies.resize(kinds.size());
    tallies[index].add(place, error.what());
  }
  std::vector<std::string> lines;
  lines.reserve(tallies.size());
  for (const Tally& tally : tallies) lines.push_back(tally.count == 1 ? tally.messages[0] : tally.line());
  return lines;
}

void Findings::require_sound(const Warn& warn) {
  constexpr size_t kListed = 10;
  list_blemishes(false);
  for (const std::string& warning : std::exchange(warnings, {})) warn(warning);
  if (errors.empty()) return;
  if (errors.size() == 1) throw Error(errors[0]);
  const std::vector<std::string> kinds = errors_by_kind();
  std::string list;
  for (size_t i = 0; i < std::min(kinds.size(), kListed); ++i) list += formatted("\n  {}", kinds[i]);
  fail(ErrorKind::data, {}, "the data has {} problems{}:{}", errors.size(),
       errors.size() > std::min(kinds.size(), kListed) ? "; 'dusknet check --json' lists them all" : "", list);
}

std::string Dataset::near_copies_note() const {
  if (near_copies_kept > 0)
    return formatted("{} of the scored photos are nearly the same as training ones, which makes the scores too high.",
                     near_copies_kept);
  if (near_copies_left_out == 0) return "";
  return formatted(
      "{} photos are nearly the same as training ones, and are not scored. To set the scores beside published ones, "
      "give --keep-near-copies.",
      near_copies_left_out);
}

std::string Dataset::summary() const {
  std::string images;
  size_t boxes = 0;
  for (const SplitName name : kSplitNames) {
    const Split& split = (*this)[name];
    if (split.size() > 0)
      images += formatted("{}{} {}", images.empty() ? "" : ", ", split.size(),
                          title_of(valid_is_test && name == SplitName::valid ? SplitName::test : name));
    for (const Example& example : split.examples) boxes += example.truths.size();
  }
  const char* noun = classes() == 1 ? "class" : "classes";
  if (task() == TaskKind::regress) noun = "for each";
  return formatted(
      "found {}{}: {} images{}; {}{} {} ({})", title_of(format),
      taught ? formatted(", as {}", kTaughtWords[static_cast<size_t>(*taught)]) : "", images.empty() ? "no" : images,
      held_out > 0 ? formatted(" (it has no validation set, so {:.2g}% are held out)", 100 * held_out) : "",
      task() == TaskKind::detect ? formatted("{} {} of ", boxes, has_outlines ? "outlined objects" : "boxes") : "",
      classes(), noun, first_few(names));
}

}  // namespace dusknet
