// Decides what the masks' values mean.

#include <algorithm>
#include <numeric>

#include "engine/core/file.h"
#include "tools/data/layout/folders.h"
#include "tools/data/layout/layout.h"
#include "tools/data/readers/readers.h"
#include "tools/formats/csv.h"
#include "tools/vision/mask.h"

namespace dusknet {
namespace {

// A class covers an area, or is a line on the background, so most of its pixels meet only their own value and 0. The
// greys that smooth edges and JPEG leave between black and white change from each pixel to the next.
struct Greys {
  std::int64_t even = 0, changing = 0;

  void add(const Mask& mask) {
    constexpr int kDarkest = 3, kLightest = 252;  // JPEG may move a whole area of black or white this far
    for (int y = 0; y < mask.height; ++y) {
      for (int x = 0; x < mask.width; ++x) {
        const size_t at = static_cast<size_t>(y) * mask.width + x;
        const int value = mask.classes[at];
        if (value < kDarkest || value > kLightest) continue;
        const auto differs = [&](size_t other) { return mask.classes[other] != value && mask.classes[other] != 0; };
        if ((x > 0 && differs(at - 1)) || (x + 1 < mask.width && differs(at + 1)) ||
            (y > 0 && differs(at - mask.width)) || (y + 1 < mask.height && differs(at + mask.width))) {
          ++changing;
        } else {
          ++even;
        }
      }
    }
  }
};

// What a dataset's masks hold, which says how to read them.
struct Survey {
  std::array<std::int64_t, 256> pixels{};
  std::array<std::string, 256> first_files, colours;
  bool has_both = false;  // some mask has both 1 and 255
  Greys greys;
  std::string lossy_file;  // one whose compression changes values
  // A photo that EXIF turns over or mirrors keeps its shape, so its mask could lie either way. Those that it turns on
  // their sides show whether the masks' tool obeyed EXIF.
  std::string turned_photo;
  bool obeys_exif = false;

  // Until the classes are known, the example's truths are the values in its mask.
  void add(Example& example, const std::vector<Rgb>& class_colours) {
    const auto [mask, palette, is_lossy] = load_mask(example.label_file, class_colours);
    if (is_lossy) lossy_file = example.label_file;
    const auto [photo, orientation] = read_image_header(example.path);
    if (!have_one_shape({mask.width, mask.height}, photo))
      fail(ErrorKind::data, {example.label_file}, "is {}x{}, but its photo is {}x{}{}; give them one shape", mask.width,
           mask.height, photo.width, photo.height, orientation >= 5 ? " once its EXIF orientation has turned it" : "");
    if (orientation >= 5 && !have_one_shape(photo, {photo.height, photo.width})) {
      obeys_exif = true;
    } else if (orientation > 1 && read_image_header(example.label_file).orientation != orientation) {
      turned_photo = example.path;
    }
    std::array<int, 256> own{};
    for (const std::uint8_t value : mask.classes) ++own[value];
    greys.add(mask);
    has_both |= own[1] > 0 && own[255] > 0;
    for (size_t value = 0; value < own.size(); ++value) {
      if (own[value] == 0) continue;
      example.truths.push_back({.class_id = static_cast<int>(value)});
      const std::string colour = 3 * value < palette.size() ? palette.substr(3 * value, 3) : "";
      if (pixels[value] == 0) first_files[value] = example.label_file;
      if (colours[value].empty()) colours[value] = colour;
      if (!colour.empty() && colour != colours[value])
        fail(ErrorKind::data, {example.label_file},
             "gives class {} another colour than {} does; save all masks with one palette", value, first_files[value]);
      pixels[value] += own[value];
    }
  }

  std::int64_t between(int low, int high) const {
    return std::accumulate(&pixels[low], &pixels[high] + 1, std::int64_t{0});
  }

  int levels() const { return 256 - static_cast<int>(std::ranges::count(pixels, 0)); }
  // Whether the masks are black and white, with soft edges.
  bool has_greys() const { return levels() >= 4 && between(64, 254) > 0 && greys.changing >= greys.even; }
  // Or else it is ignored. Where masks of 0 and 1 are mixed with masks of 0 and 255, no mask has both, but by a slip.
  bool is_255_white() const {
    return has_greys() || (between(2, 254) == 0 && (!has_both || 1000 * pixels[1] < pixels[255]));
  }
};

}  // namespace

void read_masks(const Reading& reading) {
  const auto& [layout, request, wanted, data] = reading;
  Survey survey;
  for (const SplitName name : kSplitNames) data[name].mask_colours = layout.mask_colours;
  reading.for_each_example([&](Example& example) {
    if (example.label_file.empty()) {
      reading.data.count("a photo has no mask of its name, and is left out; one that shows nothing needs a black mask",
                         {example.path});
      return false;
    }
    survey.add(example, reading.layout.mask_colours);
    return true;
  });
  if (!survey.turned_photo.empty() && !survey.obeys_exif)
    fail(ErrorKind::data, {survey.turned_photo},
         "has an EXIF orientation that turns it, and nothing says whether its mask was painted before or after that; "
         "save such photos without an orientation, the way up that their masks are");

  // Where there are more than two classes, 255 can only mean "ignore".
  const bool two_tones = request.output.c <= 2 && layout.mask_colours.empty() && survey.is_255_white();
  if (!survey.lossy_file.empty() && survey.between(1, 255) > 0 && (!two_tones || survey.between(128, 255) == 0))
    fail(ErrorKind::data, {survey.lossy_file},
         "is a JPEG or WebP, whose compression changes class numbers; export the masks again as PNG. Only black and "
         "white, for two classes, survives it");
  std::vector<std::uint8_t> classes(256);
  int highest = 0;
  for (int value = 0; value < 256; ++value) {
    classes[value] = two_tones && (value > 1 || survey.has_greys()) ? value / 128 : value;
    if (survey.pixels[value] > 0 && classes[value] != kIgnoredPixel) highest = std::max<int>(highest, classes[value]);
  }
  if (highest == 0 && survey.between(0, 255) > 0 && wanted[0] == SplitName::train && data.errors.empty())
    data.add_error({layout.origin}, "no mask has a class but 0{}",
                   survey.pixels[255] > 0 ? "; 255 is white only for a network with 1 or 2 filters in its last layer"
                                          : "; transparent pixels are class 0 too");
  for (const SplitName name : kSplitNames) {
    data[name].mask_classes = classes;
    for (Example& example : data[name].examples) {
      std::set<int> shown;
      for (const Label& value : std::exchange(example.truths, {})) {
        const int id = classes[value.class_id];
        if (id != kIgnoredPixel && shown.insert(id).second) example.truths.push_back({.class_id = id});
      }
    }
  }

  // Names often leave out the background. A split that is only scored may lack the last class, so there the cfg tells.
  const int last_class =
      wanted[0] == SplitName::train || request.output.c == 0 ? highest : std::max(highest, request.output.c - 1);
  if (!layout.names.empty() && layout.mask_colours.empty() && std::ssize(layout.names) == std::max(last_class, 1) &&
      lowered(layout.names[0]).find("background") == std::string::npos)
    layout.names.insert(layout.names.begin(), "background");
  layout.keywords = layout.names;
  const int named = static_cast<int>(layout.names.size()), needed = std::max({highest + 1, named, 2}),
            given = std::max(request.output.c, 2);
  if (request.task && (request.classes > 0 || named == 0) && (needed > given || (named > 0 && needed < given))) {
    const bool by_mask = needed == highest + 1 && needed > given;
    fail_as_misfit(
        {by_mask ? survey.first_files[highest] : layout.names_source},
        by_mask ? formatted("class {}", highest) : formatted("{} classes", named),
        formatted("{}x{}x{}", request.output.w, request.output.h, needed), request,
        formatted(
            "number the classes from 0 to {}{}", given - 1,
            by_mask && needed > 4 * survey.levels() ? "" : formatted(", or set filters={} in its last layer", needed)));
  }
  layout.classes = request.classes > 0 ? request.classes : needed;
}

// Lines such as "leaf:50,110,30::", under a comment.
void read_label_map(const std::string& path, DataLayout& layout) {
  layout.names.clear();
  layout.names_source = path;
  for (const auto& [line, text] : read_lines(path)) {
    if (text.starts_with('#')) continue;
    const std::vector<std::string_view> fields = split(text, ":"),
                                        parts = split(fields[fields.size() > 1 ? 1 : 0], ",");
    Rgb& colour = layout.mask_colours.emplace_back();
    for (size_t i = 0; i < colour.size(); ++i) {
      const double part = parts.size() == colour.size() ? parse_number(trimmed(parts[i])).value_or(-1) : -1;
      if (part < 0 || part > 255 || trimmed(fields[0]).empty() || layout.names.size() >= kIgnoredPixel)
        fail(ErrorKind::data, {path, line},
             "must give a name and a colour, as in leaf:50,110,30::, for up to 255 classes");
      colour[i] = static_cast<std::uint8_t>(part);
    }
    if (std::ranges::count(layout.mask_colours, colour) > 1)
      fail(ErrorKind::data, {path, line},
           "has the colour of an earlier class, so the masks cannot tell them apart; give each its own, and export "
           "again");
    layout.names.emplace_back(trimmed(fields[0]));
  }
}

// A heading, and then lines such as "0, background".
void read_mask_classes(const std::string& path, DataLayout& layout) {
  layout.names_source = path;
  for (const Line& line : read_lines(path)) {
    const std::vector<std::string> cells = csv_cells(line.text, ',');
    if (cells[0] == std::to_string(layout.names.size())) layout.names.push_back(cells.back());
  }
}

}  // namespace dusknet
