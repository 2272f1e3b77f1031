// Classifiers' datasets, in which an image has one class.

#include <algorithm>

#include "engine/core/file.h"
#include "tools/data/layout/layout.h"
#include "tools/data/readers/class_matcher.h"

namespace dusknet {

void read_idx_files(const Reading& reading) {
  for (const SplitName name : reading.wanted) {
    const SplitFiles& files = reading.layout[name];
    Split& split = reading.data[name];
    split.pixels = std::make_shared<IdxArray>(read_idx(files.named[0]));
    const std::vector<int>& sides = split.pixels->sides;
    if (sides.size() < 3 || sides.size() > 4 || (sides.size() == 4 && sides[3] > 4) || split.pixels->values.empty())
      fail(ErrorKind::data, {files.named[0]},
           "does not hold images; its axes must be count, height, width and perhaps channels");
    const std::vector<std::uint8_t> labels = read_idx(files.named[1]).values;
    if (std::ssize(labels) != sides[0])
      fail(ErrorKind::data, {files.named[1]}, "has {} labels for {} images", labels.size(), sides[0]);
    if (const int highest = std::ranges::max(labels); highest >= reading.class_limit()) {
      reading.data.add_error({files.named[1]}, "has class {}, but {} has classes 0 to {}", highest,
                             reading.request.classes > 0 ? reading.request.cfg : reading.layout.names_source,
                             reading.class_limit() - 1);
      continue;
    }
    for (const std::uint8_t label : labels)
      split.examples.push_back({.class_id = label, .size = {sides[2], sides[1]}, .row = split.size()});
  }
}

void read_class_words(const Reading& reading) {
  const ClassMatcher matcher(reading.layout.keywords);
  reading.for_each_example([&](Example& example) {
    example.class_id = matcher.match(example.path);
    return true;
  });
}

}  // namespace dusknet
