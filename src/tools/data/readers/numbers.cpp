// Gives each photo its numbers.

#include "tools/data/class_names.h"
#include "tools/data/names.h"
#include "tools/data/readers/number_table.h"
#include "tools/data/readers/readers.h"
#include "tools/data/readers/yolo_text.h"

namespace dusknet {

void read_numbers(const Reading& reading) {
  const auto& [layout, request, wanted, data] = reading;
  // In scoring, numbers that have names are paired by them.
  if (request.task && layout.classes != request.output.per_sample() && (request.classes > 0 || layout.names.empty())) {
    fail_as_misfit(
        layout.classes_place,
        formatted("{} for each photo{}", layout.classes == 1 ? "one number" : formatted("{} numbers", layout.classes),
                  layout.names.empty() ? "" : formatted(" ({})", first_few(layout.names))),
        formatted("1x1x{}", layout.classes), request,
        formatted("give its last layer {} outputs, or keep only the numbers that it is to learn", layout.classes));
  }
  for (const SplitName name : wanted) {
    for (const std::string& photo : list_images(layout[name], data)) {
      if (!layout.numbers.empty()) {
        data[name].examples.push_back({.path = photo, .numbers = layout.numbers.at(photo)});
      } else if (const std::string file = find_label_file(photo); file.empty()) {
        data.count("a photo has no file of numbers, and is left out", {photo});
      } else if (std::vector<float> numbers = numbers_in_file(file); std::ssize(numbers) != layout.classes) {
        data.add_error({file}, "has {} numbers, but {} has {}; every photo needs as many", numbers.size(),
                       layout.classes_place.file, layout.classes);
      } else {
        data[name].examples.push_back({.path = photo, .label_file = file, .numbers = std::move(numbers)});
      }
    }
  }
}

}  // namespace dusknet
