#include "fronts/cli/outputs.h"

#include "engine/core/file.h"
#include "engine/core/platform/path.h"
#include "engine/core/text.h"
#include "fronts/cli/console.h"
#include "tools/formats/npy.h"
#include "tools/train/report/mistake_crops.h"

namespace dusknet {

bool is_foreign(const std::string& path, Output kind) {
  if (!is_file(path)) return false;
  const std::string head = read_start(path, 128);
  if (head.empty())
    return path.ends_with(".txt");  // an empty label file says "background"; others hold nothing to lose
  const auto is_json_of = [&](std::string_view key) {
    return head == "[\n]\n" || head.starts_with(formatted("[\n{{\"{}\":", key));
  };
  switch (kind) {
    case Output::drawing: return head.find(kDrawn) == std::string::npos && head.find(kCopied) == std::string::npos;
    case Output::onnx:
      return !head.starts_with(
          "\x08\x07\x12\x07"
          "dusknet");  // the IR version and the producer
    case Output::coco_json: return !is_json_of("image_id");
    case Output::frames_json: return !is_json_of("frame_id");
    case Output::page: return head.find("content='dusknet'") == std::string::npos;
    case Output::mistakes: return !head.starts_with(kMistakesHeader);
    default: return head.find(kNpySignature) == std::string::npos;
  }
}

void refuse_to_replace(const std::string& path) {
  fail(ErrorKind::io, {path},
       "would be overwritten, and is not an earlier output of this kind; choose another name or folder, or delete it");
}

void require_replaceable(const std::string& path, Output kind) {
  if (is_foreign(path, kind)) refuse_to_replace(path);
}

void move_aside(const std::string& path) {
  const Path name = behind_links(path);
  Path aside = name;
  for (int number = 1; std::filesystem::exists(aside); ++number)
    aside.replace_filename(formatted("{}.earlier{}{}", name.stem().string(), number, name.extension().string()));
  std::filesystem::rename(name, aside);
  warn(located({path}, formatted("was there already, and is kept as {}", aside.string())));
}

std::string file_name_for(std::string name) {
  for (size_t at = 0; (at = name.find_first_of(R"(/\:*?"<>|)")) != std::string::npos;) name[at] = '_';
  if (name.starts_with('.')) name[0] = '_';
  // Windows drops a last dot or space, and keeps some names for devices.
  if (name.ends_with('.') || name.ends_with(' ')) name.back() = '_';
  std::string stem = lowered(name.substr(0, name.find('.')));
  if (stem.size() == 4 && stem[3] >= '1' && stem[3] <= '9') stem[3] = '1';
  for (const char* device : {"con", "prn", "aux", "nul", "com1", "lpt1"}) {
    if (stem == device) return '_' + name;
  }
  return name;
}

void write_keeping_earlier(const std::string& path, const std::string& bytes) {
  if (is_file(path) && !file_holds(path, bytes)) move_aside(path);
  write_file(path, bytes);
}

}  // namespace dusknet
