// What reads each format's labels. All yield the same plain examples; layout/layout.cpp has their table.
#pragma once

#include <set>
#include <tuple>

#include "tools/data/dataset.h"

namespace dusknet {

struct DataLayout;

// What a reader works on. The `wanted` splits of `data` have their photos and label files, and it fills in the labels.
struct Reading {
  DataLayout& layout;
  const DataRequest& request;
  std::vector<SplitName> wanted;
  Dataset& data;

  // Class numbers must be below this.
  int class_limit() const;
  // Calls `read` for each wanted example. What it throws becomes an error, and if it returns false the example goes.
  void for_each_example(const std::function<bool(Example&)>& read) const;
};

using ReadFormat = void(const Reading&);
ReadFormat read_yolo_text, read_pixel_boxes, read_class_words, read_idx_files, read_numbers, read_masks;

// Adds boxes to one example. It clips them to the image, and counts those that are empty, repeated or ignored.
class BoxCollector {
 public:
  enum class Use { truth, difficult, crowd };

  BoxCollector(Example& example, Findings& findings, bool keeps_outlines = false)
      : example_(example), findings_(findings), keeps_outlines_(keeps_outlines) {}
  void add(const Label& label, const Place& place, Use use = Use::truth, const Outline& outline = {});

 private:
  Example& example_;
  Findings& findings_;
  bool keeps_outlines_;
  std::set<std::tuple<int, Use, std::vector<float>>> seen_;  // with the numbers of the box and of the outline
};

// An object as the formats that count in pixels give it.
struct PixelObject {
  std::string name = {};
  int class_id = 0;
  double left, top, right, bottom;
  double degrees = 0;  // that it is turned by, about its centre
  BoxCollector::Use use = BoxCollector::Use::truth;
  int line = 0;
  Outline outline = {};  // in pixels
  bool is_box = false;   // it was drawn as one, so its outline is not that of an object
};

// One photo's objects, and the size of the picture that they were drawn on, or zeros if the file does not say.
struct PixelLabels {
  std::string source = {};
  Size stated = {};
  std::vector<PixelObject> objects = {};
};

PixelLabels read_voc_file(const std::string& path);
// Each object is the box that encloses its shapes.
PixelLabels read_labelme_file(const std::string& path);
bool is_labelme_file(const std::string& path);

// CVAT's labelmap.txt gives the classes' names and colours, and Roboflow's _classes.csv their names and numbers.
void read_label_map(const std::string& path, DataLayout& layout);
void read_mask_classes(const std::string& path, DataLayout& layout);

// Refuses a number whose square a float cannot hold.
float checked_number(double number, const Place& place);

}  // namespace dusknet
