// Gives each photo its numbers.

#include <cmath>

#include "engine/core/text.h"
#include "tools/data/layout/layout.h"
#include "tools/data/names.h"
#include "tools/data/readers/yolo_text.h"

namespace dusknet {

float checked_number(double number, const Place& place) {
  constexpr double kLargest = 1e30;
  if (std::abs(number) > kLargest)
    fail(ErrorKind::data, place, "{} is past the limit of 1e30; use larger units", number);
  return static_cast<float>(number);
}

void read_numbers(const Reading& reading) {
  DataLayout& layout = reading.layout;
  const DataRequest& request = reading.request;
  bool is_first = true;
  reading.for_each_example([&](Example& example) {
    if (!example.numbers.empty()) return true;  // from a table
    const std::string& file = example.label_file;
    for (const auto& [line, text] : file.empty() ? std::vector<Line>() : read_lines(file)) {
      for (const double number :
           label_numbers(text, {file, line}, "the file must hold the photo's numbers, and nothing else"))
        example.numbers.push_back(checked_number(number, {file, line}));
    }
    if (example.numbers.empty()) {
      reading.data.count("a photo has no numbers, and is left out", {example.path});
      return false;
    }
    if (std::exchange(is_first, false)) {
      layout.classes = static_cast<int>(example.numbers.size());
      layout.classes_place = {file};
    }
    if (std::ssize(example.numbers) != layout.classes)
      fail(ErrorKind::data, {file}, "has {} numbers, but {} has {}; every photo needs as many", example.numbers.size(),
           layout.classes_place.file, layout.classes);
    return true;
  });
  // In scoring, numbers that have names are paired by them.
  if (request.task && layout.classes != request.output.per_sample() && (request.classes > 0 || layout.names.empty())) {
    fail_as_misfit(
        layout.classes_place,
        formatted("{} for each photo{}", layout.classes == 1 ? "one number" : formatted("{} numbers", layout.classes),
                  layout.names.empty() ? "" : formatted(" ({})", first_few(layout.names))),
        formatted("1x1x{}", layout.classes), request,
        formatted("give its last layer {} outputs, or keep only the numbers that it is to learn{}", layout.classes,
                  layout.word == "txt" ? ". If these are boxes, --task numbers learns to count them" : ""));
  }
}

}  // namespace dusknet
