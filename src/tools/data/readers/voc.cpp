#include "tools/data/readers/voc.h"

#include <algorithm>
#include <pugixml.hpp>

#include "engine/core/file.h"
#include "engine/core/platform/path.h"
#include "engine/core/text.h"
#include "tools/data/layout/folders.h"
#include "tools/data/names.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

bool names_annotations(const std::string& name) {
  return name.starts_with("ann") || name.starts_with("label") || name.find("xml") != std::string::npos ||
         name.find("annotation") != std::string::npos;
}

// For root/images/train: itself, its own Annotations/, root/Annotations/train and root/Annotations; nearest first.
std::vector<Path> annotation_folders(const Path& images, const Path& root) {
  // The search ends at the root. Photos that lie elsewhere get only a short one.
  const bool elsewhere = made_absolute(Path(".") / images)
                             .lexically_normal()
                             .lexically_relative(made_absolute(Path(".") / root).lexically_normal())
                             .string()
                             .starts_with("..");
  const int most_levels = elsewhere ? 3 : 16;
  std::vector<Path> folders{images.empty() ? "." : images};
  Path above = made_absolute(folders[0]).lexically_normal(), below, last;
  if (!above.has_filename()) above = above.parent_path();
  std::optional<SplitName> own = split_named_anywhere(lower_name(above));
  if (!own) own = split_named(lower_name(above.parent_path()));
  for (int level = 0; level < most_levels; ++level) {
    for (const Path& entry : folder_entries(above)) {
      const std::string name = lower_name(entry);
      if (!names_annotations(name) || entry.filename() == last || !is_folder(entry)) continue;
      if (split_named_anywhere(name) && own && split_named_anywhere(name) != own)
        continue;  // train_labels is not for val
      // The photos are in above/last/below, and their labels in as much of that path as is repeated under `entry`.
      const std::array mirrors{entry / last / below, entry / below, entry / last, entry};
      folders.push_back(*std::ranges::find_if(mirrors, is_folder));
    }
    if (same_file(above, root.empty() ? "." : root)) break;
    if (!last.empty()) below = last / below;
    last = above.filename();
    above = above.parent_path();
  }
  return folders;
}

struct NestingLimit final : pugi::xml_tree_walker {
  bool for_each(pugi::xml_node& /*node*/) override { return depth() <= kMaxNesting; }
};

// Among a node's own children, so that a <part>'s name and box are never taken for its object's.
pugi::xml_node child(const pugi::xml_node& node, std::string_view tag) {
  return node.find_child([&](const pugi::xml_node& candidate) { return lowered(candidate.name()) == tag; });
}

std::string text_in(const pugi::xml_node& node, std::string_view tag) {
  return std::string(trimmed(child(node, tag).text().get()));
}

// CVAT keeps it among an object's attributes.
double rotation_of(const pugi::xml_node& object) {
  for (const pugi::xml_node attribute : child(object, "attributes").children()) {
    if (text_in(attribute, "name") == "rotation") return parse_number(text_in(attribute, "value")).value_or(0);
  }
  return 0;
}

}  // namespace

std::string VocFinder::find(const std::string& image) {
  const Path folder = Path(image).parent_path();
  const auto [entry, fresh] = by_image_folder_.try_emplace(folder);
  Files& files = entry->second;
  for (const Path& candidate : fresh ? annotation_folders(folder, root_) : std::vector<Path>()) {
    for (const Path& file : folder_entries(candidate)) {
      if (lower_extension(file) == ".xml") files.emplace(file.stem().string(), file.string());
    }
  }
  for (const Path& stem : {Path(image).stem(), Path(image).filename()}) {
    if (files.contains(stem)) return files[stem];
  }
  return "";
}

void VocFinder::count_orphans(Findings& findings) const {
  std::set<std::string> stems, counted;
  for (const auto& [folder, files] : by_image_folder_) {
    for (const Path& entry : folder_entries(folder)) {
      if (has_image_extension(entry)) stems.insert({entry.stem(), entry.filename()});
    }
  }
  for (const auto& [folder, files] : by_image_folder_) {
    for (const auto& [stem, file] : files) {
      if (!stems.contains(stem) && counted.insert(file).second) count_orphan(file, stems, findings);
    }
  }
}

std::vector<PixelObject> read_voc_objects(const std::string& path, Size* stated) {
  constexpr size_t kMaxXmlBytes = 16 << 20;
  const std::string text = read_file(path, kMaxXmlBytes);
  // Objects come in order, so lines are counted on from the last one asked about.
  auto line_at = [&, counted = ptrdiff_t{0}, line = 1](ptrdiff_t offset) mutable {
    for (; counted < std::min(offset, std::ssize(text)); ++counted) line += text[counted] == '\n' ? 1 : 0;
    return line;
  };
  pugi::xml_document document;
  if (const pugi::xml_parse_result parsed = document.load_buffer(text.data(), text.size()); !parsed)
    fail(ErrorKind::data, {path, line_at(parsed.offset)},
         "is not valid XML ({}); save it again from the labelling tool", parsed.description());
  if (NestingLimit limit; !document.traverse(limit))
    fail(ErrorKind::data, {path}, "is past the limit of {} levels of nesting", kMaxNesting);
  const pugi::xml_node annotation = child(document, "annotation");
  if (!annotation)
    fail(ErrorKind::data, {path}, "has no <annotation>, so it is not Pascal VOC; export the labels in that format");

  const auto side = [&](const char* tag) {
    return static_cast<int>(clamped(parse_number(text_in(child(annotation, "size"), tag)).value_or(0), 0.0, 1e9));
  };
  if (stated != nullptr) *stated = {side("width"), side("height")};
  std::vector<PixelObject> objects;

  for (const pugi::xml_node object : annotation.children()) {
    if (lowered(object.name()) != "object") continue;
    const Place place{path, line_at(object.offset_debug())};
    const auto edge = [&](const char* tag) {
      std::string written = text_in(child(object, "bndbox"), tag);
      std::ranges::replace(written, ',', '.');
      const std::optional<double> number = parse_number(written);
      if (!number)
        fail(ErrorKind::data, place, "this object needs a <bndbox> with a number in <{}>, not '{}'", tag, written);
      return *number;
    };
    const std::string name = text_in(object, "name"), difficult = lowered(text_in(object, "difficult"));
    if (name.empty() || name.find_first_of("\r\n") != std::string::npos)
      fail(ErrorKind::data, place, "this object needs a <name> of one line");
    // Some tools keep the corners in the order that they were dragged.
    const auto [left, right] = std::minmax({edge("xmin"), edge("xmax")});
    const auto [top, bottom] = std::minmax({edge("ymin"), edge("ymax")});
    const bool is_difficult = difficult == "true" || parse_number(difficult).value_or(0) != 0;
    objects.push_back({.name = name,
                       .left = left,
                       .top = top,
                       .right = right,
                       .bottom = bottom,
                       .degrees = rotation_of(object),
                       .use = is_difficult ? BoxCollector::Use::difficult : BoxCollector::Use::truth,
                       .line = place.line});
  }
  return objects;
}

void read_voc(const Reading& reading) {
  VocFinder finder(reading.layout.root);
  read_named_boxes(
      reading, [&](const std::string& image) { return finder.find(image); }, read_voc_objects);
  finder.count_orphans(reading.data);
}

}  // namespace dusknet
