// Pascal VOC: an XML file for each image.
#pragma once

#include "engine/core/platform/path.h"
#include "tools/data/readers/readers.h"

namespace dusknet {

// Pairs images with XML files by their stems, since the names inside go stale.
class VocFinder {
 public:
  explicit VocFinder(const std::string& root) : root_(root) {}

  // Beside the image, or in a folder such as Annotations/ near it. Empty if there is none.
  std::string find(const std::string& image);
  // Among the folders that find() has looked in.
  void count_orphans(Findings& findings) const;

 private:
  using Files = std::map<std::string, std::string>;  // by stem

  Path root_;
  std::map<Path, Files> by_image_folder_;
};

// `stated` gets the size that the file gives, or zeros.
std::vector<PixelObject> read_voc_objects(const std::string& path, Size* stated = nullptr);

}  // namespace dusknet
