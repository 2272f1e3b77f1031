#include "tools/model/run_record.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "engine/core/file.h"
#include "engine/core/platform/path.h"
#include "engine/core/random.h"
#include "engine/core/text.h"
#include "engine/network/blueprint.h"
#include "tools/data/near_copies.h"
#include "tools/formats/escaping.h"

namespace dusknet {
namespace {

constexpr std::pair<const char*, PhotoSet RunPhotos::*> kPhotoLists[] = {{"train", &RunPhotos::train},
                                                                         {"valid", &RunPhotos::valid},
                                                                         {"earlier", &RunPhotos::earlier},
                                                                         {"leaks", &RunPhotos::leaks},
                                                                         {"labels", &RunPhotos::labels}};

// Each photo's thumbnail, in base64.
using StoredThumbnails = std::map<std::uint64_t, std::string>;

// The holdout of stored runs that have no photos.json: the names with the lowest draws, up to the share.
RunPhotos photos_by_name(const RunRecord& record, const Split& split) {
  const auto lot_of = [](const Example& example) {
    std::string name = example.path.empty() ? std::to_string(example.row) : Path(example.path).stem().string();
    name = name.substr(0, name.find(".rf."));
    Random random(0, 0, 0, Purpose::holdout);
    for (const unsigned char letter : name) random = random.branch(letter);
    return std::pair(random.at(0), name);
  };
  const auto is_recorded = [&](const Example& example) {
    std::error_code absent;
    return record.trained_on == formatted("{} {}", Path(example.path).filename().string(),
                                          std::filesystem::file_size(Path(example.path), absent));
  };
  if (record.trained_on.empty() || std::ranges::none_of(split.examples, is_recorded)) return {};
  std::map<std::pair<float, std::string>, std::vector<std::uint64_t>> by_lot;
  for (const Example& example : split.examples) by_lot[lot_of(example)].push_back(example.content);
  RunPhotos photos;
  double missing = record.request.holdout.value_or(0) * split.size();
  bool holding = missing > 0;
  for (const auto& [lot, copies] : by_lot) {
    const auto count = static_cast<double>(copies.size());
    if (lot == by_lot.rbegin()->first || (!photos.valid.empty() && missing < count / 2)) holding = false;
    PhotoSet& side = holding ? photos.valid : photos.train;
    side.insert(copies.begin(), copies.end());
    missing -= count;
  }
  return photos;
}

// Reads the fields that have a `record` key, unless `request` has a value of its own for them.
template <class Request>
void read_fields(const nlohmann::json& json, const Fields<Request>& fields, Request& request) {
  for_each_field(fields, request, [&]<class T>(const FieldFacts& field, T& value, const T& usual) {
    if (field.record == nullptr || !json.contains(field.record) || value != usual) return;
    if constexpr (requires { *value; }) {
      value = json[field.record].get<typename T::value_type>();
    } else if constexpr (!std::is_same_v<T, SizeValue>) {
      json[field.record].get_to(value);
    }
  });
  require_valid(fields, request);
}

template <class Request>
void write_fields(nlohmann::json& json, const Fields<Request>& fields, Request request) {
  for_each_field(fields, request, [&]<class T>(const FieldFacts& field, const T& value, const T& usual) {
    if (field.record == nullptr || (value == usual && !std::is_arithmetic_v<T>)) return;
    if constexpr (requires { *value; }) {
      json[field.record] = *value;
    } else if constexpr (!std::is_same_v<T, SizeValue>) {
      json[field.record] = value;
    }
  });
}

}  // namespace

void RunRecord::fill_in(TrainOptions& given, Options& given_options) const {
  const auto json = nlohmann::json::parse(text());
  read_fields(json, train_fields(), given);
  read_fields(json, model_fields(), given_options);
}

RunRecord RunRecord::read(const std::string& folder) {
  constexpr size_t kMaxRecordBytes = 1 << 16;
  const std::string path = folder + "/run.json";
  if (!is_file(path)) return {};
  try {
    const auto json = nlohmann::json::parse(read_file(path, kMaxRecordBytes));
    RunRecord record{.data = json.value("data", ""),
                     .steps = json.value("steps", 0),
                     .start = json.value("start", ""),
                     .reported = json.value("reported", true),
                     .trained_on = json.value("trained_on", "")};
    const auto task = std::ranges::find(kTaskWords, json.value("task", ""));
    if (task != kTaskWords.end()) record.task = static_cast<TaskKind>(task - kTaskWords.begin());
    record.photo_size = {.width = json.value("photo_width", 0), .height = json.value("photo_height", 0)};
    record.sought_class = json.value("sought_class", 1) == 0 ? 0 : 1;
    if (json.contains("threshold")) record.threshold = json["threshold"].get<float>();
    require_valid(detect_fields(), {.threshold = record.threshold});
    record.request.keep_near_copies = !json.contains("keep_near_copies");  // runs that do not say so scored them
    read_fields(json, train_fields(), record.request);
    read_fields(json, model_fields(), record.options);
    return record;
  } catch (const std::exception& error) {
    fail(ErrorKind::data, {path}, "is damaged ({}); mend it, or delete it", error.what());
  }
}

std::string RunRecord::text() const {
  nlohmann::json json{{"data", data},
                      {"steps", steps},
                      {"start", start},
                      {"reported", reported},
                      {"task", kTaskWords[static_cast<size_t>(task)]}};
  write_fields(json, train_fields(), request);
  write_fields(json, model_fields(), options);
  if (photo_size.width > 0) json.update({{"photo_width", photo_size.width}, {"photo_height", photo_size.height}});
  if (sought_class == 0) json["sought_class"] = 0;
  if (threshold) json["threshold"] = std::round(*threshold * 1000.0) / 1000;
  return json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

std::string RunRecord::doubt_about_scale(Size photo) const {
  constexpr double kSeveralTimes = 4;  // the area
  if (photo_size.width <= 0 || 1.0 * photo.width * photo.height < kSeveralTimes * photo_size.width * photo_size.height)
    return "";
  return formatted(
      "has {0}x{1} pixels, and the model learnt from photos of {2}x{3}, so it is taken for the same view in more "
      "detail; if those were cut from such photos, give --tile {2}x{3}",
      photo.width, photo.height, photo_size.width, photo_size.height);
}

PhotoSet RunPhotos::seen() const {
  PhotoSet all = train;
  all.insert(earlier.begin(), earlier.end());
  return all;
}

std::vector<Example> RunPhotos::remembered() const {
  std::vector<Example> examples;
  for (const auto& [content, thumbnail] : thumbnails) examples.push_back({.content = content, .thumbnail = thumbnail});
  return examples;
}

RunPhotos RunPhotos::read(const std::string& folder, const Split& decoded) {
  constexpr size_t kMaxListBytes = size_t{1} << 30;
  if (folder.empty()) return {};
  const std::string path = folder + "/photos.json";
  if (!is_file(path)) return photos_by_name(RunRecord::read(folder), decoded);
  try {
    const auto json = nlohmann::json::parse(read_file(path, kMaxListBytes));
    RunPhotos photos;
    for (const auto& [key, list] : kPhotoLists) {
      if (list != &RunPhotos::labels || json.contains(key)) json.at(key).get_to(photos.*list);
    }
    for (const auto& [content, text] : json.value("thumbnails", StoredThumbnails())) {
      std::string bytes = from_base64(text);
      bytes.resize(kThumbnailBytes);  // they are compared byte for byte, whatever the file held
      photos.thumbnails[content].assign(bytes.begin(), bytes.end());
    }
    return photos;
  } catch (const nlohmann::json::exception& error) {
    fail(ErrorKind::data, {path}, "is damaged ({}); copy it again, or delete it and score only new photos",
         error.what());
  }
}

std::string RunPhotos::text() const {
  nlohmann::json json;
  for (const auto& [key, list] : kPhotoLists) json[key] = this->*list;
  StoredThumbnails stored;
  for (const auto& [content, bytes] : thumbnails) stored[content] = base64(std::string(bytes.begin(), bytes.end()));
  json["thumbnails"] = stored;
  return json.dump() + '\n';
}

std::string dataset_name(const std::string& path) {
  Path place = made_absolute(path).lexically_normal();
  if (!place.has_filename() || !is_folder(path)) place = place.parent_path();
  if (!is_folder(path) && place.filename() == "annotations") place = place.parent_path();
  return place.has_filename() ? place.filename().string() : "data";
}

size_t fingerprint(const NetworkSpec& spec) {
  std::string content;
  const auto add = [&](const NetworkSpec::Section& section) {
    content += formatted("\n{}", lowered(section.name));
    for (const int source : section.inputs) content += formatted("\t{}", source);
    for (const NetworkSpec::Key& key : section.keys) {
      if (key.name != "layers" && key.name != "from") content += formatted("\t{}={}", key.name, key.value);
    }
  };
  add(spec.net);
  std::ranges::for_each(spec.layers, add);
  std::erase(content, ' ');  // which the parser drops from values
  return std::hash<std::string>()(content);
}

}  // namespace dusknet
