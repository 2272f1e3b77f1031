#include "tools/vision/outline.h"

#include "support/checks.h"
#include "tools/vision/run_lengths.h"

namespace dusknet {
namespace {

std::vector<bool> painted(const Outline& outline, Size size) {
  std::vector<bool> pixels(static_cast<size_t>(size.width) * size.height);
  for (const PixelRun& run : outline.runs(size.width, size.height))
    std::fill_n(pixels.begin() + ptrdiff_t{run.row} * size.width + run.left, run.right - run.left, true);
  return pixels;
}

TEST_CASE("any mask, with its holes and islands, goes through polygons and run lengths unchanged") {
  for (int seed = 0; seed < 60; ++seed) {
    Random random = seeded(seed);
    const Size size{1 + random.below(30), 1 + random.below(30)};
    const float share = random.uniform(-0.1F, 1.1F);
    std::vector<bool> pixels(static_cast<size_t>(size.width) * size.height);
    RunLengths lengths{0};
    for (int i = 0; i < std::ssize(pixels); ++i) {
      const bool inside = random.uniform(0, 1) < share;
      pixels[i % size.height * size.width + i / size.height] = inside;
      if (inside != (lengths.size() % 2 == 0)) lengths.push_back(0);
      ++lengths.back();
    }
    CHECK(uncompressed(compressed(lengths)) == lengths);
    const Outline outline = outline_in(lengths, size).value_or(Outline());
    CHECK(painted(outline, size) == pixels);
    CHECK(painted({{as_one_polygon(outline)}}, size) == pixels);
    const PixelRuns columns = columns_as_coco(outline, size), own = transposed(outline).runs(size.height, size.width);
    CHECK((shared_pixels(columns, own) == pixel_count(own) && pixel_count(columns) == pixel_count(own)));
    CHECK(run_lengths_of(outline, size) == lengths);
    CHECK(outline.area(size.width, size.height) == std::ranges::count(pixels, true));
  }
}

TEST_CASE("run lengths that do not fill their picture are refused") {
  CHECK(!outline_in({3, 2}, {2, 3}));
  CHECK(!outline_in({3, 4}, {2, 3}));
  for (const char* text : {"3 3", "3P", "ooooooooooooooo0"}) CHECK(!outline_in(uncompressed(text), {2, 3}));
}

TEST_CASE("two outlines share the pixels that both cover, and overlapping polygons count once") {
  for (int seed = 0; seed < 20; ++seed) {
    Random random = seeded(seed);
    std::array<Outline, 2> outlines{Outline{{Polygon(5)}}, Outline{{Polygon(4)}}};
    for (Outline& outline : outlines)
      outline = moved(outline, [&](Point) { return Point{random.uniform(-0.2F, 1.2F), random.uniform(-0.2F, 1.2F)}; });
    const std::vector<bool> a = painted(outlines[0], {31, 19}), b = painted(outlines[1], {31, 19});
    int both = 0, either = 0;
    for (size_t i = 0; i < a.size(); ++i) {
      both += a[i] && b[i] ? 1 : 0;
      either += a[i] || b[i] ? 1 : 0;
    }
    CHECK(shared_pixels(outlines[0].runs(31, 19), outlines[1].runs(31, 19)) == both);
    CHECK(Outline{{outlines[0].polygons[0], outlines[1].polygons[0]}}.area(31, 19) == either);
  }
}

TEST_CASE("a coarse map of distances gives a ring whose edges lie between its samples") {
  SampleGrid grid;
  for (int i = 0; i <= 20; ++i) grid.columns.push_back(static_cast<float>(i) / 20);
  grid.rows = grid.columns;
  for (const float y : grid.rows) {
    for (const float x : grid.columns) grid.values.push_back(0.13F - std::abs(std::hypot(x - 0.5F, y - 0.5F) - 0.3F));
  }
  const Outline ring = traced(grid, 0.001F);
  CHECK(ring.polygons.size() == 1);
  CHECK(static_cast<double>(ring.area(2000, 2000)) ==
        doctest::Approx(4e6 * 3.14159 * (0.43 * 0.43 - 0.17 * 0.17)).epsilon(0.01));
}

}  // namespace
}  // namespace dusknet
