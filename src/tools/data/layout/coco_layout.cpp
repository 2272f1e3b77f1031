// COCO's layout: a JSON file for each split.

#include <algorithm>

#include "engine/core/text.h"
#include "tools/data/layout/layout.h"
#include "tools/data/layout/paths.h"
#include "tools/data/layout/photo_index.h"
#include "tools/data/readers/coco_file.h"

namespace dusknet {
namespace {

// The names by their ids. Roboflow adds an empty parent of the real categories, which is dropped.
std::map<std::int64_t, std::string> categories_of(const std::map<std::string, CocoFile>& files) {
  std::map<std::int64_t, std::string> names, sources;
  std::map<std::string, std::set<std::int64_t>> children;
  std::set<std::int64_t> used;
  for (const auto& [path, file] : files) {
    for (const auto& [id, name, parent] : file.categories) {
      sources.emplace(id, path);
      if (const std::string& earlier = names.emplace(id, name).first->second; earlier != name)
        fail(ErrorKind::data, {path}, "calls category {} '{}', but {} calls it '{}'; export all splits together", id,
             name, sources[id], earlier);
      children[parent].insert(id);
    }
    for (const CocoFile::Annotation& annotation : file.annotations) used.insert(annotation.category_id);
  }
  std::erase_if(names, [&](const auto& category) {
    const std::set<std::int64_t>& own = children[category.second];
    return !used.contains(category.first) && own.size() > own.count(category.first);
  });
  for (const std::int64_t id : used) {
    if (names.contains(id) && trimmed(names[id]).empty())
      fail(ErrorKind::data, {sources[id]}, "gives category {} a blank name; name it", id);
  }
  return names;
}

// By the id of each image.
std::unordered_map<std::string_view, PixelLabels> labels_in(const std::string& path, const CocoFile& file,
                                                            const std::map<std::int64_t, int>& class_of,
                                                            Findings& findings) {
  std::unordered_map<std::string_view, PixelLabels> by_image;
  for (const CocoFile::Image& image : file.images) {
    if (!by_image
             .try_emplace(image.id,
                          PixelLabels{.source = formatted("{}, for {}", path, image.file_name), .stated = image.size})
             .second)
      fail(ErrorKind::data, {path}, "has two images with the id {}; give each its own", image.id);
  }
  for (const CocoFile::Annotation& annotation : file.annotations) {
    if (!class_of.contains(annotation.category_id))
      fail(ErrorKind::data, {path}, "has a box of category {}, which is not among its categories; add it there",
           annotation.category_id);
    const auto image = by_image.find(annotation.image_id);
    if (image == by_image.end()) {
      findings.count("a box has no image", {path}, formatted(" with its id, {}", annotation.image_id));
      continue;
    }
    if (const Size mask = annotation.mask_size, stated = image->second.stated;
        mask.width > 0 && stated.width > 0 && mask != stated)
      fail(ErrorKind::data, {image->second.source},
           "has a mask of {}x{} on an image of {}x{}; a mask's size is its image's height and then its width, so "
           "export it again, or give --task boxes",
           mask.width, mask.height, stated.width, stated.height);
    const auto [left, top, width, height] = annotation.bbox;
    image->second.objects.push_back({.class_id = class_of.at(annotation.category_id),
                                     .left = left,
                                     .top = top,
                                     .right = left + width,
                                     .bottom = top + height,
                                     .degrees = annotation.degrees,
                                     .use = annotation.crowd ? BoxCollector::Use::crowd : BoxCollector::Use::truth,
                                     .outline = annotation.outline});
  }
  const auto is_fraction = [](const CocoFile::Annotation& annotation) {
    return std::ranges::max(annotation.bbox) <= 1;
  };
  if (!file.annotations.empty() && std::ranges::all_of(file.annotations, is_fraction))
    fail(ErrorKind::data, {path}, "has every box within one pixel; a bbox must be in pixels, not fractions");
  return by_image;
}

// A file's split is that of its folder, or a word of its name. CVAT calls a lone split "default".
std::map<SplitName, PhotoIndex::Asker> coco_files(const Search& search) {
  std::map<SplitName, PhotoIndex::Asker> files;
  for (const ListedFile* file : search.files_above_photos({".json"})) {
    const std::string name = lower_name(file->path);
    const bool is_of_another_task =
        name.starts_with("person_keypoints_") || name.starts_with("stuff_") || name.starts_with("panoptic_");
    if (file != search.only_file && (is_of_another_task || !is_coco_file(file->path))) continue;
    const std::optional<SplitName> split = file->folder->split ? file->folder->split : NameParts(name).split;
    const auto [first, is_new] = files.try_emplace(file == search.only_file && !search.request.is_one_of_several
                                                       ? SplitName::train
                                                       : split.value_or(SplitName::train),
                                                   PhotoIndex::Asker{file, split});
    if (!is_new)
      fail(ErrorKind::data, {search.path},
           "has both {} and {}, and either could be meant; in place of the folder, name the file of each split that "
           "you want",
           first->second.file->path, file->path);
  }
  return files;
}

}  // namespace

// Every split is parsed, so that the classes are numbered alike whichever is wanted.
std::optional<DataLayout> coco_layout(Search& search) {
  const std::map<SplitName, PhotoIndex::Asker> sources = coco_files(search);
  if (sources.empty()) return std::nullopt;
  std::map<std::string, CocoFile> files;
  for (const auto& [name, source] : sources)
    files[source.file->path] = read_coco_file(source.file->path, search.request.keeps_polygons());

  DataLayout layout{.origin = sources.begin()->second.file->path};
  std::map<std::int64_t, int> class_of;
  for (const auto& [id, name] : categories_of(files)) {
    class_of[id] = static_cast<int>(layout.names.size());
    layout.names.push_back(name);
    layout.category_ids.push_back(id);
  }
  layout.keywords = layout.names;
  layout.names_source = layout.origin;

  const PhotoIndex index(search.photos);
  for (const auto& [name, source] : sources) {
    const std::string& path = layout[name].source = source.file->path;
    auto labels = labels_in(path, files[path], class_of, layout.findings);
    PathResolver resolver(folder_of(path), layout.findings);
    for (const CocoFile::Image& image : files[path].images) {
      try {
        // The file may name a photo outside of the dataset's folder.
        const std::string outside =
            index.find(image.file_name, source).photos.empty() ? resolver.find(image.file_name, {path}) : "";
        Example& example = layout.add(
            name,
            outside.empty() ? index.the_photo(image.file_name, source, {path}) : *search.listing.add_file(outside),
            source.file);
        example.coco_id = image.id;
        example.row = static_cast<int>(layout.pixel_labels.size());
        layout.pixel_labels.push_back(std::move(labels[image.id]));
      } catch (const Error& error) {
        layout[name].errors.push_back(error);
      }
    }
  }
  return layout;
}

}  // namespace dusknet
