#include "tools/data/layout/folders.h"

#include <algorithm>

#include "engine/core/file.h"
#include "engine/core/platform/path.h"
#include "engine/core/text.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

void add_images(const Path& folder, int depth, size_t most, std::vector<std::string>& images) {
  constexpr int kMaxDepth = 16;
  if (depth > kMaxDepth)
    fail(ErrorKind::io, {folder}, "is more than {} folders deep; does a link lead in a circle?", kMaxDepth);
  for (const Path& entry : folder_entries(folder)) {
    if (images.size() == most) return;
    if (is_folder(entry)) {
      if (!holds_drawings(entry)) add_images(entry, depth + 1, most, images);
    } else if (has_image_extension(entry)) {
      images.push_back(entry);
    }
  }
}

}  // namespace

std::vector<Path> folder_entries(const Path& folder) {
  if (!is_folder(folder)) return {};
  std::vector<Path> found;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    const std::string name = Path(entry->path()).filename();
    if (!name.starts_with('.') && name != "__MACOSX") found.push_back(entry->path());
  }
  if (error) fail(ErrorKind::io, {folder}, "cannot list this folder: {}", error.message());
  std::ranges::sort(found);
  return found;
}

std::vector<std::string> images_under(const std::string& folder) {
  std::vector<std::string> images;
  add_images(folder, 0, SIZE_MAX, images);
  return images;
}

// --draw fills a folder of its own, so its first picture speaks for the rest.
bool holds_drawings(const std::string& folder) {
  const std::vector<Path> entries = folder_entries(folder);
  const auto first = std::ranges::find_if(entries, has_image_extension);
  return first != entries.end() && is_drawing(*first);
}

bool holds_images(const std::string& folder) {
  if (holds_drawings(folder)) return false;
  std::vector<std::string> images;
  add_images(folder, 0, 1, images);
  return !images.empty();
}

bool is_background_folder(const Path& folder) {
  return lower_name(folder).starts_with("neg") || lower_name(folder).starts_with("background");
}

std::string lower_name(const Path& path) { return lowered(path.filename().string()); }
std::string lower_extension(const Path& path) { return lowered(path.extension().string()); }

bool has_table_extension(const Path& path) {
  return lower_extension(path) == ".csv" || lower_extension(path) == ".tsv";
}

std::optional<SplitName> split_named(std::string_view name) {
  constexpr std::string_view kPrefixes[] = {"train", "val", "test"}, kEndings[] = {"", "ing", "id", "idation", "set"};
  if (name.starts_with("obj_")) name.remove_prefix(4);
  name = name.substr(0, name.find_first_of("0123456789_-. "));
  for (const SplitName split : kSplitNames) {
    const std::string_view prefix = kPrefixes[static_cast<size_t>(split)];
    if (name.starts_with(prefix) && std::ranges::count(kEndings, name.substr(prefix.size())) > 0) return split;
  }
  return std::nullopt;
}

std::optional<SplitName> split_of_photo(const Path& photo) {
  const std::optional<SplitName> own = split_named(lower_name(photo.parent_path()));
  return own ? own : split_named(lower_name(photo.parent_path().parent_path()));
}

std::optional<SplitName> split_named_anywhere(std::string_view name) {
  for (const std::string_view word : split(name, "_-. ")) {
    if (const std::optional<SplitName> found = split_named(word)) return found;
  }
  return std::nullopt;
}

}  // namespace dusknet
