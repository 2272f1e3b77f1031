// Classifiers' datasets, in which an image has one class.

#include <algorithm>

#include "engine/core/file.h"
#include "tools/data/readers/class_matcher.h"
#include "tools/data/readers/readers.h"

namespace dusknet {

void read_classes_from_paths(const Reading& reading) {
  const DataLayout& layout = reading.layout;
  const ClassMatcher matcher(layout.keywords);
  for (const SplitName name : reading.wanted) {
    for (std::string& image : list_images(layout[name], reading.data)) {
      if (layout.keywords.empty()) {
        fail(ErrorKind::data, {layout.origin}, "names no classes; {}",
             !is_folder(layout.origin) ? "add labels=FILE, with a class on each line"
             : reading.request.task    ? "put each class's images in a folder of its own"
                                    : "put each class's images in a folder of its own, or add the boxes as YOLO text, "
                                      "Pascal VOC or COCO JSON");
      }
      if (!layout.left_out.empty() && image.starts_with(layout.left_out + '/')) continue;
      try {
        const int id = layout.format == Format::class_folders
                           ? matcher.match_below(layout[name].sources[0], layout.class_depth, image)
                           : matcher.match(image);
        // Too many classes are reported once, and not for each image.
        if (id < reading.class_limit())
          reading.data[name].examples.push_back({.path = std::move(image), .class_id = id});
      } catch (const Error& error) {
        // Unlabelled test images are common, and unless they are to be scored, no fault.
        if (name != SplitName::test || reading.wanted.size() == 1) reading.data.errors.push_back(error);
      }
    }
  }
}

void read_idx_files(const Reading& reading) {
  for (const SplitName name : reading.wanted) {
    const SplitFiles& files = reading.layout[name];
    Split& split = reading.data[name];
    split.pixels = std::make_shared<IdxArray>(read_idx(files.sources[0]));
    const std::vector<int>& sides = split.pixels->sides;
    if (sides.size() < 3 || sides.size() > 4 || (sides.size() == 4 && sides[3] > 4) || split.pixels->values.empty())
      fail(ErrorKind::data, {files.sources[0]},
           "does not hold images; its axes must be count, height, width and perhaps channels");
    const std::vector<std::uint8_t> labels = read_idx(files.idx_labels).values;
    if (std::ssize(labels) != sides[0])
      fail(ErrorKind::data, {files.idx_labels}, "has {} labels for {} images", labels.size(), sides[0]);
    if (const int highest = std::ranges::max(labels); highest >= reading.class_limit()) {
      reading.data.add_error({files.idx_labels}, "has class {}, but {} has classes 0 to {}", highest,
                             reading.request.classes > 0 ? reading.request.cfg : reading.layout.names_source,
                             reading.class_limit() - 1);
      continue;
    }
    for (const std::uint8_t label : labels)
      split.examples.push_back({.class_id = label, .size = {sides[2], sides[1]}, .row = split.size()});
  }
}

}  // namespace dusknet
