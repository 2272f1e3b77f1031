#include "tools/data/layout/listing.h"

#include <algorithm>

#include "engine/core/text.h"
#include "tools/formats/files.h"
#include "tools/vision/bitmap.h"

namespace dusknet {
namespace {

std::string full_path(const Path& folder) { return made_absolute(Path(".") / folder / "").lexically_normal(); }

void step_into(ListedFolder& folder, const NameParts& name) {
  if (!name.without_role.empty()) folder.place += name.without_role + '/';
  if (name.role == NameParts::Role::labels || name.role == NameParts::Role::masks) ++folder.label_depth;
}

// A folder that is not reached by walking down from the root.
ListedFolder folder_at(const Path& path) {
  ListedFolder folder{.path = path, .place = "/"};
  const std::string full = full_path(path);
  for (const std::string_view name : split(full, "/")) step_into(folder, NameParts(std::string(name)));
  return folder;
}

// toy_train is a split only beside toy_val or toy_test, since bullet_train may be a class and train_results a chart.
std::vector<ListedFolder> inner_folders(const ListedFolder& outer, const std::vector<Path>& paths) {
  std::map<std::string, std::set<SplitName>> splits;  // by their other words
  for (const Path& path : paths) {
    if (const NameParts name(path.filename()); name.split) splits[name.other_words].insert(*name.split);
  }
  std::vector<ListedFolder> inner;
  for (const Path& path : paths) {
    const NameParts name(path.filename());
    ListedFolder& folder = inner.emplace_back(outer);
    folder.path = path;
    folder.names.push_back(path.filename());
    step_into(folder, name);
    folder.negatives |= name.negatives;
    const bool is_split = name.split && !outer.split &&
                          (name.other_words.empty() || (splits[name.other_words].size() > 1 && !splits.contains("")));
    if (is_split) folder.split = name.split;
    const bool in_set =
        outer.split || outer.photo_set != &outer || NameParts(lower_name(outer.path)).role == NameParts::Role::photos;
    if (is_split || name.role == NameParts::Role::photos || !in_set) folder.photo_set = nullptr;
  }
  return inner;
}

// As a link JPEGImages to images/ is.
bool is_second_name(const Path& folder, const std::vector<Path>& neighbours) {
  const auto is_original = [&](const Path& other) {
    return !std::filesystem::is_symlink(other) && same_file(other, folder);
  };
  const NameParts name(folder.filename());
  return name.role != NameParts::Role::none && name.without_role.empty() && std::filesystem::is_symlink(folder) &&
         std::ranges::any_of(neighbours, [&](const Path& other) {
           return NameParts(other.filename()).role == name.role && is_original(other);
         });
}

ListedFile file_at(const Path& path, const ListedFolder& folder) {
  ListedFile file{.path = path,
                  .ending = lower_extension(path),
                  .stem = path.stem(),
                  .folder = &folder,
                  .kind = ListedFile::Kind::other,
                  .label_depth = folder.label_depth};
  if (has_image_extension(file.stem)) file.stem = Path(file.stem).stem();
  if (!has_image_extension(path)) return file;
  file.kind = is_drawing(path) ? ListedFile::Kind::drawing : ListedFile::Kind::picture;
  if (constexpr std::string_view kMark = "_mask"; file.stem.ends_with(kMark)) {
    file.stem.resize(file.stem.size() - kMark.size());
    if (folder.label_depth > 0 || file.ending == ".png" || file.ending.starts_with(".tif")) {
      ++file.label_depth;
    } else {
      file.stem += kMark;
    }
  }
  return file;
}

}  // namespace

Listing::Contents& Listing::list(ListedFolder folder) {
  Contents& contents = by_full_path_[full_path(folder.path)];
  if (contents.folder != nullptr) return contents;
  ListedFolder& own = folders.emplace_back(std::move(folder));
  contents.folder = &own;
  if (own.split && own.split_folder == nullptr) own.split_folder = &own;
  if (own.photo_set == nullptr) own.photo_set = &own;

  std::vector<Path> entries, inner;
  try {
    entries = folder_entries(own.path.empty() ? "." : own.path);
  } catch (const Error&) {
    if (own.names.empty()) throw;
    findings.count("a folder cannot be opened, and is left out", {own.path});  // such as a disk's lost+found
  }
  for (const Path& entry : entries) {
    if (is_folder(entry)) {
      if (is_second_name(entry, entries)) continue;
      inner.push_back(entry);
      contents.pictures.push_back(nullptr);
      continue;
    }
    const ListedFile& file = files.emplace_back(file_at(entry, own));
    contents.by_name[entry.filename()] = &file;
    if (file.kind != ListedFile::Kind::drawing) by_place_and_stem_[own.place + file.stem].push_back(&file);
    if (file.kind != ListedFile::Kind::other) contents.pictures.push_back(&file);
  }
  contents.inner = inner_folders(own, inner);
  own.is_empty = entries.empty();
  return contents;
}

void Listing::walk(const ListedFolder& folder, Files& pictures) {
  constexpr int kMaxDepth = 16;
  const Contents& contents = list(folder);
  if (folder.names.size() > kMaxDepth && std::filesystem::is_symlink(Path(folder.path)))
    fail(ErrorKind::io, {folder.path}, "is more than {} folders deep; does a link lead in a circle?", kMaxDepth);
  auto inner = contents.inner.begin();
  for (const ListedFile* picture : contents.pictures) {
    if (picture != nullptr) pictures.push_back(picture);
    if (picture == nullptr) walk(*inner++, pictures);
  }
}

Files Listing::walk(const Path& folder) {
  Files pictures;
  walk(folder_at(folder), pictures);
  return pictures;
}

// For set/images/train, the labels may be in set/images/train/labels, set/images/labels or set/labels/train.
Listing::Contents& Listing::list_with_labels(const Path& folder) {
  Contents& contents = list(folder_at(folder));
  if (std::exchange(contents.has_its_labels, true)) return contents;
  Path above = Path(full_path(folder)).parent_path(), below;
  for (int level = 0; level == 0 || above.has_relative_path(); ++level) {
    const bool is_photos = NameParts(above.filename()).role == NameParts::Role::photos;
    for (const Path& parent : {above, above.parent_path()}) {
      if (parent == above ? level > 0 : level > 0 && !is_photos) continue;
      const auto [known, is_new] = label_folders_.try_emplace(parent);
      for (const Path& entry : is_new ? folder_entries(parent) : std::vector<Path>()) {
        if (NameParts(entry.filename()).role > NameParts::Role::photos && is_folder(entry))
          known->second.push_back(entry);
      }
      for (const Path& labels : known->second) {
        list(folder_at(labels));
        if (is_folder(labels / below)) list(folder_at(labels / below));
      }
    }
    if (is_photos) break;
    below = above.filename() / below;
    above = above.parent_path();
  }
  return contents;
}

Files Listing::walk_with_labels(const Path& folder) {
  Files pictures = walk(folder);
  std::set<const ListedFolder*> seen;
  for (const ListedFile* picture : pictures) {
    if (seen.insert(picture->folder).second) list_with_labels(picture->folder->path);
  }
  return pictures;
}

const ListedFile* Listing::add_file(const Path& path) {
  Contents& contents = list_with_labels(path.parent_path());
  const ListedFile*& file = contents.by_name[path.filename()];
  if (file == nullptr) file = &files.emplace_back(file_at(path, *contents.folder));  // a hidden one
  return file;
}

Files Listing::at(const std::string& place, const ListedFile& like) const {
  const auto found = by_place_and_stem_.find(place + like.stem);
  Files others = found == by_place_and_stem_.end() ? Files() : found->second;
  std::erase(others, &like);
  return others;
}

bool Listing::is_mask(const ListedFile& file) const {
  return file.label_depth > 0 && std::ranges::any_of(partners(file), [&](const ListedFile* other) {
           return other->kind == ListedFile::Kind::picture && other->label_depth < file.label_depth;
         });
}

Files Listing::photos() const {
  Files found;
  for (const ListedFile& file : files) {
    if (file.kind == ListedFile::Kind::picture && !is_mask(file)) found.push_back(&file);
  }
  return found;
}

}  // namespace dusknet
