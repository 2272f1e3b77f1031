#include "fronts/cli/inputs.h"

#include <array>
#include <ctime>
#include <set>
#include <utility>

#include "engine/core/platform/path.h"
#include "engine/core/text.h"
#include "fronts/cli/console.h"
#include "fronts/cli/outputs.h"
#include "fronts/cli/video/writer.h"
#include "tools/data/layout/listing.h"
#include "tools/data/layout/paths.h"
#include "tools/formats/files.h"

namespace dusknet {

namespace fs = std::filesystem;

namespace {

// As in "-20260131-235959", by the local clock.
std::string time_now() {
  const std::time_t now = std::time(nullptr);
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "-%Y%m%d-%H%M%S", std::localtime(&now));
  return text.data();
}

}  // namespace

std::string Input::drawing_name() const {
  return stem + (video ? ".mp4" : lower_extension(path).starts_with(".j") ? ".jpg" : ".png");
}

std::vector<Input> expand_inputs(const std::vector<std::string>& words, bool& failed) {
  std::vector<Input> inputs;
  std::set<std::string> stems;
  const auto add = [&](const std::string& path, Path name) {
    const bool video = VideoSource::is_named_by(path);
    const auto kind = video ? VideoSource(path).kind : VideoSource::Kind::file;
    std::string first_choice = kind == VideoSource::Kind::address ? "stream" : name.replace_extension().string();
    if (kind != VideoSource::Kind::file) first_choice += time_now();
    std::string stem = first_choice;
    for (size_t number = 2; !stems.insert(stem).second; number = std::max(number + 1, inputs.size()))
      stem = formatted("{}-{}", first_choice, number);
    inputs.push_back({path, stem, video});
  };
  for (const std::string& word : words) {
    const size_t before = inputs.size();
    const std::string ending = VideoSource::is_named_by(word) ? "" : lower_extension(word);
    if (is_folder(word)) {
      // Drawings in a folder below are an earlier call's output.
      Listing listing;
      for (const ListedFile* picture : listing.walk(word)) {
        if (picture->kind != ListedFile::Kind::drawing || picture->folder->names.empty())
          add(picture->path, Path(picture->path).lexically_relative(word));
      }
      listing.findings.require_sound(warn);
      const bool has_photos = inputs.size() > before;
      for (const Path& entry : folder_entries(word)) {
        if (!VideoSource::is_named_by(entry.string())) continue;
        if (!has_photos) add(entry.string(), entry.filename());
        if (has_photos) note(located({entry.string()}, "is passed over among the photos; name it to have it done"));
      }
    } else if (ending == ".txt" || ending == ".list" || ending == ".lst") {
      for (const Line& line : read_lines(word)) {
        if (VideoSource(line.text).kind == VideoSource::Kind::address)
          fail(ErrorKind::argument, {word, line.number},
               "is an address, but a list holds files; name it on the command line");
      }
      Findings findings;
      for (const std::string& path : read_list(word, findings)) add(path, Path(path).filename());
      for (const Error& error : std::exchange(findings.errors, {})) {
        report_error(error.what());
        failed = true;
      }
      findings.require_sound(warn);
    } else {
      add(word, Path(word).filename());
    }
    if (inputs.size() == before) report_error(located({word}, "holds no images"));
    failed |= inputs.size() == before;
  }
  return inputs;
}

void check_drawings(const std::string& folder, const std::vector<Input>& inputs) {
  make_folder(folder);
  const auto resolved = [](const Path& path) {
    const Path whole = made_absolute(Path(".") / path);
    std::error_code unresolved;  // as a network path is, on Windows
    const Path real = fs::canonical(whole, unresolved);
    return unresolved ? whole.lexically_normal() : real;
  };
  std::set<Path> folders;  // that drawings go to
  for (const Input& input : inputs) folders.insert(resolved((Path(folder) / input.stem).parent_path()));
  for (const Input& input : inputs) {
    if (folders.contains(resolved(Path(input.path).parent_path())) ||
        folders.contains(resolved(input.path).parent_path()))
      fail(ErrorKind::argument, {folder},
           "holds the images themselves, which --draw would overwrite; choose another folder");
  }
  for (const Input& input : inputs) make_room(Path(folder) / input.drawing_name());
}

}  // namespace dusknet
