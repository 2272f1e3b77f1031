// One reader for each Format. All yield the same plain examples; read_dataset.cpp has their table.
#pragma once

#include <set>
#include <tuple>

#include "tools/data/layout/layout.h"

namespace dusknet {

// What a reader works on. It fills in the `wanted` splits of `data`, and the layout's names if its files give them.
struct Reading {
  DataLayout& layout;
  const DataRequest& request;
  std::vector<SplitName> wanted;
  Dataset& data;

  // Class numbers must be below this.
  int class_limit() const;
};

using ReadFormat = void(const Reading&);
ReadFormat read_yolo_text, read_voc, read_coco, read_labelme, read_classes_from_paths, read_idx_files, read_numbers,
    read_masks;

// Adds boxes to one example. It clips them to the image, and counts those that are empty, repeated or ignored.
class BoxCollector {
 public:
  enum class Use { truth, difficult, crowd };

  BoxCollector(Example& example, Findings& findings) : example_(example), findings_(findings) {}
  void add(const Label& label, const Place& place, Use use = Use::truth);

 private:
  Example& example_;
  Findings& findings_;
  std::set<std::tuple<int, float, float, float, float, Use>> seen_;
};

// An object as the formats that count in pixels give it.
struct PixelObject {
  std::string name;
  double left, top, right, bottom;
  double degrees = 0;  // that it is turned by, about its centre
  BoxCollector::Use use = BoxCollector::Use::truth;
  int line = 0;

  // The upright box that encloses it, in fractions of a picture of that size.
  Box box_in(Size image) const;
  // Whether it reaches past such a picture, by more than a slip of the hand.
  bool leaves(Size image) const;
};

// Where a label file gives a phone photo's stored size, and not the upright one, its boxes may be on either picture.
// Label Studio's are on the upright one. They are on the stored one if any has no room on the upright.
inline bool is_swapped(Size stated, Size upright) {
  return stated.width != stated.height && stated == Size{.width = upright.height, .height = upright.width};
}
// From fractions of the stored picture to those of the upright one.
Box turned_upright(Box box, int orientation);

// For formats with a file of named boxes for each photo. `find` gives its path or nothing, and `read` its objects
// and the size that it states, or zeros.
void read_named_boxes(const Reading& reading, const std::function<std::string(const std::string& image)>& find,
                      std::vector<PixelObject> (*read)(const std::string& path, Size* stated));

// Counts a label file that no image has. `stems` are those of the images that it might be for.
void count_orphan(const std::string& file, const std::set<std::string>& stems, Findings& findings);

// For formats that name each box's class: numbers `found` as the first names file that has them all does, or else as
// they stand. Sets the layout's names, and returns each one's number.
std::vector<int> number_classes(const std::vector<std::string>& found, const std::vector<std::string>& files,
                                DataLayout& layout, Findings& findings);
void renumber(Dataset& data, const std::vector<int>& numbers);

}  // namespace dusknet
