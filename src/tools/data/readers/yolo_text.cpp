#include "tools/data/readers/yolo_text.h"

#include <algorithm>

#include "engine/core/platform/path.h"
#include "engine/core/text.h"
#include "tools/data/layout/layout.h"
#include "tools/data/names.h"
#include "tools/formats/files.h"

namespace dusknet {
namespace {

constexpr size_t kMaxLabelBytes = 16 << 20;

bool is_polygon(const std::vector<double>& numbers, RowRules rules) { return numbers.size() >= 7 && !rules.pose; }

// After the class: a box; a box and a score or track number; a box and keypoints; or three or more points.
Label parse_row(const std::vector<double>& numbers, RowRules rules, const Place& place, Findings& findings) {
  constexpr double kMostOutside = 0.5;  // further out, the numbers are not fractions of the image
  const size_t count = numbers.size();
  const bool polygon = is_polygon(numbers, rules);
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

void read_labels(const std::string& path, RowRules rules, Example& example, Findings& findings) {
  BoxCollector boxes(example, findings, rules.keeps_outlines);
  for (const Line& line : split_lines(read_file(path, kMaxLabelBytes), path)) {
    const Place place{path, line.number};
    try {
      const std::vector<double> numbers = label_numbers(line.text, place);
      const Label label = parse_row(numbers, rules, place, findings);
      std::vector<Point> polygon;
      for (size_t i = 1; i < numbers.size() && is_polygon(numbers, rules); i += 2)
        polygon.push_back({.x = static_cast<float>(numbers[i]), .y = static_cast<float>(numbers[i + 1])});
      boxes.add(label, place, BoxCollector::Use::truth, polygon.empty() ? Outline() : Outline{.polygons = {polygon}});
    } catch (const Error& error) {
      findings.errors.push_back(error);
    }
  }
}

size_t leading_numbers(const std::string& path) {
  constexpr size_t kSearchedBytes = 1 << 12;
  try {
    std::string start = read_start(path, kSearchedBytes);
    if (start.size() == kSearchedBytes) start.resize(std::min(start.find_last_of(" \t,\n"), start.size()));
    const std::vector<Line> lines = split_lines(start, path);
    return lines.empty() ? SIZE_MAX : label_numbers(lines[0].text, {}).size();
  } catch (const Error&) {
    return 0;
  }
}

bool have_same_boxes(const std::string& path, const std::string& other_path) {
  Example one, other;
  Findings unreported;
  read_labels(path, {.classes = kMaxClasses}, one, unreported);
  read_labels(other_path, {.classes = kMaxClasses}, other, unreported);
  const auto same = [](const Label& a, const Label& b) {
    return a.class_id == b.class_id && iou(a.box, b.box) > 0.95F;
  };
  return std::is_permutation(one.truths.begin(), one.truths.end(), other.truths.begin(), other.truths.end(), same);
}

void read_yolo_text(const Reading& reading) {
  const RowRules rules{.classes = reading.class_limit(),
                       .pose = reading.layout.pose,
                       .keeps_outlines = reading.request.keeps_polygons(),
                       .counter = reading.request.classes > 0 ? "the cfg" : "the dataset"};
  reading.for_each_example([&](Example& example) {
    if (!example.label_file.empty()) read_labels(example.label_file, rules, example, reading.data);
    return true;
  });
}

}  // namespace dusknet
