#include "tools/data/layout/data_yaml.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <sstream>

#include "engine/core/platform/path.h"
#include "tools/data/layout/folders.h"
#include "tools/data/layout/paths.h"
#include "tools/formats/files.h"

namespace dusknet {
namespace {

constexpr size_t kMaxYamlBytes = 1 << 20;

// Sees a document before any of it is built. An alias can stand for a great deal, so they are counted too.
class YamlLimits final : public YAML::EventHandler {
 public:
  explicit YamlLimits(const std::string& path) : path_(path) {}

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& /*mark*/, YAML::anchor_t /*anchor*/) override {}
  void OnScalar(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                const std::string& /*value*/) override {}
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t /*anchor*/) override { count(aliases_, "aliases", mark); }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                       YAML::EmitterStyle::value /*style*/) override {
    count(depth_, "levels of nesting", mark);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                  YAML::EmitterStyle::value /*style*/) override {
    count(depth_, "levels of nesting", mark);
  }
  void OnSequenceEnd() override { --depth_; }
  void OnMapEnd() override { --depth_; }

 private:
  void count(int& counter, const char* what, const YAML::Mark& mark) const {
    if (++counter > kMaxNesting)
      fail(ErrorKind::data, {path_, mark.line + 1}, "is past the limit of {} {}; is it the right file?", kMaxNesting,
           what);
  }

  const std::string& path_;
  int depth_ = 0, aliases_ = 0;
};

// Of a key that is given twice the last wins, as it does for these files' other readers.
std::map<std::string, YAML::Node> load_yaml(const std::string& path, Findings& findings) {
  std::string text = read_file(path, kMaxYamlBytes);
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');  // which yaml-cpp does not know
  std::istringstream stream(text);
  YamlLimits limits(path);
  YAML::Parser(stream).HandleNextDocument(limits);
  const YAML::Node yaml = YAML::Load(text);
  if (!yaml.IsMap()) fail(ErrorKind::data, {path}, "is not a data.yaml, which has lines such as 'train: images/train'");
  std::map<std::string, YAML::Node> keys;
  for (const auto& item : yaml) {
    const std::string& key = item.first.Scalar();
    if (keys.erase(key) > 0)
      findings.warnings.push_back(
          located({path, item.first.Mark().line + 1}, formatted("'{}' is given twice; this one, the last, wins", key)));
    keys.emplace(key, item.second);
  }
  return keys;
}

Place place_of(const YAML::Node& node, const std::string& path) { return {path, node.Mark().line + 1}; }

std::string text_of(const YAML::Node& node, const std::string& path) {
  if (node.IsNull()) {
    // Some people name a class null, which YAML reads as it does a blank.
    const std::vector<Line> lines = read_lines(path);
    const auto line = std::ranges::find(lines, node.Mark().line + 1, &Line::number);
    if (line != lines.end() && lowered(line->text).find("null") != std::string::npos) return "null";
  }
  if (node.IsNull() || (node.IsScalar() && trimmed(node.Scalar()).empty()))
    fail(ErrorKind::data, place_of(node, path), "a name or a path is blank, here or on the line before; fill it in");
  if (!node.IsScalar())
    fail(ErrorKind::data, place_of(node, path), "a single name or path is needed here; put it in quotes");
  return node.Scalar();
}

// A list, or a map from each class's number.
std::vector<std::string> names_in(const YAML::Node& node, const std::string& path) {
  if (!node || node.IsNull()) return {};
  if (node.IsScalar()) fail(ErrorKind::data, place_of(node, path), "write the names as [cat, dog]");
  std::map<double, std::string> numbered;
  for (const auto& item : node) {
    const double number =
        node.IsMap() ? parse_number(text_of(item.first, path)).value_or(-1) : static_cast<double>(numbered.size());
    numbered.emplace(number, text_of(node.IsMap() ? item.second : YAML::Node(item), path));
  }
  std::vector<std::string> names;
  for (double number = 0; names.size() < node.size(); ++number) {
    if (!numbered.contains(number))
      fail(ErrorKind::data, place_of(node, path), "there is no name for class {}; number the names from 0, each once",
           number);
    names.push_back(numbered[number]);
  }
  return names;
}

void add_source(const YAML::Node& node, const std::string& root, DataLayout& layout, SplitFiles& files) {
  const std::string written = text_of(node, layout.origin);
  const Place place = place_of(node, layout.origin);
  PathResolver in_root(root, layout.findings);
  std::string found = in_root.find(written, place);
  // Roboflow writes ../train/images for its own train/images.
  if (const std::string own = Path(root) / written.substr(std::min<size_t>(written.size(), 3));
      written.starts_with("../") && is_folder(own) && is_folder(Path(root) / written))
    fail(ErrorKind::data, place, "could mean {} or {}; write the one that is right as a full path", found, own);
  if (found.empty()) found = PathResolver(folder_of(layout.origin), layout.findings).find(written, place);
  if (!found.empty()) return files.named.push_back(found);
  if (!files.missing) files.missing = in_root.missing(written, place);
}

}  // namespace

bool has_yaml_extension(const std::string& path) {
  return lower_extension(path) == ".yaml" || lower_extension(path) == ".yml";
}

bool is_data_yaml(const std::string& path) {
  if (!has_yaml_extension(path) || !is_file(path)) return false;
  std::string text = read_start(path, kMaxYamlBytes);
  std::erase_if(text, [](char letter) { return letter == '\0' || letter == '"' || letter == '\'' || letter == ' '; });
  const auto has = [&](const char* key) { return text.find(key) != std::string::npos; };
  return has("names:") || (has("nc:") && has("train:"));
}

DataLayout yaml_layout(const std::string& path) {
  try {
    DataLayout layout{.origin = path};
    std::map<std::string, YAML::Node> yaml = load_yaml(path, layout.findings);  // a key that it lacks reads as null
    layout.names_source = path;
    layout.pose = yaml.contains("kpt_shape");
    layout.names = layout.keywords = names_in(yaml["names"], path);
    if (const YAML::Node count = yaml["nc"]; count && !count.IsNull()) {
      layout.classes_place = place_of(count, path);
      layout.classes =
          static_cast<int>(clamped<double>(parse_number(text_of(count, path)).value_or(0), 0, kMaxClasses));
      if (layout.classes == 0 || (!layout.names.empty() && layout.classes != std::ssize(layout.names)))
        fail(ErrorKind::data, layout.classes_place, "nc is {}, but there are {} names; make them agree", count.Scalar(),
             layout.names.size());
    }
    std::string root = folder_of(path);
    if (const YAML::Node given = yaml["path"]; given && !given.IsNull()) {
      const std::string found = PathResolver(root, layout.findings).find(text_of(given, path), place_of(given, path));
      if (!found.empty()) root = found;
      if (found.empty() && is_absolute_anywhere(given.Scalar()))
        layout.findings.count("a path has moved", place_of(given, path),
                              formatted(": {} is read as this file's own folder", given.Scalar()));
    }
    constexpr std::pair<const char*, SplitName> kKeys[] = {
        {"train", SplitName::train},      {"val", SplitName::valid}, {"valid", SplitName::valid},
        {"validation", SplitName::valid}, {"test", SplitName::test}, {"Train", SplitName::train},  // CVAT's subsets
        {"Validation", SplitName::valid}, {"Test", SplitName::test}};
    for (const auto& [key, name] : kKeys) {
      const YAML::Node value = yaml[key];
      if (!value || value.IsNull() || layout[name].exists() || !layout[name].named.empty()) continue;
      if (!value.IsSequence()) add_source(value, root, layout, layout[name]);
      for (size_t i = 0; value.IsSequence() && i < value.size(); ++i) add_source(value[i], root, layout, layout[name]);
    }
    if (const std::vector<std::string>& valid = layout[SplitName::valid].named;
        !valid.empty() && valid == layout[SplitName::train].named && yaml["val"].IsScalar() &&
        yaml["train"].IsScalar() &&
        Path(yaml["val"].Scalar() + "/").lexically_normal() != Path(yaml["train"].Scalar() + "/").lexically_normal())
      fail(ErrorKind::data, place_of(yaml["val"], path),
           "'{}' and '{}' are not both there, and would both be read from {}; correct them", yaml["train"].Scalar(),
           yaml["val"].Scalar(), valid[0]);
    return layout;
  } catch (const YAML::Exception& error) {
    fail(ErrorKind::data, {path, error.mark.line + 1},
         "is not valid YAML: {}; indent with spaces, and put names and Windows paths in single quotes", error.msg);
  }
}

std::string yaml_to_fill_in(const std::string& folder) {
  return formatted(
      "To say which photos are meant, fill this in and save it as {}:\n  train: FOLDER-OF-PHOTOS\n  val: "
      "FOLDER-OF-PHOTOS\n"
      "  names: [FIRST-CLASS, SECOND-CLASS]",
      (Path(is_folder(folder) ? folder : folder_of(folder)) / "data.yaml").string());
}

}  // namespace dusknet
