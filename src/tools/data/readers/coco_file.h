// What a COCO file says about objects. It is read as a stream, so outlines take no memory unless they are wanted.
#pragma once

#include "tools/data/dataset.h"

namespace dusknet {

struct CocoFile {
  struct Image {
    std::string id, file_name;  // ids are kept as JSON, since some tools write strings
    Size size;
  };
  struct Category {
    std::int64_t id;
    std::string name, supercategory;
  };
  struct Annotation {
    std::string image_id;
    std::int64_t category_id;
    std::array<double, 4> bbox;  // left, top, width and height, in pixels
    bool crowd;
    double degrees;   // CVAT's rotation
    Outline outline;  // in pixels
    Size mask_size;   // of the picture, if the outline came as run lengths
  };

  std::vector<Image> images;
  std::vector<Category> categories;
  std::vector<Annotation> annotations;
};

CocoFile read_coco_file(const std::string& path, bool with_polygons = false);
// Whether a file that was come upon in a folder is one.
bool is_coco_file(const std::string& path);

}  // namespace dusknet
