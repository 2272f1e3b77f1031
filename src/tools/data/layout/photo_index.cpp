#include "tools/data/layout/photo_index.h"

#include <algorithm>
#include <span>

#include "engine/core/text.h"

namespace dusknet {
namespace {

std::string_view after_first_folder(std::string_view path) {
  return path.substr(std::min(path.find('/'), path.size() - 1) + 1);
}

// Windows does not mind letter case, and a spreadsheet drops a number's leading zeros.
std::string tail_key(std::string_view tail) {
  if (tail.find_first_not_of("0123456789") == std::string::npos && !tail.empty())
    tail.remove_prefix(std::min(tail.find_first_not_of('0'), tail.size() - 1));
  return lowered(tail);
}

std::string below_root(const ListedFolder& folder) {
  std::string path;
  for (const std::string& name : folder.names) path += name + '/';
  return path;
}

// Of several photos with one name, the higher is the more likely to be meant.
std::array<bool, 4> likelihood(const ListedFile& photo, std::string_view tail, const PhotoIndex::Asker& asker) {
  const ListedFolder& folder = *photo.folder;
  const std::string subset = folder.names.empty() ? "" : folder.names.back();  // as in CVAT's instances_SUBSET.json
  return {asker.split && folder.split == asker.split, asker.file != nullptr && asker.file->stem.ends_with('_' + subset),
          photo.path.ends_with(tail) || photo.stem == tail,
          NameParts(Path(folder.photo_set->path).filename()).role == NameParts::Role::photos};
}

}  // namespace

PhotoIndex::PhotoIndex(const Files& photos) {
  for (const ListedFile* photo : photos) {
    const std::string path = below_root(*photo->folder) + Path(photo->path).filename().string();
    for (std::string_view tail = path; !tail.empty(); tail = after_first_folder(tail)) {
      by_tail_[tail_key(tail)].push_back(photo);
      by_tail_[tail_key(tail.substr(0, tail.rfind('.')))].push_back(photo);
    }
  }
}

PhotoIndex::Found PhotoIndex::find(std::string written, const Asker& asker) const {
  constexpr size_t kLongestPath = 4096, kMostTried = 32;
  if (written.size() > kLongestPath) return {};
  std::ranges::replace(written, '\\', '/');
  const std::string beside = asker.file != nullptr ? below_root(*asker.file->folder) + written : written;
  std::string_view tail = by_tail_.contains(tail_key(beside)) ? beside : written;
  while (!tail.empty() && !by_tail_.contains(tail_key(tail))) tail = after_first_folder(tail);
  if (tail.empty()) return {};

  const Files& all = by_tail_.at(tail_key(tail));
  Found found{.photos = {}, .by_folder = tail.find('/') != std::string::npos && written.find('/') != std::string::npos};
  for (const ListedFile* photo : std::span(all).first(std::min(all.size(), kMostTried))) {
    // A file in valid/ does not speak of the photos in train/, unless it names that folder.
    if (asker.file != nullptr && !found.by_folder && !photo->folder->place.starts_with(asker.file->folder->place))
      continue;
    if (!found.photos.empty()) {
      const auto order = likelihood(*photo, tail, asker) <=> likelihood(*found.photos[0], tail, asker);
      if (std::is_lt(order)) continue;
      if (std::is_gt(order)) found.photos.clear();
    }
    found.photos.push_back(photo);
  }
  return found;
}

const ListedFile& PhotoIndex::the_photo(const std::string& written, const Asker& asker, const Place& place) const {
  const Files found = find(written, asker).photos;
  if (found.empty())
    fail(ErrorKind::data, place, "there is no photo '{:.300}' in this dataset; add it, or remove its entry", written);
  if (found.size() > 1)
    fail(ErrorKind::data, place, "'{}' could be {} or {}; write its folder and ending too", written, found[0]->path,
         found[1]->path);
  return *found[0];
}

}  // namespace dusknet
