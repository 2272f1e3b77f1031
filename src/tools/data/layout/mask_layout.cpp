#include "tools/data/layout/mask_layout.h"

#include <algorithm>

#include "engine/core/file.h"
#include "tools/data/layout/folder_layout.h"
#include "tools/data/layout/folders.h"
#include "tools/data/names.h"
#include "tools/formats/csv.h"

namespace dusknet {

bool is_named_as_mask(const Path& file) { return lower_name(file).ends_with("_mask.png"); }

Path masks_for(const Path& images) {
  if (std::ranges::any_of(folder_entries(images), is_named_as_mask)) return images;
  const bool in_split = images_in(images.parent_path()) != images;
  if (in_split && images_in(images.parent_path().parent_path()) != images.parent_path()) return {};
  for (const Path& entry : folder_entries(in_split ? images.parent_path().parent_path() : images.parent_path())) {
    Path masks = in_split ? entry / images.filename() : entry;
    if ((lower_name(entry) == "masks" || lower_name(entry) == "mask") && is_folder(masks)) return masks;
  }
  return {};
}

std::optional<DataLayout> mask_layout(const std::string& root) {
  DataLayout layout = photo_folders(root);
  const auto has_masks = [](const SplitFiles& files) { return files.exists() && !masks_for(files.sources[0]).empty(); };
  if (std::ranges::none_of(layout.splits, has_masks)) return std::nullopt;
  for (SplitFiles& files : layout.splits) {
    if (!files.exists() || has_masks(files)) continue;
    layout.findings.warnings.push_back(located({files.sources[0]}, "has no masks, and is left out"));
    files = {};
  }
  layout.format = Format::masks;
  if (const std::vector<std::string> files = names_files_in({root}); !files.empty())
    layout.names = read_names(layout.names_source = files[0]);
  // Roboflow's, with a heading and then lines such as "0, background".
  const Path table = Path(std::ranges::find_if(layout.splits, &SplitFiles::exists)->sources[0]) / "_classes.csv";
  for (const Line& line :
       layout.names.empty() && is_file(table) ? read_lines(layout.names_source = table) : std::vector<Line>()) {
    const std::vector<std::string> cells = csv_cells(line.text, ',');
    if (cells[0] == std::to_string(layout.names.size())) layout.names.push_back(cells.back());
  }
  return layout;
}

}  // namespace dusknet
