#include "tools/model/run_record.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "engine/core/file.h"
#include "engine/core/platform/path.h"
#include "engine/core/random.h"
#include "engine/network/blueprint.h"

namespace dusknet {
namespace {

constexpr std::pair<const char*, PhotoSet RunPhotos::*> kPhotoLists[] = {{"train", &RunPhotos::train},
                                                                         {"valid", &RunPhotos::valid},
                                                                         {"earlier", &RunPhotos::earlier},
                                                                         {"leaks", &RunPhotos::leaks}};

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
  double missing = record.choices.holdout * split.size();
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

}  // namespace

RunRecord RunRecord::read(const std::string& folder) {
  constexpr size_t kMaxRecordBytes = 1 << 16;
  const std::string path = folder + "/run.json";
  if (!is_file(path)) return {};
  try {
    const auto json = nlohmann::json::parse(read_file(path, kMaxRecordBytes));
    RunRecord record{.data = json.value("data", ""),
                     .choices = {.holdout = json.value("holdout", 0.0)},
                     .seed = json.value<std::uint64_t>("seed", 0),
                     .steps = json.value("steps", 0),
                     .start = json.value("start", ""),
                     .precision = json.value("precision", ""),
                     .reported = json.value("reported", true),
                     .trained_on = json.value("trained_on", "")};
    const auto task = std::ranges::find(kTaskWords, json.value("task", ""));
    if (task != kTaskWords.end()) record.task = static_cast<TaskKind>(task - kTaskWords.begin());
    if (json.contains("threshold")) record.threshold = json["threshold"].get<float>();
    if (json.contains("background")) record.choices.unlabelled_are_background = json["background"].get<bool>();
    const auto format = std::ranges::find(kFormatWords, json.value("annotations", ""));
    if (format != kFormatWords.end()) record.choices.format = static_cast<Format>(format - kFormatWords.begin());
    const auto is_share = [](double value) { return value >= 0 && value <= 1; };
    if (is_share(record.choices.holdout) && is_share(record.threshold.value_or(0))) return record;
  } catch (const nlohmann::json::exception& error) {
    fail(ErrorKind::data, {path}, "is damaged ({}); mend it, or delete it", error.what());
  }
  fail(ErrorKind::data, {path}, "its holdout and threshold must be from 0 to 1");
}

std::string RunRecord::text() const {
  nlohmann::json json{{"data", data},
                      {"holdout", choices.holdout},
                      {"seed", seed},
                      {"steps", steps},
                      {"start", start},
                      {"reported", reported},
                      {"task", kTaskWords[static_cast<size_t>(task)]}};
  if (choices.format) json["annotations"] = kFormatWords[static_cast<size_t>(*choices.format)];
  if (choices.unlabelled_are_background) json["background"] = *choices.unlabelled_are_background;
  if (!precision.empty()) json["precision"] = precision;
  if (threshold) json["threshold"] = std::round(*threshold * 1000.0) / 1000;
  return json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

PhotoSet RunPhotos::seen() const {
  PhotoSet all = train;
  all.insert(earlier.begin(), earlier.end());
  return all;
}

RunPhotos RunPhotos::read(const std::string& folder, const Split& decoded) {
  constexpr size_t kMaxListBytes = size_t{1} << 30;
  if (folder.empty()) return {};
  const std::string path = folder + "/photos.json";
  if (!is_file(path)) return photos_by_name(RunRecord::read(folder), decoded);
  try {
    const auto json = nlohmann::json::parse(read_file(path, kMaxListBytes));
    RunPhotos photos;
    for (const auto& [key, list] : kPhotoLists) json.at(key).get_to(photos.*list);
    return photos;
  } catch (const nlohmann::json::exception& error) {
    fail(ErrorKind::data, {path}, "is damaged ({}); copy it again, or delete it and score only new photos",
         error.what());
  }
}

std::string RunPhotos::text() const {
  nlohmann::json json;
  for (const auto& [key, list] : kPhotoLists) json[key] = this->*list;
  return json.dump() + '\n';
}

std::string dataset_name(const std::string& path) {
  Path place = made_absolute(path).lexically_normal();
  if (!place.has_filename() || !is_folder(path)) place = place.parent_path();
  if (!is_folder(path) && place.filename() == "annotations") place = place.parent_path();
  return place.has_filename() ? place.filename().string() : "data";
}

}  // namespace dusknet
