#include "tools/data/layout/layout.h"

#include <algorithm>

#include "engine/core/file.h"
#include "engine/core/text.h"
#include "tools/data/class_names.h"
#include "tools/data/layout/darknet_data.h"
#include "tools/data/layout/data_yaml.h"
#include "tools/data/layout/paths.h"
#include "tools/data/names.h"
#include "tools/vision/bitmap.h"

namespace dusknet {
namespace {

struct LayoutRow {
  std::string_view word;  // for --format
  Format format;
  // Only the rows of the first rank that matches are taken, since masks and tables often lie beside boxes.
  int rank;
  bool follows_description;  // it can take its photos from a .data file or a data.yaml
  MatchLayout* match;
  ReadFormat* read;
};

constexpr LayoutRow kLayouts[] = {{"", Format::idx, 0, false, idx_layout, read_idx_files},
                                  {"yolo", Format::yolo, 1, true, yolo_layout, read_yolo_text},
                                  {"voc", Format::voc, 1, true, voc_layout, read_pixel_boxes},
                                  {"labelme", Format::labelme, 1, true, labelme_layout, read_pixel_boxes},
                                  {"coco", Format::coco, 1, false, coco_layout, read_pixel_boxes},
                                  {"", Format::masks, 2, true, mask_layout, read_masks},
                                  {"csv", Format::class_table, 3, false, class_table_layout, nullptr},
                                  {"csv", Format::numbers, 3, false, number_table_layout, read_numbers},
                                  {"txt", Format::numbers, 3, true, number_files_layout, read_numbers},
                                  {"folders", Format::class_folders, 3, false, class_folders_layout, nullptr},
                                  {"", Format::class_words, 4, true, class_words_layout, read_class_words}};

void add_place(const ListedFolder& folder, std::set<std::string>& places) {
  std::string place = folder.place;
  while (places.insert(place).second && place.size() > 1) place.resize(place.rfind('/', place.size() - 2) + 1);
}

// Lists the photos that a .data file or a data.yaml names.
DataLayout description_in(const std::string& path, Listing& listing) {
  DataLayout layout = has_yaml_extension(path) ? yaml_layout(path) : darknet_layout(path);
  for (SplitFiles& split : layout.splits) {
    for (const std::string& source : split.named) {
      split.source = split.named.size() == 1 ? source : path;
      if (is_folder(source)) {
        for (const ListedFile* picture : listing.walk_with_labels(source)) {
          if (picture->kind == ListedFile::Kind::picture && !listing.is_mask(*picture)) split.photos.push_back(picture);
        }
        continue;
      }
      for (const std::string& photo :
           has_image_extension(source) ? std::vector{source} : read_list(source, layout.findings))
        split.photos.push_back(listing.add_file(photo));
      std::ranges::move(std::exchange(layout.findings.errors, {}), std::back_inserter(split.errors));
    }
  }
  return layout;
}

// Fills in the search, and returns what the dataset's own files say of its splits.
std::vector<DataLayout> list_files(Search& search) {
  constexpr std::string_view kArchives[] = {".zip", ".tar", ".gz", ".tgz", ".7z", ".rar"};
  const std::string& path = search.path;
  std::vector<DataLayout> descriptions;
  if (is_folder(path)) {
    // The labels of valid/images/ lie beside it.
    const Path folder = made_absolute(Path(path) / "").lexically_normal().parent_path();
    const NameParts name(folder.filename());
    search.listing.walk(path);
    if (name.split || name.role == NameParts::Role::photos) search.listing.walk_with_labels(path);
  } else if (std::ranges::count(kArchives, lower_extension(path)) > 0) {
    fail(ErrorKind::data, {path}, "is an archive; unpack it, and name the folder");
  } else if (lower_extension(path) == ".json" || has_table_extension(path)) {
    const InputFile readable(path);  // says why it cannot be opened
    const Path folder = Path(path).parent_path();
    const bool apart = NameParts(made_absolute(path).parent_path().filename()).role == NameParts::Role::labels;
    search.listing.walk(apart ? (folder / "..").lexically_normal() : folder);
    search.only_file = search.listing.add_file(path);
  } else {
    descriptions.push_back(description_in(path, search.listing));
  }
  const auto find_photos = [&] {
    search.photos = search.listing.photos();
    for (const ListedFile* photo : search.photos) add_place(*photo->folder, search.photo_places);
  };
  find_photos();
  if (!is_folder(path)) return descriptions;

  // One that lies deeper may describe only a part, unless it is in a wrapper: a folder that has nearly all the photos.
  for (const ListedFile* file : search.files_above_photos({".yaml", ".yml", ".data"})) {
    if (!(file->ending == ".data" ? is_data_file(file->path) : is_data_yaml(file->path))) continue;
    const auto is_below = [&](const ListedFile* photo) {
      return photo->folder->place.starts_with(file->folder->place);
    };
    if (10 * std::ranges::count_if(search.photos, is_below) < 9 * std::ssize(search.photos) &&
        !file->folder->names.empty())
      continue;
    DataLayout description = description_in(file->path, search.listing);
    if (std::ranges::any_of(description.splits, &SplitFiles::exists)) descriptions.push_back(std::move(description));
  }
  if (!descriptions.empty()) find_photos();
  return descriptions;
}

// With `task`, only the rows for that task are tried.
std::vector<DataLayout> matching_rows(Search& search, const std::vector<DataLayout>& descriptions,
                                      std::optional<TaskKind> task) {
  const std::string& word = search.request.choices.format;
  std::vector<DataLayout> found;
  const auto matches = [&](const LayoutRow& row) {
    if ((task && task_of(row.format) != task) || (!word.empty() && row.word != word)) return false;
    std::optional<DataLayout> layout = row.match(search);
    if (!layout) return false;
    layout->format = row.format;
    layout->word = row.word;
    layout->read = row.read;
    found.push_back(std::move(*layout));
    return true;
  };
  // Darknet and Ultralytics read only a description's text labels, so the first row that matches is the one.
  for (const DataLayout& description : descriptions) {
    search.description = &description;
    for (const LayoutRow& row : kLayouts) {
      if (row.follows_description && matches(row)) break;
    }
  }
  search.description = nullptr;
  if (!found.empty() || (!descriptions.empty() && !is_folder(search.path))) return found;

  int rank = 0;
  for (const LayoutRow& row : kLayouts) {
    if (!found.empty() && (row.rank > rank || found.back().is_stated)) break;
    if (search.only_file != nullptr && row.word != (search.only_file->ending == ".json" ? "coco" : "csv")) continue;
    // Tables and the names of folders count only where there are no boxes that they would be hiding.
    if (row.format == Format::class_table && !task && word.empty() && !search.photos.empty())
      refuse_stray_labels(search);
    // A CSV of these photos that cannot be read may well hold their true classes.
    if (row.format == Format::class_folders && found.empty() && word.empty() && !search.lack.empty() &&
        task.value_or(TaskKind::classify) == TaskKind::classify)
      fail(ErrorKind::data, {}, "{}. If the folders' names are the classes, give --format folders", search.lack);
    if (matches(row)) rank = row.rank;
  }
  return found;
}

// Labels that were made for the task come first, and then boxes or polygons. Beside those, text files of numbers and
// the names of folders would match by accident, so they count only if --format names them.
std::vector<DataLayout> rows_that_teach(Search& search, const std::vector<DataLayout>& descriptions, TaskKind task) {
  std::vector<DataLayout> objects = matching_rows(search, descriptions, TaskKind::detect);
  if (task == TaskKind::detect) return objects;
  std::vector<DataLayout> own = matching_rows(search, descriptions, task);
  if (!objects.empty() && search.request.choices.format.empty())
    std::erase_if(own, [](const DataLayout& layout) { return layout.format != Format::masks && layout.word != "csv"; });
  return own.empty() ? objects : own;
}

// Photos with no labels at all, which a user has given to a detector as more data, or to be scored.
std::optional<DataLayout> negatives_layout(const Search& search) {
  const DataRequest& request = search.request;
  if (!request.may_be_negatives || request.task.value_or(TaskKind::detect) != TaskKind::detect ||
      !is_folder(search.path) || search.photos.empty() || request.choices.unlabelled_are_background == false)
    return std::nullopt;
  if (request.choices.task && !search.lack.empty()) return std::nullopt;  // it has a table that could not be read
  refuse_stray_labels(search);
  const bool is_one_folder = search.photos.front()->folder == search.photos.back()->folder;
  const bool is_named = NameParts(made_absolute(Path(search.path) / "").parent_path().filename()).negatives;
  if (!is_one_folder && !is_named && request.choices.unlabelled_are_background != true) return std::nullopt;
  DataLayout layout{.origin = search.path};
  for (const ListedFile* photo : search.photos) layout.add(SplitName::train, *photo).is_negative = true;
  return layout;
}

[[noreturn]] void fail_for_no_layout(const Search& search, const std::vector<DataLayout>& descriptions) {
  for (const DataLayout& description : descriptions) {
    for (const SplitFiles& split : description.splits) {
      if (split.missing) throw Error(*split.missing);
      if (!split.errors.empty()) throw Error(split.errors[0]);
    }
  }
  if (!search.lack.empty()) fail(ErrorKind::data, {}, "{}", search.lack);
  if (search.photos.empty()) fail(ErrorKind::data, {search.path}, "holds no images");
  if (!search.request.choices.format.empty())
    fail(ErrorKind::data, {search.path}, "has no labels in the format {}; leave out --format",
         search.request.choices.format);
  refuse_stray_labels(search);
  if (const auto [photo, mask] = std::ranges::minmax(search.photos, {}, &ListedFile::label_depth);
      mask->label_depth > photo->label_depth)
    fail(ErrorKind::data, {mask->path},
         "may be a mask, but no photo has its name; a photo such as {} needs a mask named {}.png", photo->path,
         photo->stem);
  fail(ErrorKind::data, {search.path},
       "has {} photos, such as {}, but no labels for them, and names no classes. Boxes are .txt, .xml or .json files "
       "beside the photos or in labels/, or a COCO file. Classes are a folder for each, or a CSV; numbers are a CSV; "
       "masks are masks/NAME.png. {}",
       search.photos.size(), search.photos[0]->path, descriptions.empty() ? yaml_to_fill_in(search.path) : "");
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
      {"boxes", "a detection head",
       "end it with [yolo], leave the cfg out, or give --task to learn counts or masks from them"},
      {"numbers for each photo", "1x1xNUMBERS", "end it with [connected] and then [cost], with no [softmax]"},
      {"masks", "WIDTHxHEIGHTxCLASSES", "end it with a [convolutional] of a filter for each class and then [cost]"}};
  const Need& need = kNeeds[static_cast<size_t>(found)];
  fail_as_misfit({layout.origin}, need.what, need.shape, request, need.remedy);
}

// Takes the photos in folders of negatives, and counts every other photo and label file that the layout did not use.
void account_for_the_rest(DataLayout& layout, const Search& search) {
  const auto is_picture = [](const ListedFile* file) { return file->kind == ListedFile::Kind::picture; };
  layout.findings.merge(search.listing.findings);
  if (search.only_file != nullptr) return;  // the user has said which photos are meant
  for (const ListedFile& file : search.listing.files) {
    if (layout.accounted.contains(&file)) continue;
    const Files partners = search.listing.partners(file);
    if (file.kind == ListedFile::Kind::drawing) {
      layout.leave_out(file, "a picture that dusknet drew on is left out");
    } else if (file.kind == ListedFile::Kind::other) {
      if (!holds_labels(file)) continue;
      if (std::ranges::any_of(partners, is_picture) || file.ending == ".json" || has_table_extension(file.path)) {
        layout.leave_out(file, "a label file is not read, since its photos are left out or other labels are used");
      } else {
        layout.findings.count("a label file has no image", {file.path}, prefix_hint(file, search.listing));
      }
    } else if (search.listing.is_mask(file)) {
      layout.leave_out(file, "a mask is not read, since its photo is left out or other labels are used");
    } else if (file.folder->negatives && task_of(layout.format) == TaskKind::detect && is_folder(search.path) &&
               std::ranges::all_of(partners, is_picture)) {
      layout.add(file.folder->split.value_or(SplitName::train), file).is_negative = true;
    } else if (is_folder(layout.origin)) {
      layout.leave_out(file, "a picture is left out, since it is in no split or list");
    } else {
      layout.findings.count("a picture is left out", {file.path},
                            formatted(", since {} does not name it", layout.origin));
    }
  }
}

}  // namespace

Example& DataLayout::add(SplitName name, const ListedFile& photo, const ListedFile* labels) {
  accounted.insert({&photo, labels});
  SplitFiles& split = (*this)[name];
  if (split.source.empty()) split.source = photo.folder->split == name ? photo.folder->split_folder->path : origin;
  return split.examples.emplace_back(Example{.path = photo.path, .label_file = labels != nullptr ? labels->path : ""});
}

void DataLayout::leave_out(const ListedFile& file, const char* why) {
  if (accounted.insert(&file).second) findings.count(why, {file.path});
}

void DataLayout::name_classes(const std::string& file) {
  names_source = file;
  names = keywords = read_names(file);
}

Files Search::files_above_photos(std::initializer_list<std::string_view> endings) const {
  Files found;
  for (const ListedFile& file : listing.files) {
    if (std::ranges::count(endings, file.ending) > 0 &&
        (file.folder->names.empty() || photo_places.contains(file.folder->place)))
      found.push_back(&file);
  }
  return only_file != nullptr ? Files{only_file} : found;
}

std::vector<std::string> Search::names_files(const DataLayout& layout) const {
  std::set<std::string> places;
  for (const ListedFile* photo : photos) {
    if (layout.accounted.contains(photo)) add_place(*photo->folder, places);
  }
  std::vector<Path> candidates;
  for (const ListedFile& file : listing.files) {
    const bool is_text = file.kind == ListedFile::Kind::other;
    if (is_text && (places.empty() || places.contains(file.folder->place))) candidates.emplace_back(file.path);
  }
  std::vector<std::string> files = names_files_among(candidates);
  // Where the user names one split, as valid/ or valid/images/, its classes are named in the dataset around it.
  Path folder = made_absolute(Path(path) / "").lexically_normal().parent_path();
  while (files.empty() && is_folder(path) && folder.has_relative_path()) {
    const NameParts name(folder.filename());
    if (!name.split && name.role != NameParts::Role::photos) break;
    folder = folder.parent_path();
    files = names_files_among(folder_entries(folder));
  }
  return files;
}

void require_one_folder_for_each_split(const std::vector<const ListedFolder*>& folders, const std::string& dataset) {
  std::map<SplitName, const ListedFolder*> chosen;
  for (const ListedFolder* folder : folders) {
    const ListedFolder* first = chosen.try_emplace(folder->split.value_or(SplitName::train), folder).first->second;
    if (first->place == folder->place) continue;
    const auto [a, b] = std::minmax(first->path, folder->path);
    fail(ErrorKind::data, {dataset},
         "has both {} and {}, and either could be meant; move one away, or name them apart, as in 'dusknet train A B'. "
         "{}",
         a, b, yaml_to_fill_in(dataset));
  }
}

void number_classes(const std::vector<std::string>& found, const std::vector<std::string>& names_files,
                    DataLayout& layout) {
  layout.names = layout.keywords = found;
  layout.names_source = layout.origin;
  std::ranges::sort(layout.keywords);
  layout.names = layout.keywords;
  if (const std::string file = first_naming_all(names_files, found, layout.findings); !file.empty())
    layout.name_classes(file);
  // LabelMe's own lists begin with these.
  for (const char* no_class : {"__ignore__", "_background_"}) {
    if (std::ranges::count(found, no_class) == 0 && std::erase(layout.names, no_class) > 0)
      layout.keywords = layout.names;
  }
  const std::vector<int> numbers = match_classes(found, layout.keywords);
  for (PixelLabels& labels : layout.pixel_labels) {
    for (PixelObject& object : labels.objects) object.class_id = numbers[object.class_id];
  }
  for (SplitFiles& split : layout.splits) {
    for (Example& example : split.examples)
      example.class_id = layout.pixel_labels.empty() ? numbers[example.class_id] : 0;
  }
}

std::vector<DataLayout> find_layouts(const std::string& path, const DataRequest& request) {
  Search search{.path = path, .request = request};
  const std::vector<DataLayout> descriptions = list_files(search);
  const std::optional<TaskKind> asked = request.choices.task;
  if (asked && request.task && asked != request.task && !request.task_is_open)
    fail(ErrorKind::argument, {request.cfg}, "learns {}, not {}; leave out --task",
         kTaughtWords[static_cast<size_t>(*request.task)], kTaughtWords[static_cast<size_t>(*asked)]);
  if (request.choices.outlines == true && request.outlines == false)
    fail(ErrorKind::argument, {request.cfg},
         "has no [outlines]; 'dusknet new' with --task outlines writes a cfg that has");
  std::vector<DataLayout> layouts =
      asked ? rows_that_teach(search, descriptions, *asked) : matching_rows(search, descriptions, request.task);
  if (std::optional<DataLayout> negatives =
          layouts.empty() && descriptions.empty() ? negatives_layout(search) : std::nullopt)
    layouts = {std::move(*negatives)};
  // Data for another task gets a message about the cfg.
  if (layouts.empty() && (request.task || asked)) layouts = matching_rows(search, descriptions, std::nullopt);
  if (layouts.empty()) fail_for_no_layout(search, descriptions);
  const TaskKind found = task_of(layouts[0].format);
  if (asked && found != asked && found != TaskKind::detect)
    fail(ErrorKind::data, {path}, "has {}, which cannot teach {}; leave out --task", title_of(layouts[0].format),
         request.choices.outlines == true ? "outlines" : kTaughtWords[static_cast<size_t>(*asked)]);
  if (!asked) require_fit(layouts[0], request);
  for (DataLayout& layout : layouts) account_for_the_rest(layout, search);
  return layouts;
}

}  // namespace dusknet
