#include "tools/data/layout/class_layout.h"

#include <set>

#include "engine/core/file.h"
#include "engine/core/text.h"
#include "tools/data/layout/folder_layout.h"
#include "tools/data/layout/folders.h"
#include "tools/data/names.h"
#include "tools/data/readers/readers.h"

namespace dusknet {
namespace {

// As day1 and day2, 2024-05-01 and 2024-05-02, monday and friday, or train and test.
bool is_series(const std::vector<std::string>& names) {
  std::set<std::string> stems;
  for (const std::string& name : names) {
    std::string stem = lowered(name);
    std::erase_if(stem, [](char letter) { return letter >= '0' && letter <= '9'; });
    if (stem.ends_with("day")) stem = "day";
    stems.insert(split_named(lowered(name)) ? "split" : stem);
  }
  return stems.size() == 1;
}

// The inner folders' names if those are the classes, or else nothing.
std::vector<std::string> inner_classes(const Path& images, const std::vector<std::string>& outer,
                                       const std::vector<std::string>& names_files) {
  std::set<std::string> distinct;
  size_t folders = 0;
  for (const std::string& name : outer) {
    if (std::ranges::any_of(folder_entries(images / name), has_image_extension)) return {};
    const std::vector<std::string> own = class_folders(images / name);
    distinct.insert(own.begin(), own.end());
    folders += own.size();
  }
  std::vector<std::string> inner(distinct.begin(), distinct.end());
  Findings unreported;
  if (inner.size() < 2 || !first_naming_all(names_files, outer, unreported).empty()) return {};
  if (outer.size() == 1 || !first_naming_all(names_files, inner, unreported).empty()) return inner;
  const bool repeated = 4 * inner.size() <= 3 * folders;
  if (!repeated || (is_series(inner) && !is_series(outer))) return {};
  if (is_series(outer) && !is_series(inner)) return inner;
  fail(ErrorKind::data, {images},
       "has the folders [{}], each with [{}], and either could be the classes; list them in {}, one on each line",
       first_few(outer), first_few(inner), (images / "classes.txt").string());
}

}  // namespace

DataLayout class_layout(const Path& root, const DataRequest& request) {
  DataLayout layout = split_folders(root, [](const Path& folder) { return !class_folders(folder).empty(); });
  const auto first = std::ranges::find_if(layout.splits, &SplitFiles::exists);
  // A lone folder named like a split, among others and with no classes inside, is itself a class; but test/ is
  // photos to try the model on, unless a names file says otherwise.
  const bool flat = first != layout.splits.end() && class_folders(first->sources[0]).empty() &&
                    !layout[SplitName::valid].exists() && class_folders(root).size() > 1;
  const bool unsplit = first == layout.splits.end() ||
                       (flat && (!layout[SplitName::test].exists() || !layout[SplitName::train].exists()));
  const Path images = unsplit ? images_in(root) : Path(first->sources[0]);
  std::vector<std::string> found = class_folders(images), all;
  const std::vector<std::string> files = names_files_in({root, images});
  if (Findings unreported;
      unsplit && layout[SplitName::test].exists() && first_naming_all(files, found, unreported).empty()) {
    std::erase_if(found, [](const std::string& name) { return split_named(lowered(name)) == SplitName::test; });
    layout.left_out = layout[SplitName::test].sources[0];
    layout.findings.warnings.push_back(
        located({layout.left_out}, "has no labels, and is left out; if it is a class, rename it"));
  }
  if (unsplit) layout.splits = {SplitFiles{.sources = {images}}};

  for (const Path& entry : folder_entries(images)) {
    if (is_folder(entry) && folder_entries(entry).empty()) all.push_back(entry.filename());
  }
  all.insert(all.end(), found.begin(), found.end());
  std::ranges::sort(all);
  if (const std::vector<std::string> inner = inner_classes(images, found, files); !inner.empty()) {
    found = inner;
    layout.class_depth = 1;
  } else if (std::ssize(all) == request.classes) {
    found = all;  // empty folders keep their numbers where the cfg counts them
  }
  layout.format = found.empty() ? Format::class_words : Format::class_folders;
  number_classes(found, files, layout, layout.findings);
  if (layout.format == Format::class_folders) leave_out_unlabelled_test(layout);
  return layout;
}

}  // namespace dusknet
