#include "fronts/cli/frames.h"

#include <algorithm>

#include "engine/core/file.h"
#include "engine/core/platform/path.h"
#include "fronts/cli/outputs.h"
#include "tools/data/layout/folders.h"
#include "tools/formats/json.h"

namespace dusknet {
namespace {

// The file may hold someone's corrections.
void write_new(const std::string& path, const std::string& bytes) {
  if (is_file(path) && !file_holds(path, bytes))
    fail(ErrorKind::io, {path}, "already exists, and is left as it is; choose an empty folder for --save-labels");
  write_file(path, bytes);
}

}  // namespace

void begin_proposals(const std::string& folder, const std::vector<std::string>& names) {
  std::string lines, yaml = "train: images\nnames:\n";
  for (size_t id = 0; id < names.size(); ++id) {
    lines += names[id] + '\n';
    yaml += formatted("  {}: {}\n", id, json_text(names[id]));  // a JSON string is a YAML one
  }
  // Among other files, these would hide someone's labels, or contradict their names.
  const bool earlier = is_file(folder + "/data.yaml") && file_holds(folder + "/data.yaml", yaml);
  if (!earlier && is_folder(folder) && !folder_entries(folder).empty())
    fail(ErrorKind::argument, {folder},
         "holds other files, and is left as it is; choose an empty folder for --save-labels");
  make_folder(folder + "/images");
  make_folder(folder + "/labels");
  write_new(folder + "/classes.txt", lines);
  write_new(folder + "/data.yaml", yaml);
}

void propose(const ImageResults& results, const std::string& folder, std::string stem, const Bitmap* frame) {
  constexpr size_t kMostPhotoBytes = size_t{1} << 31;
  std::string lines;
  for (const Detection& object : results.objects) {
    const Box box = clipped(object.box);
    if (box.width > 0 && box.height > 0)
      lines += formatted("{} {:.6f} {:.6f} {:.6f} {:.6f}\n", object.class_id, box.x, box.y, box.width, box.height);
  }
  for (size_t at = 0; (at = stem.find('/')) != std::string::npos;)
    stem.replace(at, 1, "__");  // Label Studio reads one folder
  const std::string picture =
      formatted("{}/images/{}{}", folder, stem, frame != nullptr ? ".jpg" : lower_extension(results.path));
  const std::string labels = formatted("{}/labels/{}.txt", folder, stem);
  if (frame == nullptr) write_new(picture, read_file(results.path, kMostPhotoBytes));
  write_new(labels, lines);
  if (frame == nullptr) return;
  require_replaceable(picture, Output::drawing);
  save_bitmap(*frame, picture, kCopied);
}

}  // namespace dusknet
