#include "tools/data/layout/folders.h"

#include <algorithm>

#include "engine/core/file.h"
#include "engine/core/text.h"

namespace dusknet {
namespace {

// `words` are parted by spaces.
bool is_one_of(std::string_view word, std::string_view words) {
  return std::ranges::count(split(words, " "), word) > 0;
}

NameParts::Role role_of(std::string_view word) {
  if (is_one_of(word, "images image imgs img jpegimages photos")) return NameParts::Role::photos;
  if (is_one_of(word, "labels label annotations annotation anns ann xmls xml")) return NameParts::Role::labels;
  return is_one_of(word, "masks mask segmentationclass") ? NameParts::Role::masks : NameParts::Role::none;
}

std::optional<SplitName> split_of(std::string_view word) {
  if (is_one_of(word, "train training trainset")) return SplitName::train;
  if (is_one_of(word, "val valid validation valset validset")) return SplitName::valid;
  if (is_one_of(word, "test testing testset")) return SplitName::test;
  return std::nullopt;
}

}  // namespace

std::vector<Path> folder_entries(const Path& folder) {
  if (!is_folder(folder)) return {};
  std::vector<std::string> found;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    const std::string name = Path(entry->path()).filename();
    if (!name.starts_with('.') && name != "__MACOSX") found.push_back(Path(entry->path()));
  }
  if (error) fail(ErrorKind::io, {folder}, "cannot list this folder: {}", error.message());
  std::ranges::sort(found);
  return {found.begin(), found.end()};
}

std::string lower_name(const Path& path) { return lowered(path.filename().string()); }
std::string lower_extension(const Path& path) { return lowered(path.extension().string()); }
bool has_table_extension(const Path& path) { return is_one_of(lower_extension(path), ".csv .tsv"); }

NameParts::NameParts(const std::string& name) {
  const std::string lower = lowered(name);
  const std::vector<std::string_view> words = dusknet::split(lower, "_-. ");
  negatives = is_one_of(words[0].substr(0, words[0].find_first_of("0123456789")),
                        "background backgrounds negative negatives neg negs");
  for (const std::string_view word : words) {
    const std::string_view letters = word.substr(0, word.find_last_not_of("0123456789") + 1);
    if (role == Role::none && role_of(word) != Role::none) {
      role = role_of(word);
      continue;
    }
    without_role.append(without_role.empty() ? "" : "_").append(word);
    if (!split && split_of(letters)) {
      split = split_of(letters);
    } else if (!letters.empty() && !is_one_of(word, "obj data set")) {
      other_words += word;
    }
  }
  if (role == Role::masks && !other_words.empty()) role = Role::none;  // face_mask and no_mask are classes
  if (role == Role::none) without_role = split ? without_role : name;
}

}  // namespace dusknet
