// Pascal VOC: an XML file for each image.

#include <algorithm>
#include <pugixml.hpp>

#include "engine/core/file.h"
#include "engine/core/platform/path.h"
#include "engine/core/text.h"
#include "tools/data/readers/readers.h"

namespace dusknet {
namespace {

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

PixelLabels read_voc_file(const std::string& path) {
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
  return {.source = path, .stated = {side("width"), side("height")}, .objects = std::move(objects)};
}

}  // namespace dusknet
