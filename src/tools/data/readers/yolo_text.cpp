#include "tools/data/readers/yolo_text.h"

#include <algorithm>

#include "engine/core/file.h"
#include "engine/core/platform/path.h"
#include "engine/core/text.h"
#include "tools/data/layout/folders.h"
#include "tools/data/names.h"

namespace dusknet {
namespace {

constexpr size_t kMaxLabelBytes = 16 << 20;

// After the class: a box; a box and a score or track number; a box and keypoints; or three or more points.
Label parse_row(const std::vector<double>& numbers, RowRules rules, const Place& place, Findings& findings) {
  constexpr double kMostOutside = 0.5;  // further out, the numbers are not fractions of the image
  const size_t count = numbers.size();
  const bool polygon = count >= 7 && !rules.pose;
  if (count < 5 || (polygon && count % 2 == 0)) {
    fail(ErrorKind::data, place,
         "has {} numbers, but a label line has 5 (class x y width height), or a class and three or more points{}",
         count, polygon ? "; if these are keypoints, add kpt_shape to the data.yaml" : "");
  }
  if (numbers[0] < 0 || numbers[0] >= rules.classes || numbers[0] != std::trunc(numbers[0])) {
    fail(ErrorKind::data, place, "class {} is out of range; {} has classes={}, so use 0 to {}", numbers[0],
         rules.counter, rules.classes, rules.classes - 1);
  }
  for (size_t i = 1; i < (polygon ? count : 5); ++i) {
    if (numbers[i] < (polygon || i < 3 ? -kMostOutside : 0) || numbers[i] > 1 + kMostOutside)
      fail(ErrorKind::data, place,
           "{} is out of range; places and sizes must be fractions of the image from 0 to 1, not pixels", numbers[i]);
  }
  if (count == 6) findings.count("a sixth number, perhaps a score or a track, is not used", place);
  const auto at = [&](size_t i) { return static_cast<float>(numbers[i]); };
  if (!polygon) return {static_cast<int>(numbers[0]), {at(1), at(2), at(3), at(4)}};
  Edges around{at(1), at(1), at(2), at(2)};
  for (size_t i = 3; i < count; i += 2) around = hull(around, {at(i), at(i), at(i + 1), at(i + 1)});
  return {static_cast<int>(numbers[0]), around.box()};
}

// The path with labels/ in place of its images/, and whether Darknet makes that change too.
std::pair<std::string, bool> under_labels(const std::string& path) {
  std::string apart = formatted("/{}", path);
  for (const std::string_view folder : {"/JPEGImages/", "/images/", "/Images/"}) {
    const size_t at = apart.rfind(folder);
    if (at == std::string::npos) continue;
    const std::string_view below = std::string_view(apart).substr(at + folder.size());
    const bool darknet_looks_there =
        folder == "/JPEGImages/" || below.starts_with("train201") || below.starts_with("val201");
    const bool capital = folder != "/images/" && !is_folder(apart.substr(1, at) + "labels");
    return {apart.replace(at, folder.size(), capital ? "/Labels/" : "/labels/").substr(1), darknet_looks_there};
  }
  return {path, false};
}

void count_labels_without_images(const Path& folder, Findings& findings) {
  std::set<std::string> stems;
  std::vector<Path> files = folder_entries(folder);
  for (const Path& file : files) {
    if (has_image_extension(file)) stems.insert(file.stem());
  }
  if (const Path apart = under_labels(folder / "").first; apart != folder / "")
    std::ranges::move(folder_entries(apart), std::back_inserter(files));
  for (const Path& file : files) {
    if (lower_extension(file) == ".txt" && !stems.contains(file.stem()) && looks_like_labels(file))
      count_orphan(file, stems, findings);
  }
}

}  // namespace

std::vector<double> label_numbers(std::string_view line, const Place& place, const char* expected) {
  std::vector<std::string_view> words = split(line, " \t");
  std::erase(words, "");
  if (words.size() == 1) words = split(words[0], ",");
  std::vector<double> numbers;
  for (std::string_view word : words) {
    if (word.ends_with(',')) word.remove_suffix(1);
    std::string with_point(word);
    std::ranges::replace(with_point, ',', '.');  // between spaces, a comma inside a number can only be a decimal comma
    const std::optional<double> number = parse_number(with_point);
    if (!number) fail(ErrorKind::data, place, "'{}' is not a number; {}", word, expected);
    numbers.push_back(*number);
  }
  return numbers;
}

std::string find_label_file(const std::string& image) {
  const std::string beside = Path(image).replace_extension(".txt");
  const auto [apart, darknet_looks_there] = under_labels(beside);
  if (is_file(apart) && (darknet_looks_there || !is_file(beside) || !looks_like_labels(beside))) return apart;
  for (const std::string& path : {beside, apart}) {
    for (const char* extension : {".txt", ".TXT"}) {
      if (std::string file = Path(path).replace_extension(extension); is_file(file)) return file;
    }
  }
  // Arranged by hand: train_images/ with train_labels/, or img/ with label/.
  const Path folder = Path(image).parent_path();
  const std::string name = folder.filename();
  for (const std::string_view pictures : {"images", "imgs", "img"}) {
    if (!name.ends_with(pictures)) continue;
    for (const char* labels : {"labels", "label", "annotations"}) {
      const Path file =
          folder.parent_path() / (name.substr(0, name.size() - pictures.size()) + labels) / Path(beside).filename();
      if (is_file(file)) return file;
    }
  }
  return "";
}

bool looks_like_labels(const std::string& path) {
  try {
    const std::vector<Line> lines = split_lines(read_file(path, kMaxLabelBytes), path);
    return lines.empty() || label_numbers(lines[0].text, {}).size() >= 5;
  } catch (const Error&) {
    return false;
  }
}

void read_labels(const std::string& path, RowRules rules, Example& example, Findings& findings) {
  BoxCollector boxes(example, findings);
  for (const Line& line : split_lines(read_file(path, kMaxLabelBytes), path)) {
    const Place place{path, line.number};
    try {
      boxes.add(parse_row(label_numbers(line.text, place), rules, place, findings), place);
    } catch (const Error& error) {
      findings.errors.push_back(error);
    }
  }
}

// Ultralytics reads labels/, and Darknet mostly the file beside the image. If they differ, either may be the stale one.
static void require_one_set_of_labels(const Example& example, RowRules rules) {
  const std::string beside = Path(example.path).replace_extension(".txt"), apart = under_labels(beside).first;
  const std::string& other_file = example.label_file == beside ? apart : beside;
  if (beside == apart || !is_file(other_file) || !looks_like_labels(other_file)) return;
  Example other;
  Findings unreported;
  read_labels(other_file, rules, other, unreported);
  const auto same = [](const Label& a, const Label& b) {
    return a.class_id == b.class_id && iou(a.box, b.box) > 0.95F;
  };
  if (!std::is_permutation(example.truths.begin(), example.truths.end(), other.truths.begin(), other.truths.end(),
                           same))
    fail(ErrorKind::data, {example.label_file}, "differs from {}, which labels the same photo; delete the stale one",
         other_file);
}

void read_yolo_text(const Reading& reading) {
  Dataset& data = reading.data;
  const RowRules rules{reading.class_limit(), reading.layout.pose,
                       reading.request.classes > 0 ? "the cfg" : "the dataset"};
  std::set<Path> folders;
  for (const SplitName name : reading.wanted) {
    for (std::string& image : list_images(reading.layout[name], data)) {
      folders.insert(Path(image).parent_path());
      Example& example = data[name].examples.emplace_back(Example{std::move(image)});
      try {
        example.label_file = find_label_file(example.path);
        if (example.label_file.empty()) continue;
        read_labels(example.label_file, rules, example, data);
        require_one_set_of_labels(example, rules);
      } catch (const Error& error) {
        data.errors.push_back(error);
      }
    }
  }
  for (const Path& folder : folders) count_labels_without_images(folder.empty() ? "." : folder, data);
}

}  // namespace dusknet
