// Finds the photo that a CSV, a COCO file or a list names, by any tail of its path, with or without its ending.
#pragma once

#include "tools/data/layout/listing.h"

namespace dusknet {

class PhotoIndex {
 public:
  // What is known of the file that names a photo.
  struct Asker {
    const ListedFile* file = nullptr;
    std::optional<SplitName> split = {};
  };
  struct Found {
    Files photos;    // the best, of which there should be one
    bool by_folder;  // more than the file's name was matched
  };

  explicit PhotoIndex(const Files& photos);
  // By the longest tail of `written` that any photo has.
  Found find(std::string written, const Asker& asker = {nullptr, std::nullopt}) const;
  // Throws unless there is just one.
  const ListedFile& the_photo(const std::string& written, const Asker& asker, const Place& place) const;

 private:
  std::unordered_map<std::string, Files> by_tail_;
};

}  // namespace dusknet
