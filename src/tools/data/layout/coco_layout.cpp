// COCO JSON: a file for each split.

#include <algorithm>
#include <unordered_map>

#include "engine/core/file.h"
#include "engine/core/platform/path.h"
#include "tools/data/layout/folders.h"
#include "tools/data/layout/paths.h"
#include "tools/data/readers/coco_file.h"
#include "tools/data/readers/readers.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

// Roboflow adds a parent of the real categories, at times with its child's name.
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
  return names;
}

// The folders that may hold a file's images, most particular first; the last is the dataset's root.
std::vector<Path> image_folders(const Path& json) {
  const Path own = json.parent_path();
  const Path root =
      lower_name(made_absolute(json).parent_path()).starts_with("annotation") ? (own / "..").lexically_normal() : own;
  const std::string stem = json.stem(), split = stem.substr(stem.starts_with("instances_") ? stem.find('_') + 1 : 0);
  std::optional<SplitName> kind;
  for (const std::string_view word : dusknet::split(stem, "_-.")) kind = kind ? kind : split_named(lowered(word));
  std::vector<Path> folders{root / "images" / split, root / split / "images", root / split};
  for (const Path& parent : {root / "images", root / "."}) {
    for (const Path& entry : folder_entries(parent)) {
      if (kind && split_named(lower_name(entry)) == kind) folders.insert(folders.end(), {entry / "images", entry});
    }
  }
  folders.insert(folders.end(), {own, root / "images", root / "data", root / "JPEGImages"});
  std::erase_if(folders, [](const Path& folder) { return !is_folder(folder / "."); });
  folders.push_back(root);
  return folders;
}

std::string find_image(const std::string& written, const std::vector<Path>& folders, const std::string& json,
                       PathResolver& resolver) {
  for (const Path& folder : folders) {
    if (is_file(folder / written)) return folder / written;
  }
  if (std::string moved = resolver.find(written, {json}); is_file(moved)) return moved;
  for (const Path& folder : folders) {
    if (const Path flat = folder / split(written, "/\\").back(); is_file(flat)) return flat;
  }
  throw resolver.missing(written, {json});
}

PixelObject object_of(const CocoFile::Annotation& annotation) {
  const auto [left, top, width, height] = annotation.bbox;
  return {.left = left,
          .top = top,
          .right = left + width,
          .bottom = top + height,
          .degrees = annotation.degrees,
          .use = annotation.crowd ? BoxCollector::Use::crowd : BoxCollector::Use::truth};
}

void add_examples(const std::string& path, const CocoFile& file, const std::map<std::int64_t, int>& class_of,
                  Split& split, Findings& findings) {
  std::unordered_map<std::string_view, std::vector<const CocoFile::Annotation*>> by_image;
  for (const CocoFile::Image& image : file.images) {
    if (!by_image.try_emplace(image.id).second)
      fail(ErrorKind::data, {path}, "has two images with the id {}; give each its own", image.id);
  }
  for (const CocoFile::Annotation& annotation : file.annotations) {
    if (!class_of.contains(annotation.category_id))
      fail(ErrorKind::data, {path}, "has a box of category {}, which is not among its categories; add it there",
           annotation.category_id);
    const auto image = by_image.find(annotation.image_id);
    if (image != by_image.end()) {
      image->second.push_back(&annotation);
    } else {
      findings.count("a box has no image", {path}, formatted(" with its id, {}", annotation.image_id));
    }
  }
  const auto is_fraction = [](const CocoFile::Annotation& annotation) {
    return std::ranges::max(annotation.bbox) <= 1;
  };
  if (!file.annotations.empty() && std::ranges::all_of(file.annotations, is_fraction))
    fail(ErrorKind::data, {path}, "has every box within one pixel; a bbox must be in pixels, not fractions");
  const std::vector<Path> folders = image_folders(path);
  PathResolver resolver(folders.back(), findings);
  // One tool wrote the whole file, so one box that fits only a stored picture speaks for all the swapped ones.
  std::vector<std::tuple<const CocoFile::Image*, std::string, ImageHeader>> found;
  bool on_stored = false;
  for (const CocoFile::Image& image : file.images) {
    try {
      std::string photo = find_image(image.file_name, folders, path, resolver);
      const bool is_square = image.size.width > 0 && image.size.width == image.size.height;
      const ImageHeader header =
          by_image[image.id].empty() || is_square ? ImageHeader{.size = image.size} : read_image_header(photo);
      for (const CocoFile::Annotation* annotation : by_image[image.id])
        on_stored |= header.orientation >= 5 && is_swapped(image.size, header.size) &&
                     object_of(*annotation).leaves(header.size);
      found.emplace_back(&image, std::move(photo), header);
    } catch (const Error& error) {
      findings.errors.push_back(error);
    }
  }
  for (auto& [image, photo, header] : found) {
    const bool swapped = header.orientation >= 5 && is_swapped(image->size, header.size);
    const bool stated = image->size.width > 0 && image->size.height > 0 && !swapped;
    Example example{
        .path = std::move(photo), .size = stated ? image->size : header.size, .coco_id = image->id, .label_file = path};
    BoxCollector boxes(example, findings);
    const Place place{formatted("{}, for {}", path, image->file_name)};
    for (const CocoFile::Annotation* annotation : by_image[image->id]) {
      const PixelObject object = object_of(*annotation);
      const Box box = swapped && on_stored ? turned_upright(object.box_in(image->size), header.orientation)
                                           : object.box_in(example.size);
      boxes.add({.class_id = class_of.at(annotation->category_id), .box = box}, place, object.use);
    }
    split.examples.push_back(std::move(example));
  }
}

}  // namespace

// Every split is read, so that the classes are numbered alike whichever is wanted.
void read_coco(const Reading& reading) {
  DataLayout& layout = reading.layout;
  std::map<std::string, CocoFile> files;
  for (const SplitFiles& split : layout.splits) {
    for (const std::string& path : split.sources) {
      if (!files.contains(path)) files[path] = read_coco_file(path);
    }
  }
  std::vector<std::string> names;
  std::map<std::int64_t, int> class_of;
  for (const auto& [id, name] : categories_of(files)) {
    class_of[id] = static_cast<int>(names.size());
    names.push_back(name);
  }
  for (const SplitName name : reading.wanted) {
    for (const std::string& path : layout[name].sources)
      add_examples(path, files[path], class_of, reading.data[name], reading.data);
  }
  layout.names = layout.keywords = names;
  layout.names_source = layout.origin;
  for (const auto& [id, number] : class_of) reading.data.category_ids.push_back(id);
}

}  // namespace dusknet
