// Turns the boxes of any format into an example's truths.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "tools/data/layout/layout.h"
#include "tools/vision/bitmap.h"
#include "tools/vision/outline.h"

namespace dusknet {
namespace {

// The upright box that encloses the object, in fractions of a picture of that size.
Box box_in(const PixelObject& object, Size image) {
  const auto share = [](double pixels, int side) { return static_cast<float>(clamped(pixels / side, -1e6, 1e6)); };
  const double angle = object.degrees * std::numbers::pi / 180, cosine = std::abs(std::cos(angle)),
               sine = std::abs(std::sin(angle));
  const double width = object.right - object.left, height = object.bottom - object.top;
  return {.x = share((object.left + object.right) / 2, image.width),
          .y = share((object.top + object.bottom) / 2, image.height),
          .width = share(width * cosine + height * sine, image.width),
          .height = share(width * sine + height * cosine, image.height)};
}

// Whether an object reaches past a picture of that size, by more than a slip of the hand.
bool leave(const PixelLabels& labels, Size image) {
  return std::ranges::any_of(labels.objects, [&](const PixelObject& object) {
    return object.right > 1.05 * image.width || object.bottom > 1.05 * image.height;
  });
}

// From fractions of the stored picture to those of the upright one.
Box turned_upright(Box box, int orientation) {
  if (orientation == 7 || orientation == 8) box.x = 1 - box.x;
  if (orientation == 6 || orientation == 7) box.y = 1 - box.y;
  return {.x = box.y, .y = box.x, .width = box.height, .height = box.width};
}

// Whether the labels state the shape that a phone photo is stored in, before its EXIF orientation turns it.
bool states_stored_shape(const PixelLabels& labels, const ImageHeader& photo) {
  return photo.orientation >= 5 && !have_one_shape(labels.stated, photo.size) &&
         have_one_shape(labels.stated, {photo.size.height, photo.size.width});
}

// A photo that was resized after labelling keeps its boxes. One that was cut or turned cannot.
void require_same_picture(const PixelLabels& labels, Size photo) {
  const Size stated = labels.stated;
  const char* cause = nullptr;
  if (!have_one_shape(stated, photo)) {
    cause = have_one_shape(stated, {photo.height, photo.width}) ? "turned" : "cut or stretched";
  } else if (stated != photo && leave(labels, stated) && !leave(labels, photo)) {
    cause = "enlarged with its boxes";
  }
  if (cause != nullptr)
    fail(ErrorKind::data, {labels.source},
         "labels a picture of {}x{}, but the photo is {}x{}, so it was {} after labelling; bring back the photo as it "
         "was, or if the boxes do fit this one, correct the stated size",
         stated.width, stated.height, photo.width, photo.height, cause);
}

}  // namespace

void BoxCollector::add(const Label& label, const Place& place, Use use, const Outline& outline) {
  constexpr float kRounding = 1e-3F;  // an edge this far outside the image comes from printing few digits
  const Box &box = label.box, inside = clipped(box);
  if (!(inside.width > 0 && inside.height > 0))
    return findings_.count("a box with no area in the image is dropped", place);
  const Outline kept_outline = keeps_outlines_ ? outline : Outline();
  std::vector<float> numbers{box.x, box.y, box.width, box.height};
  for (const Polygon& polygon : kept_outline.polygons) {
    for (const Point& point : polygon) numbers.insert(numbers.end(), {point.x, point.y});
  }
  if (!seen_.emplace(label.class_id, use, std::move(numbers)).second)
    return findings_.count("a repeated box is taken once", place);
  const bool overhangs = std::max(box.width - inside.width, box.height - inside.height) > kRounding;
  if (overhangs) findings_.count("a box over the image's edge is clipped", place);
  const Label kept{label.class_id, overhangs ? inside : box};
  if (use != Use::truth) return example_.ignored.push_back({kept, use == Use::crowd, kept_outline});
  example_.truths.push_back(kept);
  if (keeps_outlines_) example_.outlines.push_back(kept_outline);
}

// Where labels state a phone photo's stored shape, some tools drew the boxes on the stored picture, and others, such as
// Label Studio, on the upright one. One tool wrote the whole dataset, so a box that fits only one of them settles it.
void read_pixel_boxes(const Reading& reading) {
  std::vector<PixelLabels>& all = reading.layout.pixel_labels;
  std::vector<ImageHeader> headers(all.size());
  bool on_stored = false, on_upright = false;
  const auto has_objects = [&](const Example& example) {
    return !example.label_file.empty() && !all[example.row].objects.empty();
  };
  reading.for_each_example([&](const Example& example) {
    if (!has_objects(example)) return true;
    PixelLabels& labels = all[example.row];
    const ImageHeader photo = headers[example.row] = read_image_header(example.path);
    if (labels.stated.width <= 0 || labels.stated.height <= 0) labels.stated = photo.size;
    if (!states_stored_shape(labels, photo)) return true;
    on_stored |= leave(labels, {labels.stated.height, labels.stated.width});
    on_upright |= leave(labels, labels.stated);
    return true;
  });
  reading.for_each_example([&](Example& example) {
    if (!has_objects(example)) return true;
    PixelLabels labels = all[example.row];
    const ImageHeader photo = headers[example.row];
    const bool swapped = states_stored_shape(labels, photo);
    if (swapped && on_stored == on_upright)
      fail(ErrorKind::data, {labels.source},
           "gives the size of {} as it is stored, but its EXIF orientation turns it, so the boxes could be on either "
           "picture; if they were drawn on the upright one, swap the stated width and height, and otherwise remove the "
           "orientation",
           example.path);
    if (swapped && on_upright) std::swap(labels.stated.width, labels.stated.height);
    if (!swapped) require_same_picture(labels, photo.size);
    example.size = photo.size;
    BoxCollector boxes(example, reading.data, reading.request.keeps_polygons());
    const auto upright = [&](const Box& box) {
      return swapped && on_stored ? turned_upright(box, photo.orientation) : box;
    };
    const auto in_fractions = [&](Point point) {
      const Box place = upright({.x = point.x / static_cast<float>(labels.stated.width),
                                 .y = point.y / static_cast<float>(labels.stated.height)});
      return Point{.x = place.x, .y = place.y};
    };
    for (const PixelObject& object : labels.objects) {
      const bool has_outline = !object.is_box || reading.request.choices.task == TaskKind::segment;
      boxes.add({.class_id = object.class_id, .box = upright(box_in(object, labels.stated))},
                {labels.source, object.line}, object.use,
                has_outline ? moved(object.outline, in_fractions) : Outline());
    }
    return true;
  });
}

}  // namespace dusknet
