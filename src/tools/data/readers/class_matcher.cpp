#include "tools/data/readers/class_matcher.h"

#include "engine/core/error.h"
#include "engine/core/platform/path.h"
#include "engine/core/text.h"

namespace dusknet {
namespace {

// Where a run of letters or of digits begins or ends. Bytes beyond ASCII count as letters.
std::vector<size_t> word_boundaries(std::string_view name) {
  const auto kind = [&](size_t i) {
    const auto c = static_cast<unsigned char>(name[i]);
    return c >= '0' && c <= '9' ? 1 : c >= 128 || ((c | 32) >= 'a' && (c | 32) <= 'z') ? 2 : 0;
  };
  std::vector<size_t> boundaries;
  for (size_t i = 0; i <= name.size(); ++i) {
    if (i == 0 || i == name.size() || kind(i) == 0 || kind(i) != kind(i - 1)) boundaries.push_back(i);
  }
  return boundaries;
}

}  // namespace

ClassMatcher::ClassMatcher(const std::vector<std::string>& keywords) {
  for (int id = 0; id < std::ssize(keywords); ++id) classes_.emplace(keywords[id], id);
}

int ClassMatcher::find(std::string_view word) const {
  const auto found = classes_.find(word);
  return found == classes_.end() ? -1 : found->second;
}

int ClassMatcher::match(const std::string& path) const {
  const std::string name = Path(path).stem(), parent = Path(path).parent_path().filename();
  if (find(parent) >= 0 && parent != "train") return find(parent);  // that one may be the split, and not the vehicle

  const std::vector<size_t> boundaries = word_boundaries(name);
  std::string word;
  size_t covered = 0;  // "dog" does not count inside "hot_dog"
  for (const size_t begin : boundaries) {
    for (auto end = boundaries.rbegin(); *end > std::max(begin, covered); ++end) {
      const std::string candidate = name.substr(begin, *end - begin);
      if (find(candidate) < 0) continue;
      if (!word.empty() && word != candidate) {
        fail(ErrorKind::data, {path},
             "its name holds both '{}' and '{}'; rename it, or move it into a folder named after its class", word,
             candidate);
      }
      word = candidate;
      covered = *end;
    }
  }
  if (!word.empty()) return find(word);

  for (Path folder = Path(path).parent_path(); folder.has_relative_path(); folder = folder.parent_path()) {
    if (const int id = find(folder.filename().string()); id >= 0) return id;
  }
  fail(ErrorKind::data, {path}, "no class names its folder or is a whole word of its name");
}

}  // namespace dusknet
