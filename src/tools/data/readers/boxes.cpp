#include "tools/data/readers/readers.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "engine/core/platform/path.h"
#include "tools/data/names.h"

namespace dusknet {

int Reading::class_limit() const {
  for (const int classes : {request.classes, layout.classes, static_cast<int>(layout.keywords.size())}) {
    if (classes > 0) return classes;
  }
  return kMaxClasses;
}

void BoxCollector::add(const Label& label, const Place& place, Use use) {
  constexpr float kRounding = 1e-3F;  // an edge this far outside the image comes from printing few digits
  const Box &box = label.box, inside = clipped(box);
  if (!(inside.width > 0 && inside.height > 0))
    return findings_.count("a box with no area in the image is dropped", place);
  if (!seen_.emplace(label.class_id, box.x, box.y, box.width, box.height, use).second)
    return findings_.count("a repeated box is taken once", place);
  const bool overhangs = std::max(box.width - inside.width, box.height - inside.height) > kRounding;
  if (overhangs) findings_.count("a box over the image's edge is clipped", place);
  const Label kept{label.class_id, overhangs ? inside : box};
  if (use == Use::truth) return example_.truths.push_back(kept);
  example_.ignored.push_back({kept, use == Use::crowd});
}

Box PixelObject::box_in(Size image) const {
  const auto share = [](double pixels, int side) { return static_cast<float>(clamped(pixels / side, -1e6, 1e6)); };
  const double angle = degrees * std::numbers::pi / 180, cosine = std::abs(std::cos(angle)),
               sine = std::abs(std::sin(angle));
  const double width = right - left, height = bottom - top;
  return {.x = share((left + right) / 2, image.width),
          .y = share((top + bottom) / 2, image.height),
          .width = share(width * cosine + height * sine, image.width),
          .height = share(width * sine + height * cosine, image.height)};
}

bool PixelObject::leaves(Size image) const { return right > 1.05 * image.width || bottom > 1.05 * image.height; }

Box turned_upright(Box box, int orientation) {
  if (orientation == 7 || orientation == 8) box.x = 1 - box.x;
  if (orientation == 6 || orientation == 7) box.y = 1 - box.y;
  return {.x = box.y, .y = box.x, .width = box.height, .height = box.width};
}

// Every split is read, so that the classes are numbered alike whichever is wanted.
void read_named_boxes(const Reading& reading, const std::function<std::string(const std::string&)>& find,
                      std::vector<PixelObject> (*read)(const std::string&, Size*)) {
  DataLayout& layout = reading.layout;
  Dataset unwanted;
  std::map<std::string, int> seen;  // each name, and its number in the order of meeting
  const auto add_objects = [&](Example& example, Dataset& data) {
    Size stated;
    const std::vector<PixelObject> objects = read(example.label_file, &stated);
    for (const PixelObject& object : objects) seen.try_emplace(object.name, static_cast<int>(seen.size()));
    if (objects.empty() || &data == &unwanted) return;
    const ImageHeader image = read_image_header(example.path);
    const bool swapped = image.orientation >= 5 && is_swapped(stated, image.size);
    const bool stored =
        swapped && std::ranges::any_of(objects, [&](const PixelObject& object) { return object.leaves(image.size); });
    example.size = image.size;
    BoxCollector boxes(example, data);
    for (const PixelObject& object : objects) {
      const Box box = stored ? turned_upright(object.box_in(stated), image.orientation) : object.box_in(image.size);
      boxes.add({.class_id = seen[object.name], .box = box}, {example.label_file, object.line}, object.use);
    }
    if (!stored && stated.width > 0 && stated.height > 0 && stated != image.size)
      data.count(
          "boxes may be misplaced, since their image was resized or turned after labelling", {example.label_file},
          formatted(": it is {}x{}, not {}x{}", image.size.width, image.size.height, stated.width, stated.height));
  };
  for (const SplitName name : kSplitNames) {
    Dataset& data = std::ranges::count(reading.wanted, name) > 0 ? reading.data : unwanted;
    for (const std::string& image : list_images(layout[name], data)) {
      Example& example = data[name].examples.emplace_back(Example{.path = image, .label_file = find(image)});
      try {
        if (!example.label_file.empty()) add_objects(example, data);
      } catch (const Error& error) {
        data.errors.push_back(error);
      }
    }
  }

  std::vector<std::string> sorted;
  sorted.reserve(seen.size());
  for (const auto& [name, id] : seen) sorted.push_back(name);
  const std::vector<int> numbers = number_classes(sorted, {layout.names_source}, layout, reading.data);
  std::vector<int> by_meeting(seen.size());
  for (size_t i = 0; i < sorted.size(); ++i) by_meeting[seen[sorted[i]]] = numbers[i];
  renumber(reading.data, by_meeting);
}

void count_orphan(const std::string& file, const std::set<std::string>& stems, Findings& findings) {
  constexpr size_t kDigits = 8;
  const std::string stem = Path(file).stem();
  const bool prefixed = stem.find_first_not_of("0123456789abcdef") == kDigits && stem[kDigits] == '-' &&
                        stems.contains(stem.substr(kDigits + 1));
  findings.count(
      "a label file has no image", {file},
      prefixed ? "; it has Label Studio's prefix of 8 hex digits and a hyphen, and its image does not, so rename one"
               : "");
}

std::vector<int> number_classes(const std::vector<std::string>& found, const std::vector<std::string>& files,
                                DataLayout& layout, Findings& findings) {
  const std::string file = first_naming_all(files, found, findings);
  layout.names = layout.keywords = file.empty() ? found : read_names(file);
  layout.names_source = file.empty() ? layout.origin : file;
  std::vector<int> numbers(found.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  if (file.empty()) return numbers;
  std::map<std::string_view, int> number_of;
  for (int id = 0; id < std::ssize(layout.names); ++id) number_of.emplace(layout.names[id], id);
  for (int& number : numbers) number = number_of[found[number]];
  return numbers;
}

void renumber(Dataset& data, const std::vector<int>& numbers) {
  for (const SplitName name : kSplitNames) {
    for (Example& example : data[name].examples) {
      for (Label& truth : example.truths) truth.class_id = numbers[truth.class_id];
      for (Label& ignored : example.ignored) ignored.class_id = numbers[ignored.class_id];
    }
  }
}

}  // namespace dusknet
