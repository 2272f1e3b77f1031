#include "tools/data/layout/darknet_data.h"

#include <algorithm>
#include <cmath>

#include "engine/core/platform/path.h"
#include "tools/data/layout/paths.h"
#include "tools/data/names.h"
#include "tools/formats/files.h"

namespace dusknet {

DataFile read_data_file(const std::string& path, const Warn& warn) {
  DataFile data{{}, path};
  for (const Line& line : split_lines(read_file(path, kMaxCfgBytes), path)) {
    if (line.text.front() == '#' || line.text.front() == ';') continue;
    const Place place{path, line.number};
    const std::string_view code =
        std::string_view(line.text).substr(0, std::min(line.text.find(" #"), line.text.find("\t#")));
    const size_t equals = code.find('=');
    if (equals == std::string_view::npos) {
      fail(ErrorKind::data, place, "'{}' is not key=value; a .data file has lines such as train=train.txt",
           code.substr(0, 60));
    }
    Key option(lowered(trimmed(code.substr(0, equals))), std::string(unquoted(trimmed(code.substr(equals + 1)))));
    option.origin.line = line.number;
    if (option.name == "validation") option.name = "valid";  // as CVAT writes it
    if (const Key* first = data.find(option.name)) {
      warn(located(place,
                   formatted("'{}' is given twice; the first, on line {}, wins", option.name, first->origin.line)));
    } else if (!option.value.empty()) {
      data.keys.push_back(std::move(option));
    }
  }
  return data;
}

int data_number(const DataFile& data, std::string_view key, int fallback) {
  const Key* option = data.find(key);
  if (option == nullptr) return fallback;
  const double number = parse_number(trimmed(split(option->value, "#")[0])).value_or(0);
  if (number < 1 || number > 1 << 20 || number != std::trunc(number)) {
    fail(ErrorKind::data, {data.path, option->origin.line}, "{} must be a whole number from 1 to 2^20, not '{}'", key,
         option->value);
  }
  return static_cast<int>(number);
}

std::string data_path(const DataFile& data, std::string_view key, Findings& findings) {
  const Key* option = data.find(key);
  if (option == nullptr) return "";
  const Place place{data.path, option->origin.line};
  PathResolver resolver(folder_of(place.file), findings);
  std::string path = resolver.find(option->value, place);
  if (path.empty()) throw resolver.missing(option->value, place);
  return path;
}

std::string backup_folder(const DataFile& data) {
  const Key *backup = data.find("backup"), *train = data.find("train");
  if (backup == nullptr) return "backup";
  const Path own = folder_of(data.path);
  if (is_folder(own / backup->value)) return own / backup->value;
  const bool moved =
      train != nullptr && is_absolute_anywhere(train->value) && !std::filesystem::exists(Path(train->value));
  return moved && is_absolute_anywhere(backup->value) ? (own / "backup").string() : backup->value;
}

DataLayout darknet_layout(const std::string& path) {
  DataLayout layout{.origin = path};
  const Warn warn = [&](const std::string& warning) { layout.findings.warnings.push_back(warning); };
  const DataFile data = read_data_file(path, warn);
  const std::vector<std::string_view> known{"train",  "valid", "test",    "names", "labels",      "classes",
                                            "backup", "top",   "results", "eval",  "saveweights", "savelast"};
  for (const Key& option : data.keys) {
    if (std::ranges::count(known, option.name) == 0)
      warn(located({path, option.origin.line},
                   formatted("'{}' is ignored{}", option.name, suggestion(option.name, known))));
  }
  for (const SplitName name : kSplitNames) {
    try {
      const std::string source = data_path(data, known[static_cast<size_t>(name)], layout.findings);
      if (!source.empty()) layout[name].named = {source};
    } catch (const Error& error) {
      layout[name].missing = error;
    }
  }
  if (data.find("labels") != nullptr) layout.format = Format::class_words;
  layout.names_source = data_path(data, data.find("labels") != nullptr ? "labels" : "names", layout.findings);
  if (!layout.names_source.empty()) layout.names = layout.keywords = read_names(layout.names_source);
  if (data.find("labels") != nullptr && data.find("names") != nullptr)
    layout.names = read_names(data_path(data, "names", layout.findings));
  if (const Key* classes = data.find("classes")) {
    layout.classes = data_number(data, "classes", 0);
    layout.classes_place = {path, classes->origin.line};
  }
  return layout;
}

bool is_data_file(const std::string& path) {
  try {
    const DataFile data = read_data_file(path, ignore_warning);
    return data.has("train") || data.has("valid");
  } catch (const Error&) {
    return lowered(read_start(path, kMaxCfgBytes)).find("classes") != std::string::npos;  // its fault is reported later
  }
}

}  // namespace dusknet
