#include "tools/data/layout/layout.h"

#include <algorithm>

#include "engine/core/file.h"
#include "engine/core/platform/path.h"
#include "tools/data/layout/darknet_data.h"
#include "tools/data/layout/data_yaml.h"
#include "tools/data/layout/folder_layout.h"
#include "tools/data/layout/folders.h"
#include "tools/data/layout/mask_layout.h"
#include "tools/data/layout/number_layout.h"
#include "tools/data/layout/paths.h"
#include "tools/data/names.h"
#include "tools/data/readers/coco_file.h"

namespace dusknet {
namespace {

std::vector<std::string> images_by_id(const std::string& list, const std::string& folder, Findings& findings) {
  std::map<std::string, std::string> by_id;
  for (const std::string& image : images_under(folder)) {
    Path id = Path(image).lexically_relative(folder);
    by_id.emplace(id, image);
    by_id.emplace(id.replace_extension(), image);
  }
  std::vector<std::string> images;
  for (const auto& [number, id] : read_lines(list)) {
    if (by_id.contains(id)) {
      images.push_back(by_id[id]);
    } else {
      findings.add_error({list, number}, "there is no image named '{}' in {}; add it, or remove this line", id, folder);
    }
  }
  return images;
}

// A .data file or a data.yaml says where the images are, but not how they are labelled.
std::vector<DataLayout> with_formats(DataLayout layout, const DataRequest& request) {
  const bool names_words = layout.format == Format::class_words;
  if (request.task == TaskKind::classify || (!request.task && names_words)) {
    layout.format = Format::class_words;
    return {layout};
  }
  std::vector<std::string> files;
  for (const SplitFiles& split : layout.splits) {
    if (const std::vector<std::string> own = names_files_of(split); !own.empty()) files.push_back(own[0]);
  }
  require_agreement(files);
  // Darknet and Ultralytics read only the text files, so the others count only where there are none, or when asked for.
  const std::vector<Format> formats = box_formats(layout);
  layout.format = formats.empty() ? Format::yolo : formats[0];
  if (std::ranges::count(formats, request.choices.format) > 0) layout.format = *request.choices.format;
  leave_out_unlabelled_test(layout);
  return {layout};
}

std::vector<DataLayout> layouts_of_file(const std::string& path, const DataRequest& request) {
  constexpr std::string_view kArchives[] = {".zip", ".tar", ".gz", ".tgz", ".7z", ".rar"};
  if (std::ranges::count(kArchives, lower_extension(path)) > 0)
    fail(ErrorKind::data, {path}, "is an archive; unpack it, and name the folder");
  if (has_yaml_extension(path)) return with_formats(yaml_layout(path), request);
  if (lower_extension(path) != ".json") return with_formats(darknet_layout(path), request);
  if (request.task == TaskKind::classify)
    fail(ErrorKind::data, {path}, "holds boxes, but {} is a classifier", request.cfg);
  return {{.origin = path, .root = folder_of(path), .format = Format::coco, .splits = {SplitFiles{{path}}}}};
}

bool may_be_data(const Path& entry) {
  const std::string name = lower_name(entry);
  if (is_folder(entry)) return holds_images(entry) || name.starts_with("label") || name.starts_with("ann");
  return has_image_extension(entry) || is_data_yaml(entry) || is_coco_file(entry) || name.ends_with(".data") ||
         name.ends_with(".names") || name.ends_with(".csv") || name == "classes.txt" ||
         name.find("ubyte") != std::string::npos;
}

// An archive often unpacks into a folder that holds only the real one, and perhaps a notebook or a licence.
std::string unwrapped(std::string folder) {
  constexpr int kMostWrappers = 4;
  for (int depth = 0; depth < kMostWrappers; ++depth) {
    std::vector<Path> entries = folder_entries(folder);
    if (entries.size() > 1) std::erase_if(entries, std::not_fn(may_be_data));
    if (entries.size() != 1 || !is_folder(entries[0]) || split_named(lower_name(entries[0])) ||
        lower_name(entries[0]) == "images")
      break;
    if (std::ranges::any_of(folder_entries(entries[0]), has_image_extension)) break;
    folder = entries[0];
  }
  return folder;
}

void note_unnamed_splits(const DataLayout& folders, DataLayout& described) {
  if (!folders[SplitName::valid].exists()) return;  // a mere folder of images
  for (const SplitName name : {SplitName::train, SplitName::valid}) {
    const auto is_named = [&](const std::string& source) {
      return !is_folder(source) || same_file(source, folders[name].sources[0]);
    };
    if (folders[name].exists() && std::ranges::none_of(described[name].sources, is_named))
      described.findings.warnings.push_back(located(
          {folders[name].sources[0]}, formatted("is not the {} set that {} names", title_of(name), described.origin)));
  }
}

// Where the folder is one split, as in valid/ or valid/images/, its classes are named in the dataset around it.
void inherit_names(DataLayout& layout, const std::string& root) {
  Path folder = made_absolute(Path(root) / "").lexically_normal().parent_path();
  bool in_split = false;
  for (int level = 0; level < 2 && layout.names.empty(); ++level) {
    const bool is_split = split_named(lower_name(folder)).has_value();
    if (!is_split && lower_name(folder) != "images") return;
    in_split |= is_split;
    folder = folder.parent_path();
    if (!in_split && !split_named(lower_name(folder))) return;
    for (const Path& entry : folder_entries(folder)) {
      if (!is_file(entry) || !is_data_yaml(entry) || !layout.names.empty()) continue;
      layout.names = layout.keywords = yaml_layout(layout.names_source = entry).names;
    }
    if (const std::vector<std::string> files = names_files_in({folder}); layout.names.empty() && !files.empty())
      layout.names = layout.keywords = read_names(layout.names_source = files[0]);
  }
}

std::vector<DataLayout> layouts_in_folder(const std::string& root, const DataRequest& request) {
  std::vector<DataLayout> described;
  std::optional<Error> stale;
  for (const Path& entry : folder_entries(root)) {
    if (request.task == TaskKind::classify || !is_file(entry) ||
        !(is_data_yaml(entry) || lower_extension(entry) == ".data"))
      continue;
    try {
      const DataLayout layout = layouts_of_file(entry, request)[0];
      for (const SplitName name : {SplitName::train, SplitName::valid}) {
        if (layout[name].missing) throw Error(*layout[name].missing);
      }
      if (std::ranges::any_of(layout.splits, &SplitFiles::exists)) described.push_back(layout);
    } catch (const Error& error) {
      stale = error;
    }
  }
  std::vector<DataLayout> layouts;
  try {
    layouts = folder_layouts(root, request);
  } catch (const Error&) {
    if (described.empty()) throw;
  }
  // A file that describes the dataset says what belongs to it. Only another kind of annotation can contradict it.
  if (!described.empty()) {
    const Format format = described[0].format;
    for (const DataLayout& folders : layouts) {
      if (folders.format == format) note_unnamed_splits(folders, described[0]);
    }
    std::erase_if(layouts, [&](const DataLayout& layout) {
      return layout.format == format || task_of(layout.format) == TaskKind::classify;
    });
  }
  layouts.insert(layouts.begin(), described.begin(), described.end());
  for (DataLayout& layout : layouts) {
    if (layout.format == Format::yolo) inherit_names(layout, root);
    if (stale && described.empty())
      layout.findings.warnings.push_back(formatted("{}; so the folders are read in place of that file", stale->what()));
  }
  return layouts;
}

bool has_labels(const DataLayout& layout) {
  if (layout.format == Format::yolo) return !box_formats(layout).empty();
  return task_of(layout.format) == TaskKind::detect || layout.format == Format::idx || layout.keywords.size() > 1;
}

// Throws, with both shapes, unless the cfg can learn what the data has.
void require_fit(const DataLayout& layout, const DataRequest& request) {
  const TaskKind found = task_of(layout.format);
  const bool flat = found == TaskKind::classify || found == TaskKind::regress;
  if (!request.task || found == request.task || (flat && request.task_is_open && request.output.pixels() == 1)) return;
  struct Need {
    const char *what, *shape, *remedy;
  };
  constexpr Need kNeeds[] = {
      {"a class for each photo", "1x1xCLASSES",
       "end it with [avgpool] or [connected] and then [softmax], or put task=classify in its [net]"},
      {"boxes", "a detection head", "end it with [yolo], or leave the cfg out"},
      {"numbers for each photo", "1x1xNUMBERS", "end it with [connected] and then [cost], with no [softmax]"},
      {"masks", "WIDTHxHEIGHTxCLASSES", "end it with a [convolutional] of a filter for each class and then [cost]"}};
  const Need& need = kNeeds[static_cast<size_t>(found)];
  fail_as_misfit({layout.origin}, need.what, need.shape, request, need.remedy);
}

// Numbers and masks often lie beside other labels, so they count if the cfg asks for them, or if there are no others.
std::vector<DataLayout> layouts_for_task(const std::string& path, DataRequest request) {
  const bool for_values = request.task && has_dense_targets(*request.task);
  const bool segments = request.task == TaskKind::segment;
  const bool numbers_first = !segments && (for_values || has_table_extension(path));
  const auto masks = [&] { return is_folder(path) ? mask_layout(path) : std::nullopt; };
  std::string lack;
  if (segments || numbers_first) {
    if (const auto own = segments ? masks() : number_layout(path, &lack)) return {*own};
    request.task = request.task_is_open && request.output.pixels() == 1 && !is_folder(path)
                       ? std::optional(TaskKind::classify)
                       : std::nullopt;
  }
  std::vector<DataLayout> layouts;
  if (is_folder(path)) {
    layouts = layouts_in_folder(path, request);
  } else if (!has_table_extension(path)) {
    layouts = layouts_of_file(path, request);
  }
  if (!layouts.empty() && (!is_folder(path) || has_labels(layouts[0]))) return layouts;
  if (const auto own = segments ? std::nullopt : masks()) return {*own};
  if (const auto own = numbers_first ? std::nullopt : number_layout(path, &lack)) return {*own};
  if (!for_values && !layouts.empty()) return layouts;
  if (!lack.empty()) fail(ErrorKind::data, {}, "{}", lack);
  fail(ErrorKind::data, {path},
       "has no labels. Numbers are a CSV with a column of the photos' names, which lie in its folder or below, or a "
       ".txt beside each photo. Masks are masks/NAME.png for images/NAME.jpg");
}

}  // namespace

std::vector<DataLayout> find_layouts(const std::string& path, const DataRequest& request) {
  std::vector<DataLayout> layouts = layouts_for_task(is_folder(path) ? unwrapped(path) : path, request);
  require_fit(layouts[0], request);
  if (const std::optional<Format> format = request.choices.format) {
    std::erase_if(layouts, [&](const DataLayout& layout) { return layout.format != format; });
    if (layouts.empty()) fail(ErrorKind::data, {path}, "has no {}; leave out --format", title_of(*format));
  }
  return layouts;
}

std::vector<std::string> list_images(const SplitFiles& files, Findings& findings) {
  std::vector<std::string> images;
  for (const std::string& source : files.sources) {
    std::vector<std::string> own{source};
    if (is_folder(source)) {
      own = images_under(source);
    } else if (!has_image_extension(source)) {
      own = files.id_folder.empty() ? read_list(source, findings) : images_by_id(source, files.id_folder, findings);
    }
    std::ranges::move(own, std::back_inserter(images));
  }
  return images;
}

}  // namespace dusknet
