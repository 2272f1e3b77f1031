#include "tools/train/report/mistake_crops.h"

#include <algorithm>

#include "engine/core/platform/path.h"
#include "engine/core/text.h"
#include "tools/formats/csv.h"
#include "tools/formats/escaping.h"
#include "tools/vision/drawing.h"
#include "tools/vision/encoding.h"
#include "tools/vision/outline.h"
#include "tools/vision/resample.h"

namespace dusknet {
namespace {

constexpr const char* kStyle =
    "body{font:15px/1.4 sans-serif;color:#222;background:#fff;max-width:1000px;margin:2em auto;padding:0 1em}"
    "svg{max-width:100%;height:auto}h2{margin-top:1.6em}.headline{font-size:1.3em}.wide{overflow-x:auto}"
    ".verdict{background:#f3f6fb;border-left:4px solid #1f5fbf;padding:.6em 1em;white-space:pre-wrap}"
    "table{border-collapse:collapse}td,th{padding:3px 10px;text-align:right;border-bottom:1px solid #e4e4e4}"
    "th:first-child{text-align:left}.matrix td,.matrix th{padding:3px 5px;font-size:12px}.matrix td{text-align:center}"
    ".matrix thead th+th{writing-mode:vertical-rl;transform:rotate(180deg);text-align:left}"
    ".pictures{display:grid;grid-template-columns:repeat(auto-fill,minmax(150px,1fr));gap:12px}"
    "figure{margin:0}figcaption{font-size:13px}figcaption small{display:block;color:#666;overflow-wrap:anywhere}"
    "figure svg{width:100%;aspect-ratio:1;background:#eee}"
    "figure rect,figure polygon{fill:none;stroke-width:2;vector-effect:non-scaling-stroke}";

// A square about both boxes with room to spare, as far as the photo has it.
PixelBox surroundings(const Mistake& mistake, const Bitmap& photo) {
  constexpr float kRoom = 1.8F, kLeastSide = 64;
  const Edges a = edges(mistake.truth ? mistake.truth->box : mistake.found->box),
              b = mistake.found ? edges(mistake.found->box) : a;
  const Box both = Edges{.left = std::min(a.left, b.left),
                         .right = std::max(a.right, b.right),
                         .top = std::min(a.top, b.top),
                         .bottom = std::max(a.bottom, b.bottom)}
                       .box();
  const auto across = static_cast<float>(photo.width), down = static_cast<float>(photo.height);
  const float side = std::max({kRoom * both.width * across, kRoom * both.height * down, kLeastSide});
  const float width = std::min(side, across), height = std::min(side, down);
  return {.left = static_cast<int>(clamped(both.x * across - width / 2, 0.0F, across - width)),
          .top = static_cast<int>(clamped(both.y * down - height / 2, 0.0F, down - height)),
          .width = static_cast<int>(width),
          .height = static_cast<int>(height)};
}

bool has_boxes(const Mistake& mistake) { return !mistake.found || mistake.found->box.width > 0; }

std::string name_of(const Example& example) {
  return example.path.empty() ? std::to_string(example.row) : example.path;
}

std::string figure(const Mistake& mistake, const Split& split, const std::vector<std::string>& names) {
  constexpr int kMostSide = 200;
  const std::shared_ptr<const Bitmap> photo = split.image(mistake.example);
  const bool boxes = has_boxes(mistake);
  const PixelBox area = boxes ? surroundings(mistake, *photo) : kWholePicture.in_pixels(photo->width, photo->height);
  const int longest = std::max({area.width, area.height, kMostSide});
  const Shape shape{.n = 1,
                    .c = 3,
                    .h = std::max(area.height * kMostSide / longest, 1),
                    .w = std::max(area.width * kMostSide / longest, 1)};
  std::vector<float> values(shape.count());
  fit_image(cropped(with_8_bits(*photo), area), {.fit = Fit::stretch}, dense_view(shape, values.data()));
  std::string html = formatted(
      "<figure><svg viewBox='{0} {1} {2} {3}'><image x='{0}' y='{1}' width='{2}' height='{3}' "
      "href='data:image/jpeg;base64,{4}'/>",
      area.left, area.top, area.width, area.height,
      base64(encode_jpeg(to_bitmap(dense_view(shape, values.data()), 0))));
  const auto draw = [&](const Box& box, const Outline& outline, const char* style) {
    for (const Polygon& polygon : outline.in_pixels(photo->width, photo->height)) {
      html += "<polygon points='";
      for (const Point& point : polygon) html += formatted("{:.1f},{:.1f} ", point.x, point.y);
      html += formatted("' {}/>", style);
    }
    const auto [left, top, width, height] = box.in_pixels(photo->width, photo->height);
    if (boxes && outline.polygons.empty())
      html += formatted("<rect x='{}' y='{}' width='{}' height='{}' {}/>", left, top, width, height, style);
  };
  std::string caption;
  if (mistake.truth) {
    draw(mistake.truth->box, mistake.truth->outline, "stroke='#4f6' stroke-dasharray='6 4'");
    caption = formatted("labelled {}{}", names[mistake.truth->class_id], mistake.found ? ", " : "");
  }
  if (mistake.found) {
    draw(mistake.found->box, mistake.found->outline, "stroke='#f6f'");
    caption += formatted("found {} {:.2f}", names[mistake.found->class_id], mistake.found->score);
  }
  return html + formatted("</svg><figcaption>{}<small>{}</small></figcaption></figure>\n", html_escaped(caption),
                          html_escaped(Path(name_of(split.examples[mistake.example])).filename().string()));
}

}  // namespace

std::string page_start(const std::string& title) {
  return formatted(
      "<!DOCTYPE html>\n<html lang='en'><meta name='generator' content='dusknet'><meta charset='utf-8'><meta "
      "name='viewport' content='width=device-width'>"
      "<title>{0}</title><style>{1}</style>\n<h1>{0}</h1>",
      html_escaped(title), kStyle);
}

std::string crops_html(const std::vector<Mistake>& mistakes, const Split& split, const std::vector<std::string>& names,
                       int most) {
  if (mistakes.empty()) return "<p>No picture has a mistake.</p>\n";
  std::string html = "<p>The most confident come first.";
  if (has_boxes(mistakes[0])) html += " A label is dashed and green, and the model's answer is solid and magenta.";
  for (size_t kind = 0; kind < Mistake::kNames.size(); ++kind) {
    std::string figures;
    int count = 0;
    for (const Mistake& mistake : mistakes) {
      if (static_cast<size_t>(mistake.kind) == kind && count++ < most) figures += figure(mistake, split, names);
    }
    if (count > 0)
      html += formatted("<h3>{}: {}</h3><div class='pictures'>\n{}</div>\n", Mistake::kNames[kind], count, figures);
  }
  return html;
}

std::string mistakes_csv(const std::vector<Mistake>& mistakes, const Split& split,
                         const std::vector<std::string>& names) {
  const auto cells = [&](const auto& object) -> std::string {
    if (!object) return ",,,,";
    const Box& box = object->box;
    return formatted("{},{:.6f},{:.6f},{:.6f},{:.6f}", csv_text(names[object->class_id]), box.x, box.y, box.width,
                     box.height);
  };
  std::string rows(kMistakesHeader);
  for (const Mistake& mistake : mistakes) {
    const Example& example = split.examples[mistake.example];
    rows +=
        formatted("{},{:.3f},{},{},{},{}\n", Mistake::kNames[static_cast<size_t>(mistake.kind)], mistake.confidence,
                  csv_text(name_of(example)), csv_text(example.label_file), cells(mistake.truth), cells(mistake.found));
  }
  return rows;
}

}  // namespace dusknet
