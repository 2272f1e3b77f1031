#include "tools/data/layout/paths.h"

#include <algorithm>

#include "engine/core/file.h"
#include "engine/core/platform/path.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

bool exists(const std::string& path) { return is_file(path) || is_folder(path); }

// As written on Windows.
std::string with_slashes(std::string_view written) {
  std::string slashed(written);
  std::ranges::replace(slashed, '\\', '/');
  return slashed;
}

}  // namespace

std::vector<std::string> PathResolver::tries(std::string_view written) const {
  const std::string literal(written), slashed = with_slashes(written);
  const Path folder = folder_;
  std::vector<std::string> paths{folder / literal, literal, folder / slashed, slashed};
  for (size_t slash = 0; (slash = slashed.find('/', slash)) < slashed.find_last_not_of('/');) {
    const std::string tail = slashed.substr(++slash);
    if (!tail.starts_with('/')) paths.push_back(folder / tail);
  }
  return paths;
}

std::string PathResolver::find(std::string_view written, const Place& place) {
  constexpr size_t kLongestPath = 4096;
  if (written.size() > kLongestPath) return "";
  std::string usual = Path(folder_) / written;
  if (exists(usual)) return usual;
  for (const std::string& path : tries(written)) {
    if (!exists(path)) continue;
    // Only dots may be lost in silence, as in Roboflow's ../train/images.
    const std::string slashed = with_slashes(written);
    if (!path.ends_with(slashed.substr(std::min(slashed.find_first_not_of("./"), slashed.size()))) &&
        !path.ends_with(written))
      findings_.count("a path has moved", place, formatted(": {} is read from {}", written, path));
    return path;
  }
  return "";
}

Error PathResolver::missing(std::string_view written, const Place& place) {
  constexpr size_t kMostIndexed = 200'000, kMostShown = 300;
  if (!by_name_) {
    by_name_.emplace();
    std::error_code error;
    fs::recursive_directory_iterator entry(Path(folder_.empty() ? "." : folder_),
                                           fs::directory_options::skip_permission_denied, error);
    for (size_t seen = 0; !error && entry != decltype(entry)() && seen < kMostIndexed; entry.increment(error), ++seen)
      by_name_->emplace(Path(entry->path()).filename().string(), Path(entry->path()).string());
  }
  written = written.substr(0, kMostShown);
  std::string tried;
  const std::vector<std::string> paths = tries(written);
  for (auto path = paths.begin(); path != paths.end(); ++path) {
    if (std::find(paths.begin(), path, *path) == path) tried += (tried.empty() ? "" : ", ") + *path;
  }
  const auto other = by_name_->find(Path(with_slashes(written)).filename());
  const std::string hint =
      other == by_name_->end() ? "" : formatted("; that name is in another folder, as {}", other->second);
  return {ErrorKind::data, formatted("there is no '{}'; tried {}{}", written, tried, hint), place.file, place.line};
}

std::string folder_of(const std::string& file) { return Path(file).parent_path(); }

bool is_absolute_anywhere(std::string_view written) {
  return written.starts_with('/') || written.starts_with('\\') || written.starts_with("~/") ||
         (written.size() > 2 && written[1] == ':');
}

std::string_view unquoted(std::string_view text) {
  const bool quoted = text.size() >= 2 && (text.front() == '"' || text.front() == '\'') && text.back() == text.front();
  return quoted ? text.substr(1, text.size() - 2) : text;
}

std::vector<std::string> read_list(const std::string& path, Findings& findings) {
  PathResolver resolver(folder_of(path), findings);
  std::vector<std::string> files;
  for (const auto& [number, text] : read_lines(path)) {
    std::string found = resolver.find(unquoted(text), {path, number});
    if (found.empty()) {
      findings.errors.push_back(resolver.missing(unquoted(text), {path, number}));
    } else {
      files.push_back(std::move(found));
    }
  }
  return files;
}

}  // namespace dusknet
