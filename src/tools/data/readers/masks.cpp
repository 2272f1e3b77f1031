// Pairs photos with masks, and decides what the masks' values mean.

#include <algorithm>
#include <numeric>

#include "engine/core/file.h"
#include "tools/data/layout/folders.h"
#include "tools/data/layout/mask_layout.h"
#include "tools/data/readers/readers.h"
#include "tools/vision/mask.h"

namespace dusknet {
namespace {

// A file's place below its folder, without its ending.
std::string stem_below(const std::string& file, const Path& folder) {
  return Path(Path(file).lexically_relative(folder)).replace_extension();
}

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

  // Each value becomes a truth, until the classes are known.
  void add(Example& example) {
    std::string palette;
    const Mask mask = load_mask(example.label_file, &palette);
    const Size photo = image_size(example.path);
    if (std::abs(1.0 * mask.width * photo.height / mask.height / photo.width - 1) > 0.02)
      fail(ErrorKind::data, {example.label_file}, "is {}x{}, but its photo is {}x{} when upright; give them one shape",
           mask.width, mask.height, photo.width, photo.height);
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

void pair_masks(const SplitFiles& files, Split& split, Survey& survey, Dataset& data) {
  const Path images = files.sources[0], folder = masks_for(images);
  std::map<std::string, std::string> masks;
  for (const std::string& file : images_under(folder)) {
    if (folder == images && !is_named_as_mask(file)) continue;
    if (!masks.emplace(stem_below(file, folder), file).second)
      data.add_error({file}, "has the name of {}, and either could be the mask; remove one",
                     masks[stem_below(file, folder)]);
  }
  std::map<std::string, std::string> unused = masks;
  for (const std::string& photo : list_images(files, data)) {
    if (folder == images && is_named_as_mask(photo)) continue;
    std::string stem = stem_below(photo, images);
    for (const std::string& other : {stem + "_mask", stem + Path(photo).extension().string()}) {
      if (!masks.contains(stem) && masks.contains(other)) stem = other;
    }
    unused.erase(stem);
    try {
      if (!masks.contains(stem)) {
        data.count("a photo has no mask of its name, and is left out; one that shows nothing needs a black mask",
                   {photo});
        continue;
      }
      Example example{.path = photo, .label_file = masks[stem]};
      survey.add(example);
      split.examples.push_back(std::move(example));
    } catch (const Error& error) {
      data.errors.push_back(error);
    }
  }
  for (const auto& [stem, file] : unused) data.count("a mask has no photo of its name", {file});
}

}  // namespace

void read_masks(const Reading& reading) {
  const auto& [layout, request, wanted, data] = reading;
  Survey survey;
  for (const SplitName name : wanted) pair_masks(layout[name], data[name], survey, data);

  // Where there are more than two classes, 255 can only mean "ignore".
  const bool two_tones = request.output.c <= 2 && survey.is_255_white();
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
  if (!layout.names.empty() && std::ssize(layout.names) == std::max(last_class, 1) &&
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

}  // namespace dusknet
