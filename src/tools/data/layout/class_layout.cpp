// A classifier's folders.
//
//   cat/a.jpg   cat/siamese/a.jpg   cat/day1/a.jpg    The classes are the first folders below a split or the root,
//   day1/cat/a.jpg, day2/cat/b.jpg                    unless those are a series, and hold folders of the same names.
//
// Where both levels could be the classes, a names file must say which.

#include <algorithm>
#include <span>

#include "engine/core/text.h"
#include "tools/data/layout/layout.h"
#include "tools/data/names.h"

namespace dusknet {
namespace {

struct PlacedPhoto {
  const ListedFile* file;
  SplitName split;
  std::span<const std::string> folders;  // from the level that may be the classes, down to the photo
};
using Placed = std::vector<PlacedPhoto>;

// Skips the folders that only wrap all the photos, as an unpacked archive's do. A loose picture does not stop that.
void skip_wrappers(Placed& photos, SplitName split) {
  for (;;) {
    std::set<std::string> names;
    bool all_go_deeper = true;
    for (const PlacedPhoto& photo : photos) {
      if (photo.split != split || photo.folders.empty()) continue;
      names.insert(photo.folders[0]);
      all_go_deeper &= photo.folders.size() > 1;
    }
    if (names.size() != 1 || !all_go_deeper) return;
    for (PlacedPhoto& photo : photos) {
      if (photo.split == split && !photo.folders.empty()) photo.folders = photo.folders.subspan(1);
    }
  }
}

// A folder that is named like a split is one only if the classes lie elsewhere: train/ beside bus/, and valid/ beside
// invalid/, are classes.
Placed placed_photos(const Search& search, DataLayout& layout) {
  const auto depth_of = [](const ListedFolder& folder) { return folder.split_folder->names.size(); };
  std::set<std::vector<std::string>> above_splits;
  int in_train = 0, deeper_in_train = 0, deeper = 0, in_splits = 0;
  size_t least_depth = SIZE_MAX;  // a deeper train/, as in runs/classify/train/, is someone's results
  size_t shallowest = SIZE_MAX;   // of the folders that hold photos
  bool has_images_folder = false;
  for (const ListedFile* photo : search.photos) {
    const ListedFolder& folder = *photo->folder;
    has_images_folder |= folder.names.size() > 1 && lowered(folder.names[0]) == "images";
    if (!folder.names.empty()) shallowest = std::min(shallowest, folder.names.size());
    if (!folder.split) continue;
    ++in_splits;
    if (folder.names.size() > depth_of(folder)) least_depth = std::min(least_depth, depth_of(folder));
    const bool is_deeper = folder.names.size() > depth_of(folder);
    deeper += is_deeper ? 1 : 0;
    in_train += folder.split == SplitName::train ? 1 : 0;
    deeper_in_train += folder.split == SplitName::train && is_deeper ? 1 : 0;
    if (!is_deeper) above_splits.emplace(folder.names.begin(), folder.names.end() - 1);
  }
  const bool all_split = in_splits == std::ssize(search.photos);
  const bool splits_in_classes = all_split && deeper == 0 && above_splits.size() > 1;  // cat/train/, cat/test/
  const bool has_splits = splits_in_classes || 2 * deeper_in_train > in_train || (all_split && deeper > 0);

  Placed photos;
  std::vector<const ListedFolder*> split_folders;
  for (const ListedFile* photo : search.photos) {
    const ListedFolder& folder = *photo->folder;
    const std::span names(folder.names);
    if (has_splits && folder.split && !splits_in_classes && names.size() > depth_of(folder))
      split_folders.push_back(folder.split_folder);
    if (has_splits && folder.split && (splits_in_classes || depth_of(folder) <= least_depth)) {
      photos.push_back(
          {photo, *folder.split, splits_in_classes ? names.first(names.size() - 1) : names.subspan(depth_of(folder))});
    } else if (has_splits) {
      layout.leave_out(*photo, "a picture is left out, being in no split; move it into one");
    } else if (names.size() >= shallowest + 2 && folder.split) {
      layout.leave_out(*photo, "a picture is left out, since it lies with a run's results");
    } else if (!has_images_folder || (!names.empty() && lowered(names[0]) == "images")) {
      photos.push_back({photo, SplitName::train, names});
    }
  }
  std::erase_if(split_folders, [&](const ListedFolder* folder) { return depth_of(*folder) > least_depth; });
  require_one_folder_for_each_split(split_folders, search.path);
  for (const SplitName split : kSplitNames) skip_wrappers(photos, split);
  return photos;
}

// As day1 and day2, 2024-05-01 and 2024-05-02, monday and friday, or train and test.
bool is_series(const std::vector<std::string>& names) {
  std::set<std::string> stems;
  for (const std::string& name : names) {
    std::string stem = lowered(name);
    std::erase_if(stem, [](char letter) { return letter >= '0' && letter <= '9'; });
    if (stem.ends_with("day")) stem = "day";
    stems.insert(NameParts(name).split ? "split" : stem);
  }
  return stems.size() == 1;
}

// The names at the first two levels of one split.
struct Levels {
  Levels(const Placed& photos, SplitName split) {
    std::set<std::string> first, second;
    std::set<std::pair<std::string, std::string>> both;
    std::map<std::string, size_t> deeper;  // the photos in each first folder's own folders
    size_t count = 0;
    for (const PlacedPhoto& photo : photos) {
      if (photo.split != split || photo.folders.empty()) continue;
      first.insert(photo.folders[0]);
      all_go_deeper &= photo.folders.size() > 1;
      ++count;
      if (photo.folders.size() == 1) continue;
      both.emplace(photo.folders[0], *second.insert(photo.folders[1]).first);
      ++deeper[photo.folders[0]];
    }
    one_holds_the_rest = deeper.size() == 1 && 4 * deeper.begin()->second > 3 * count;
    outer.assign(first.begin(), first.end());
    inner.assign(second.begin(), second.end());
    inner_repeat = 4 * second.size() <= 3 * both.size();
  }

  bool inner_are_classes(const std::vector<std::string>& names_files, const std::string& folder) const {
    Findings unreported;
    if ((!all_go_deeper && !one_holds_the_rest) || inner.size() < 2 ||
        !first_naming_all(names_files, outer, unreported).empty())
      return false;
    if (!first_naming_all(names_files, inner, unreported).empty()) return true;
    if ((!inner_repeat && !one_holds_the_rest) || (is_series(inner) && !is_series(outer))) return false;
    if (is_series(outer) && !is_series(inner) && all_go_deeper) return true;
    fail(ErrorKind::data, {folder},
         "has the folders [{}], with [{}] inside, and either could be the classes; list them in {}, one on each line",
         first_few(outer), first_few(inner), (Path(folder) / "classes.txt").string());
  }

  std::vector<std::string> outer, inner;
  bool all_go_deeper = true, inner_repeat = false;
  bool one_holds_the_rest = false;  // as data/ does beside docs/, which has one picture
};

}  // namespace

std::optional<DataLayout> class_folders_layout(Search& search) {
  DataLayout layout{.origin = search.path};
  const Placed photos = placed_photos(search, layout);
  if (photos.empty()) return std::nullopt;
  const SplitName first = std::ranges::min(photos, {}, &PlacedPhoto::split).split;
  const Levels levels(photos, first);
  const auto is_loose = [&](const PlacedPhoto& photo) { return photo.split == first && photo.folders.empty(); };
  const auto is_split = [](const std::string& name) {
    return NameParts(name).split && NameParts(name).other_words.empty();
  };
  if (2 * std::ranges::count_if(photos, is_loose) > std::ssize(photos) || std::ranges::all_of(levels.outer, is_split) ||
      (levels.outer.size() == 1 && NameParts(levels.outer[0]).role == NameParts::Role::photos))
    return std::nullopt;

  const std::vector<std::string> files = search.names_files({});
  // Beside images/, the other folders are likelier to be masks under names that we cannot pair.
  const auto is_no_class = [](const std::string& name) {
    return std::ranges::count(split("images jpegimages img imgs masks labels annotations", " "), lowered(name)) > 0;
  };
  if (Findings unreported; std::ranges::any_of(levels.outer, is_no_class) && search.request.choices.format.empty() &&
                           first_naming_all(files, levels.outer, unreported).empty())
    return std::nullopt;
  const size_t level = levels.inner_are_classes(files, search.path) ? 1 : 0;
  std::vector<std::string> found = level == 1 ? levels.inner : levels.outer;
  // Competitions ship a test/ of photos to try the model on. It is a class only if a names file says so.
  if (Findings unreported; first_naming_all(files, found, unreported).empty())
    std::erase_if(found,
                  [&](const std::string& name) { return is_split(name) && NameParts(name).split == SplitName::test; });
  // An empty folder keeps its number where the cfg counts it.
  std::vector<std::string> with_empty = found;
  for (const ListedFolder& folder : search.listing.folders) {
    if (folder.is_empty && !folder.names.empty() && folder.split.value_or(first) == first)
      with_empty.push_back(folder.names.back());
  }
  if (std::ssize(with_empty) == search.request.classes) found = with_empty;

  std::map<std::string, int> numbers;
  for (const std::string& name : found) numbers.emplace(name, numbers.size());
  for (const PlacedPhoto& photo : photos) {
    const auto number = level < photo.folders.size() ? numbers.find(photo.folders[level]) : numbers.end();
    if (number != numbers.end()) {
      layout.add(photo.split, *photo.file).class_id = number->second;
    } else if (photo.split == SplitName::valid && first == SplitName::train && level < photo.folders.size()) {
      layout.accounted.insert(photo.file);
      layout[photo.split].source = photo.file->folder->split_folder->path;
      layout[photo.split].errors.emplace_back(
          ErrorKind::data, "is not in the folder of one of the training set's classes", photo.file->path);
    } else if (photo.file->folder->split == SplitName::test) {
      layout.leave_out(*photo.file,
                       "a picture has no labels, and is left out; if test is a class, list it in classes.txt");
    } else {
      layout.leave_out(*photo.file, "a picture is left out, since it is in no class's folder");
    }
  }
  number_classes(found, files, layout);
  return layout;
}

}  // namespace dusknet
