#include "tools/data/layout/folder_layout.h"

#include <algorithm>
#include <set>

#include "engine/core/file.h"
#include "engine/core/platform/path.h"
#include "engine/core/text.h"
#include "tools/data/layout/class_layout.h"
#include "tools/data/layout/data_yaml.h"
#include "tools/data/layout/folders.h"
#include "tools/data/layout/foreign_labels.h"
#include "tools/data/names.h"
#include "tools/data/readers/coco_file.h"
#include "tools/data/readers/labelme.h"
#include "tools/data/readers/voc.h"
#include "tools/data/readers/yolo_text.h"

namespace dusknet {
namespace {

[[noreturn]] void fail_between(const Path& a, const Path& b, const char* remedy) {
  fail(ErrorKind::data, {a.parent_path()}, "has both {} and {}, and either could be meant; move one away, or {}",
       a.filename().string(), b.filename().string(), remedy);
}

Path child_folder(const Path& parent, std::string_view name) {
  for (const Path& entry : folder_entries(parent)) {
    if (lower_name(entry) == name && is_folder(entry)) return entry;
  }
  return {};
}

bool has_boxes(const Path& images, const Path& root) {
  return !box_formats({.root = root, .splits = {SplitFiles{{images}}}}).empty();
}

// As in seg_train/ and seg_test/. One alone may be a class, such as bullet_train/.
std::optional<SplitName> split_by_ending(const Path& folder) {
  const std::string name = lower_name(folder), stem = name.substr(0, name.find_last_of("_- ") + 1);
  const auto ending = [&](const Path& entry) {
    return lower_name(entry).starts_with(stem) ? split_named(lower_name(entry).substr(stem.size())) : std::nullopt;
  };
  if (stem.empty() || !ending(folder)) return std::nullopt;
  const auto is_partner = [&](const Path& entry) { return ending(entry) && ending(entry) != ending(folder); };
  return std::ranges::any_of(folder_entries(folder.parent_path()), is_partner) ? ending(folder) : std::nullopt;
}

std::optional<DataLayout> idx_layout(const Path& root) {
  const std::vector<Path> entries = folder_entries(root);
  const auto find = [&](const char* prefix, const char* part) {
    Path found;
    for (const Path& entry : entries) {
      const std::string name = lower_name(entry);
      if (name.find("ubyte") == std::string::npos || name.find(formatted("{}-{}", prefix, part)) == std::string::npos)
        continue;
      if (!is_file(entry) || entry == found.string() + ".gz") continue;
      if (!found.empty()) fail_between(found, entry, "give each set a folder");
      found = entry;
    }
    return found.string();
  };
  DataLayout layout{.origin = root, .root = root, .format = Format::idx};
  for (const auto& [prefix, name] : {std::pair("train", SplitName::train),
                                     {"val", SplitName::valid},
                                     {"t10k", SplitName::test},
                                     {"test", SplitName::test}}) {
    const std::string images = find(prefix, "images"), labels = find(prefix, "labels");
    if (images.empty() || layout[name].exists()) continue;
    if (labels.empty()) fail(ErrorKind::data, {images}, "has no {}-labels-idx1-ubyte file beside it", prefix);
    layout[name] = {.sources = {images}, .idx_labels = labels};
  }
  if (std::ranges::none_of(layout.splits, &SplitFiles::exists)) return std::nullopt;
  if (const std::vector<std::string> files = names_files_in({root}); !files.empty())
    layout.names = layout.keywords = read_names(layout.names_source = files[0]);
  return layout;
}

// Pascal VOC's ImageSets/Main.
void read_image_sets(const Path& folder, DataLayout& layout) {
  const std::pair<const char*, SplitName> lists[] = {
      {"train.txt", SplitName::train},      {"val.txt", SplitName::valid}, {"valid.txt", SplitName::valid},
      {"validation.txt", SplitName::valid}, {"test.txt", SplitName::test}, {"trainval.txt", SplitName::train},
      {"default.txt", SplitName::train}};
  for (const auto& [file, name] : lists) {
    for (const Path& entry : folder_entries(folder)) {
      if (lower_name(entry) != file || read_lines(entry).empty()) continue;
      if (!layout[name].exists()) {
        layout[name] = {.sources = {entry}, .id_folder = images_in(layout.root)};
      } else if (lower_name(entry) == "default.txt" && !layout[name].id_folder.empty()) {
        layout[name].sources.push_back(entry);  // CVAT's images that were put in no subset
      }
    }
  }
}

void count_labelled_outside_splits(DataLayout& layout) {
  for (const Path& parent : std::set<Path>{layout.root, images_in(layout.root)}) {
    int photos_to_try = 20;
    for (const Path& entry : folder_entries(parent)) {
      const auto lies_in_entry = [&](const SplitFiles& files) {
        return files.exists() && (files.sources[0] + '/').starts_with(entry.string() + '/');
      };
      if ((is_folder(entry) || (has_image_extension(entry) && photos_to_try-- > 0)) &&
          std::ranges::none_of(layout.splits, lies_in_entry) && has_boxes(entry, layout.root))
        layout.findings.count("labelled photos are left out, being in no split; move them into one", {entry});
    }
  }
}

DataLayout box_layout(const Path& root) {
  DataLayout layout = split_folders(root, [&](const Path& folder) { return has_boxes(folder, root); });
  if (layout[SplitName::train].exists()) count_labelled_outside_splits(layout);
  if (const Path sets = child_folder(root, "imagesets"); !sets.empty())
    read_image_sets(child_folder(sets, "main"), layout);
  const bool only_test = !layout[SplitName::train].exists() && !layout[SplitName::valid].exists();
  if (!only_test || (layout[SplitName::test].exists() && images_in(root) == root &&
                     std::ranges::none_of(folder_entries(root), has_image_extension)))
    return layout;
  if (images_in(root) != root) {
    layout[SplitName::train].sources = {images_in(root)};
    return layout;
  }

  // Beside loose photos, a folder with no labels at all is more likely someone's results than background.
  std::vector<std::string>&sources = layout[SplitName::train].sources, strays;
  for (const Path& entry : folder_entries(root)) {
    if (is_folder(entry) ? split_named(lower_name(entry)) == SplitName::test || !holds_images(entry)
                         : !has_image_extension(entry))
      continue;
    std::vector<std::string>& list =
        !is_folder(entry) || is_background_folder(entry) || has_boxes(entry, root) ? sources : strays;
    list.push_back(entry);
  }
  if (sources.empty() || (strays.empty() && !layout[SplitName::test].exists())) {
    sources = {root};
    return layout;
  }
  for (const std::string& stray : strays)
    layout.findings.warnings.push_back(
        located({stray}, "has no labels, and is left out; name it background/ to train on it as that"));
  return layout;
}

void name_boxes(DataLayout& layout) {
  std::vector<std::string> files = names_files_in({layout.root, Path(layout.root) / "labels"});
  for (const SplitFiles& split : layout.splits) {
    std::ranges::move(names_files_of(split), std::back_inserter(files));
    // LabelImg leaves one in each folder that it has been used on.
    for (const std::string& source : split.sources) {
      for (const std::string& name : class_folders(source))
        std::ranges::move(names_files_in({Path(source) / name}), std::back_inserter(files));
      if (split.sources.size() > 1) std::ranges::move(names_files_in({source}), std::back_inserter(files));
    }
  }
  if (files.empty()) return;
  require_agreement(files);
  layout.names_source = std::ranges::max(files, {}, [](const std::string& file) { return read_names(file).size(); });
  layout.names = layout.keywords = read_names(layout.names_source);
  layout.pose = std::ranges::any_of(
      files, [](const std::string& file) { return has_yaml_extension(file) && yaml_layout(file).pose; });
}

// A file's split is that of its folder, or a word of its name. CVAT calls a lone split "default".
std::optional<DataLayout> coco_layout(const Path& root) {
  std::vector<std::pair<SplitName, Path>> files;
  const auto look_in = [&](const Path& folder, std::optional<SplitName> own) {
    for (const Path& entry : folder_entries(folder)) {
      const std::string name = lower_name(entry);
      if (name.starts_with("person_keypoints_") || name.starts_with("stuff_") || name.starts_with("panoptic_") ||
          !is_coco_file(entry))
        continue;
      files.emplace_back(own.value_or(split_named_anywhere(name).value_or(SplitName::train)), entry);
    }
  };
  look_in(root, std::nullopt);
  for (const Path& entry : folder_entries(root)) {
    if (split_named(lower_name(entry)) || lower_name(entry).starts_with("annotation"))
      look_in(entry, split_named(lower_name(entry)));
  }
  if (files.empty()) return std::nullopt;
  DataLayout layout{.origin = files[0].second, .root = root, .format = Format::coco};
  for (const auto& [name, file] : files) {
    if (layout[name].exists()) fail_between(layout[name].sources[0], file, "name that file in place of the folder");
    layout[name].sources = {file};
  }
  return layout;
}

}  // namespace

// Kaggle's archives repeat a folder inside itself.
Path images_in(const Path& folder) {
  if (const Path again = folder / folder.filename();
      split_named_anywhere(lower_name(folder)) && folder_entries(folder) == std::vector{again} && is_folder(again))
    return images_in(again);
  for (const char* name : {"images", "jpegimages", "img", "imgs"}) {
    if (Path found = child_folder(folder, name); !found.empty()) return found;
  }
  return folder;
}

std::vector<std::string> class_folders(const Path& folder) {
  std::vector<std::string> names;
  for (const Path& entry : folder_entries(folder)) {
    if (is_folder(entry) && holds_images(entry)) names.push_back(entry.filename());
  }
  return names;
}

DataLayout split_folders(const Path& root, const std::function<bool(const Path&)>& labelled) {
  DataLayout layout{.origin = root, .root = root};
  for (const Path& parent : {root, images_in(root)}) {
    std::map<SplitName, std::vector<Path>> found;
    for (const Path& entry : folder_entries(parent)) {
      std::optional<SplitName> name = split_named(lower_name(entry));
      if (!name && is_folder(entry)) name = split_by_ending(entry);
      if (name && !layout[*name].exists() && is_folder(entry)) found[*name].push_back(entry);
    }
    for (auto& [name, folders] : found) {
      const auto is_plain = [](const Path& folder) {
        return lower_name(folder).find_first_of("_- ") == std::string::npos;
      };
      if (folders.size() > 1 || (name == SplitName::test && !is_plain(folders[0])))
        std::erase_if(folders, [&](const Path& folder) { return !is_plain(folder) && !labelled(images_in(folder)); });
      if (folders.size() > 1) fail_between(folders[0], folders[1], "name the splits in a .data file or a data.yaml");
      if (!folders.empty() && holds_images(folders[0])) layout[name].sources = {images_in(folders[0])};
    }
  }
  return layout;
}

DataLayout photo_folders(const Path& root) {
  DataLayout layout = split_folders(root, [](const Path&) { return true; });
  if (std::ranges::none_of(layout.splits, &SplitFiles::exists)) layout[SplitName::train].sources = {images_in(root)};
  return layout;
}

void leave_out_unlabelled_test(DataLayout& layout) {
  SplitFiles& test = layout[SplitName::test];
  if (test.sources.empty() || !layout[SplitName::train].exists()) return;
  if (layout.format == Format::class_folders) {
    const auto is_class = [&](const std::string& name) { return std::ranges::count(layout.keywords, name) > 0; };
    if (layout.class_depth > 0 || std::ranges::any_of(class_folders(test.sources[0]), is_class)) return;
  } else if (!box_formats({.root = layout.root, .splits = {test}}).empty()) {
    return;
  }
  layout.findings.warnings.push_back(located({test.sources[0]}, "has no labels, and is left out"));
  test = {};
}

std::vector<Format> box_formats(const DataLayout& layout) {
  constexpr size_t kSampled = 1000;
  bool text = false, xml = false, labelme = false;
  int empty_labels_lead = 0;  // one stray empty file does not make a set of boxes
  VocFinder finder(layout.root);
  for (Findings unreported; const SplitFiles& files : layout.splits) {
    const std::vector<std::string> images = list_images(files, unreported);
    for (size_t i = 0; i < images.size(); i += divide_up(images.size(), kSampled)) {
      const std::string file = text ? "" : find_label_file(images[i]);
      const bool labels = !file.empty() && looks_like_labels(file);
      text = text || (labels && !file_holds(file, ""));
      empty_labels_lead += labels ? 1 : -1;
      labelme = labelme || !find_labelme_file(images[i]).empty();
      xml = xml || !finder.find(images[i]).empty();
    }
  }
  std::vector<Format> formats;
  if (text || empty_labels_lead > 0) formats.push_back(Format::yolo);
  if (xml) formats.push_back(Format::voc);
  if (labelme) formats.push_back(Format::labelme);
  return formats;
}

std::vector<DataLayout> folder_layouts(const std::string& root, const DataRequest& request) {
  if (std::optional<DataLayout> idx = idx_layout(root)) {
    if (request.task == TaskKind::detect)
      fail(ErrorKind::data, {root}, "IDX files have no boxes, but {} is a detector", request.cfg);
    return {*idx};
  }
  if (request.task == TaskKind::classify) return {class_layout(root, request)};
  std::vector<DataLayout> layouts;
  const DataLayout images = box_layout(root);
  for (const Format format : box_formats(images)) layouts.emplace_back(images).format = format;
  if (std::optional<DataLayout> coco = coco_layout(root)) layouts.push_back(*coco);
  if (layouts.empty()) {
    refuse_foreign_labels(root);
    if (!request.task && child_folder(root, "labels").empty()) return {class_layout(root, request)};
    layouts.push_back(images);
  }
  for (DataLayout& layout : layouts) {
    if (layout.format == Format::coco) continue;
    name_boxes(layout);
    leave_out_unlabelled_test(layout);
  }
  return layouts;
}

}  // namespace dusknet
