// Layouts in which each photo has a file of its own stem: YOLO text, Pascal VOC, LabelMe, masks and numbers.

#include <algorithm>

#include "engine/core/text.h"
#include "tools/data/layout/data_yaml.h"
#include "tools/data/layout/layout.h"
#include "tools/data/layout/photo_index.h"
#include "tools/data/names.h"
#include "tools/data/readers/yolo_text.h"
#include "tools/formats/files.h"

namespace dusknet {
namespace {

using Pairs = std::unordered_map<const ListedFile*, const ListedFile*>;  // from a photo to its labels
using FileTest = bool (*)(const std::string& path);

// Of a photo's several label files, those that are captions do not count, and the others must say the same.
const ListedFile* the_one(Files found, DataLayout& layout) {
  const auto is_caption = [](const ListedFile* file) {
    return file->ending == ".txt" && !looks_like_labels(file->path);
  };
  if (found.size() > 1 && !std::ranges::all_of(found, is_caption)) std::erase_if(found, is_caption);
  for (const ListedFile* other : found) {
    layout.accounted.insert(other);
    if (other == found[0] || file_holds(other->path, read_file(found[0]->path, kMaxImageBytes))) continue;
    if (other->ending != ".txt" || !have_same_boxes(found[0]->path, other->path))
      layout.findings.add_error({found[0]->path}, "differs from {}, which labels the same photo; delete the stale one",
                                other->path);
  }
  return found.empty() ? nullptr : found[0];
}

// A photo's labels lie beside it, or at its place in a folder of labels. Failing that they may lie further up, as
// Annotations/a.xml does for images/train/a.jpg. With no `ending`, the labels are masks.
Pairs pair_files(const Search& search, std::string_view ending, DataLayout& layout) {
  const auto labels_at = [&](const std::string& place, const ListedFile& photo) {
    Files found = search.listing.at(place, photo);
    std::erase_if(found, [&](const ListedFile* file) {
      const bool apart = file->label_depth > photo.label_depth;
      if (ending.empty()) return file->kind != ListedFile::Kind::picture || !apart;
      return file->ending != ending || (file->folder != photo.folder && !apart);
    });
    return found;
  };
  Pairs pairs, owners;
  for (const ListedFile* photo : search.photos) {
    if (const ListedFile* file = the_one(labels_at(photo->folder->place, *photo), layout)) pairs[photo] = file;
  }
  for (const ListedFile* photo : ending.empty() ? Files() : search.photos) {
    for (std::string place = photo->folder->place; place.size() > 1 && !pairs.contains(photo);) {
      place.resize(place.rfind('/', place.size() - 2) + 1);
      for (const ListedFile* file : labels_at(place, *photo)) {
        if (layout.accounted.contains(file)) continue;
        pairs[photo] = file;
        if (const auto [owner, is_first] = owners.emplace(file, photo); !is_first)
          layout.findings.add_error({file->path},
                                    "could label {} or {}; give the labels the same folders as the photos",
                                    owner->second->path, photo->path);
      }
    }
  }
  for (const auto& [photo, file] : pairs) layout.accounted.erase(file);  // until the photo is taken
  return pairs;
}

// Pascal VOC's lists of names, in ImageSets/Main or ImageSets/Segmentation. CVAT's default.txt has the photos that were
// put in no subset.
void read_image_sets(const Search& search, std::string_view kind, DataLayout& layout) {
  std::map<std::string, std::string> lists;
  for (const ListedFile& file : search.listing.files) {
    if (file.ending == ".txt" && lowered(file.folder->place).ends_with(formatted("/imagesets/{}/", kind)))
      lists[lowered(file.stem)] = file.path;
  }
  if (lists.empty()) return;
  const PhotoIndex index(search.photos);
  for (const auto& [stem, list] : lists) {
    const NameParts name(stem);
    const bool is_training = stem == "default" || (stem == "trainval" && !lists.contains("train"));
    if (!is_training && (!name.split || !name.other_words.empty())) continue;  // such as cat_train.txt
    SplitFiles& split = layout[name.split.value_or(SplitName::train)];
    for (const auto& [number, id] : read_lines(list)) {
      split.source = list;
      try {
        split.photos.push_back(&index.the_photo(id, {}, {list, number}));
      } catch (const Error& error) {
        split.errors.push_back(error);
      }
    }
  }
}

// Splits are the highest folders that are named so and have labels. Without a train/, all else is for training.
void split_by_folders(const Search& search, const Pairs& pairs, DataLayout& layout) {
  std::set<const ListedFolder*> labelled_sets;
  std::map<size_t, std::vector<const ListedFolder*>> levels;  // the splits' folders, by depth
  bool has_train = false;
  const auto depth_of = [](const ListedFolder& folder) { return std::ranges::count(folder.split_folder->place, '/'); };
  for (const auto& [photo, labels] : pairs) {
    labelled_sets.insert(photo->folder->photo_set);
    if (photo->folder->split) levels[depth_of(*photo->folder)].push_back(photo->folder->split_folder);
  }
  if (!levels.empty()) require_one_folder_for_each_split(levels.begin()->second, search.path);
  const auto split_of = [&](const ListedFolder& folder) {
    const bool counts = folder.split && !levels.empty() && std::cmp_equal(depth_of(folder), levels.begin()->first);
    return counts ? folder.split : std::nullopt;
  };
  // A top-level images/ stands for train/, since labelled photos elsewhere may be a model's predictions.
  const auto is_main = [](const ListedFolder& set) {
    return set.names.size() == 1 && NameParts(set.names[0]).without_role.empty();
  };
  for (const ListedFolder* set : labelled_sets) has_train |= split_of(*set) == SplitName::train;
  const bool has_main = std::ranges::any_of(labelled_sets, [&](const ListedFolder* set) { return is_main(*set); });

  for (const ListedFile* photo : search.photos) {
    const ListedFolder& folder = *photo->folder;
    const std::optional<SplitName> split = split_of(folder);
    if (folder.negatives && !pairs.contains(photo) && !labelled_sets.contains(folder.photo_set)) continue;
    if (!labelled_sets.contains(folder.photo_set)) {
      layout.leave_out(*photo,
                       "a picture is left out, since its folder has no labels; a detector takes one named background/ "
                       "as showing nothing");
    } else if (split || (!has_train && (!has_main || is_main(*folder.photo_set))) || folder.negatives) {
      layout[split.value_or(SplitName::train)].photos.push_back(photo);
    } else {
      layout.leave_out(*photo,
                       has_train ? "a labelled photo is left out, being in no split; move it into one"
                                 : "a labelled photo is left out, since it lies apart from the rest; move it to them");
    }
  }
}

// It matches if some photo has a file that passes the test. Empty files count only if most photos have one.
std::optional<DataLayout> paired_layout(const Search& search, std::string_view ending, FileTest holds_such_labels) {
  DataLayout layout = search.description != nullptr ? *search.description : DataLayout{.origin = search.path};
  const Pairs pairs = pair_files(search, ending, layout);
  const auto is_empty = [](const Pairs::value_type& pair) { return file_holds(pair.second->path, ""); };
  const auto shows_format = [&](const Pairs::value_type& pair) {
    return !is_empty(pair) && holds_such_labels(pair.second->path);
  };
  if (std::ranges::none_of(pairs, shows_format) &&
      (2 * pairs.size() <= search.photos.size() || !std::ranges::all_of(pairs, is_empty)))
    return std::nullopt;

  if (search.description == nullptr) read_image_sets(search, ending.empty() ? "segmentation" : "main", layout);
  if (std::ranges::none_of(layout.splits, &SplitFiles::exists)) split_by_folders(search, pairs, layout);
  std::set<const ListedFolder*> with_objects;
  for (const Pairs::value_type& pair : pairs) {
    if (pair.first->folder->negatives && !is_empty(pair)) with_objects.insert(pair.first->folder);
  }
  for (const SplitName name : kSplitNames) {
    const auto is_paired = [&](const ListedFile* photo) { return pairs.contains(photo); };
    const bool is_for_trying = name == SplitName::test && std::ranges::none_of(layout[name].photos, is_paired);
    for (const ListedFile* photo : layout[name].photos) {
      if (is_for_trying) {
        layout.leave_out(*photo, "a test photo has no labels, and is left out");
      } else if (is_paired(photo)) {
        layout.add(name, *photo, pairs.at(photo));
      } else {
        layout.add(name, *photo).is_negative = photo->folder->negatives && !with_objects.contains(photo->folder);
      }
    }
    if (is_for_trying) layout[name].source.clear();
  }

  // A description's own names win over the other files in its folder.
  std::vector<std::string> files = search.names_files(layout);
  if (!layout.names.empty())
    std::erase_if(files, [&](const Path& file) {
      return same_file(file.parent_path() / ".", Path(layout.origin).parent_path() / ".");
    });
  const std::string longest = longest_of_agreeing(files);
  if (layout.names.empty() && !longest.empty()) layout.name_classes(longest);
  for (const std::string& file : files) layout.pose |= has_yaml_extension(file) && yaml_layout(file).pose;
  return layout;
}

// Every split is parsed, so that the classes are numbered alike whichever is wanted.
std::optional<DataLayout> with_named_boxes(std::optional<DataLayout> layout, PixelLabels (*parse)(const std::string&)) {
  if (!layout) return layout;
  std::map<std::string, int> numbers;
  std::vector<std::string> found;
  for (SplitFiles& split : layout->splits) {
    for (Example& example : split.examples) {
      example.row = static_cast<int>(layout->pixel_labels.size());
      PixelLabels& labels = layout->pixel_labels.emplace_back();
      try {
        if (!example.label_file.empty()) labels = parse(example.label_file);
      } catch (const Error& error) {
        split.errors.push_back(error);
      }
      for (PixelObject& object : labels.objects) {
        object.class_id = numbers.try_emplace(object.name, found.size()).first->second;
        if (numbers.size() > found.size()) found.push_back(object.name);
      }
    }
  }
  number_classes(found, {layout->names_source}, *layout);
  return layout;
}

}  // namespace

std::optional<DataLayout> yolo_layout(Search& search) { return paired_layout(search, ".txt", looks_like_labels); }

std::optional<DataLayout> voc_layout(Search& search) {
  return with_named_boxes(paired_layout(search, ".xml", [](const std::string&) { return true; }), read_voc_file);
}

std::optional<DataLayout> labelme_layout(Search& search) {
  return with_named_boxes(paired_layout(search, ".json", is_labelme_file), read_labelme_file);
}

std::optional<DataLayout> number_files_layout(Search& search) {
  return paired_layout(search, ".txt", [](const std::string& path) { return leading_numbers(path) > 0; });
}

std::optional<DataLayout> mask_layout(Search& search) {
  std::optional<DataLayout> layout = paired_layout(search, "", [](const std::string&) { return true; });
  for (const ListedFile* file : layout ? search.files_above_photos({".txt", ".csv"}) : Files()) {
    const std::string name = lower_name(file->path);
    if (name == "labelmap.txt") read_label_map(file->path, *layout);
    if (name == "_classes.csv" && layout->names.empty()) read_mask_classes(file->path, *layout);
  }
  return layout;
}

// A .data file with `labels`, or a data.yaml of class folders; or for a classifier's cfg, any photos with a names file.
std::optional<DataLayout> class_words_layout(Search& search) {
  DataLayout layout = search.description != nullptr ? *search.description : DataLayout{.origin = search.path};
  const auto is_in_a_class = [&](const ListedFile* photo) {
    return std::ranges::count(layout.keywords, Path(photo->path).parent_path().filename().string()) > 0;
  };
  const Files& training = layout[SplitName::train].photos;
  if (layout.format != Format::class_words && search.request.task != TaskKind::classify &&
      (training.empty() || !is_in_a_class(training[0])))
    return std::nullopt;
  if (search.description == nullptr) layout[SplitName::train].photos = search.photos;
  for (const SplitName name : kSplitNames) {
    for (const ListedFile* photo : layout[name].photos) layout.add(name, *photo);
  }
  const std::vector<std::string> files = search.names_files(layout);
  if (layout.keywords.empty() && !files.empty()) layout.name_classes(files[0]);
  if (layout.keywords.empty()) return std::nullopt;
  return layout;
}

}  // namespace dusknet
