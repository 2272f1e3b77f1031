// Looking through folders.
#pragma once

#include "engine/core/platform/path.h"
#include "tools/data/dataset.h"

namespace dusknet {

// Sorted, and without what file managers and archivers leave behind. None if it is no folder.
std::vector<Path> folder_entries(const Path& folder);
// Every image under a folder, in that order, but for the folders in it that hold our own drawings.
std::vector<std::string> images_under(const std::string& folder);
bool holds_drawings(const std::string& folder);
// Other than drawings.
bool holds_images(const std::string& folder);

// Whether its name says that its photos show nothing.
bool is_background_folder(const Path& folder);

// In lower case; the extension has its dot.
std::string lower_name(const Path& path);
std::string lower_extension(const Path& path);
bool has_table_extension(const Path& path);
// As in train, val2017, Validation or obj_train_data; but not valley.
std::optional<SplitName> split_named(std::string_view lower_case_name);
// By its folder, or by the one above that, as in valid/a.jpg, valid/images/a.jpg and valid/day1/a.jpg.
std::optional<SplitName> split_of_photo(const Path& photo);
// By any word of the name, as in "instances_val2017.json".
std::optional<SplitName> split_named_anywhere(std::string_view name);

}  // namespace dusknet
