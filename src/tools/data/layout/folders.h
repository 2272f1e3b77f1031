// Looking into folders, and what their names say.
#pragma once

#include "engine/core/platform/path.h"
#include "tools/data/dataset.h"

namespace dusknet {

// Sorted, and without what file managers and archivers leave behind. None if it is no folder.
std::vector<Path> folder_entries(const Path& folder);

// In lower case; the extension has its dot.
std::string lower_name(const Path& path);
std::string lower_extension(const Path& path);
bool has_table_extension(const Path& path);

// A folder's or a file's name, taken apart into the words that layouts know and the rest.
struct NameParts {
  enum class Role { none, photos, labels, masks };

  explicit NameParts(const std::string& name);

  Role role = Role::none;          // as in images, JPEGImages, train_labels or SegmentationClass
  std::optional<SplitName> split;  // as in train, val2017, obj_train_data or instances_val.json; but not valley
  std::string other_words;         // in lower case: "toy" for toy_train
  std::string without_role;        // "train" for both train_images and labels_train
  bool negatives = false;          // as in background or neg_samples; but not negev
};

}  // namespace dusknet
