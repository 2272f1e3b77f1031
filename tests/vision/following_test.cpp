// Tracks, counts and tiles, on made-up boxes.

#include <numeric>
#include <set>

#include "dusknet/counter.h"
#include "dusknet/tracker.h"
#include "support/checks.h"
#include "tools/vision/assignment.h"
#include "tools/vision/detections.h"
#include "tools/vision/lettering.h"
#include "tools/vision/outline.h"

namespace dusknet {
namespace {

TEST_CASE("the assignment's gain is the best of all pairings") {
  Random random = seeded(1);
  for (int trial = 0; trial < 200; ++trial) {
    const int rows = random.below(6), columns = random.below(6);
    const Values gains = random_values(static_cast<size_t>(rows) * columns, trial, -0.5F, 1);
    const auto total = [&](const std::vector<int>& chosen) {
      float sum = 0;
      for (int row = 0; row < rows; ++row)
        sum += chosen[row] >= 0 && chosen[row] < columns ? std::max(gains[row * columns + chosen[row]], 0.0F) : 0;
      return sum;
    };
    std::vector<std::vector<Candidate>> candidates(rows);
    for (int i = 0; i < rows * columns; ++i)
      candidates[i / columns].push_back({.column = i % columns, .gain = gains[i]});
    std::vector<int> order(5), found = best_assignment(candidates, columns);
    std::iota(order.begin(), order.end(), 0);
    float best = 0;
    do best = std::max(best, total(order));
    while (std::ranges::next_permutation(order).found);
    CHECK(total(found) == doctest::Approx(best));
    std::erase(found, -1);
    CHECK(std::set(found.begin(), found.end()).size() == found.size());
  }
}

TEST_CASE("a long gap ends a track, whatever came before it, and a slow video keeps one that blinks") {
  const std::vector<Detection> object{{0, 0.9F, {0.5F, 0.5F, 0.2F, 0.2F}}};
  Tracker at_once, after_idling, slow;
  at_once.update(object, Tracker::Time(0));
  CHECK(at_once.update(object, Tracker::Time(600))[0] == 2);
  for (const double time : {0, 60, 120}) after_idling.update({}, Tracker::Time(time));
  for (const double time : {180.0, 180.03, 180.06}) after_idling.update(object, Tracker::Time(time));
  CHECK(after_idling.update(object, Tracker::Time(193))[0] == 2);
  slow.update(object, Tracker::Time(0));
  slow.update({}, Tracker::Time(0.25));
  CHECK(slow.update(object, Tracker::Time(0.5))[0] == 1);
}

TEST_CASE("tracks last through crossings, gaps and weak scores, and each is counted once") {
  Random random = seeded(2);
  Tracker tracker;
  Counter counter({.lines = {{{0.5F, 0}, {0.5F, 0.8F}}}});
  std::array<std::set<int>, 4> ids;
  for (int frame = 0; frame < 100; ++frame) {
    const float along = static_cast<float>(frame) / 100;
    const auto shaken = [&](float x, float y) {
      return Box{x + random.uniform(-0.005F, 0.005F), y + random.uniform(-0.005F, 0.005F), 0.08F, 0.12F};
    };
    // Two pass each other; one stops on the line; and one passes beyond the line's end.
    const Detection all[] = {{0, frame / 10 == 7 ? 0.15F : 0.9F, shaken(along, 0.3F)},
                             {0, 0.8F, shaken(1 - along, 0.32F)},
                             {1, 0.8F, shaken(std::min(0.2F + along, 0.5F), 0.6F)},
                             {1, 0.8F, shaken(along, 0.9F)}};
    std::vector<Detection> seen{{0, 0.15F, {random.uniform(0, 1), 0.05F, 0.05F, 0.05F}}};
    std::vector<int> who{-1};
    for (int object = 0; object < 4; ++object) {
      if ((object == 1 && frame > 43 && frame < 57) || (frame > 0 && random.below(10) == 0)) continue;
      seen.push_back(all[object]);
      who.push_back(object);
    }
    const std::vector<int> tracks = tracker.update(seen);
    CHECK(tracks[0] == 0);
    std::vector<TrackedObject> objects;
    for (size_t i = 1; i < who.size(); ++i) {
      ids[who[i]].insert(tracks[i]);
      objects.push_back({seen[i], tracks[i]});
    }
    counter.update(objects, frame);
  }
  CHECK(ids == std::array<std::set<int>, 4>{{{1}, {2}, {3}, {4}}});
  CHECK(counter.crossings() == std::vector<Crossings>{{0, 0, "left", 1}, {0, 0, "right", 1}, {0, 1, "right", 1}});
}

TEST_CASE("a track that turns back on the line is not counted, and one that returns later counts both ways") {
  const auto counts = [](const Values& heights) {
    Counter counter({.lines = {{{1, 0.5F}, {0, 0.5F}}}});
    for (const float y : heights) counter.update(std::array{TrackedObject{{0, 1, {0.5F, y, 0.1F, 0.1F}}, 1}}, 0);
    return counter.crossings();
  };
  CHECK(counts({0.3F, 0.51F, 0.49F, 0.52F, 0.3F}).empty());
  CHECK(counts({0.501F, 0.499F, 0.502F, 0.498F}).empty());
  CHECK(counts({0.47F, 0.52F, 0.47F}).empty());
  CHECK(counts({0.3F, 0.51F, 0.49F, 0.7F, 0.3F}) == std::vector<Crossings>{{0, 0, "down", 1}, {0, 0, "up", 1}});
}

TEST_CASE("a box that scores for two classes is one track, of the class that it has mostly had") {
  Tracker tracker;
  Counter counter({.lines = {{{0.5F, 0}, {0.5F, 1}}}});
  for (int frame = 0; frame < 30; ++frame) {
    const Box box{0.2F + 0.02F * static_cast<float>(frame), 0.5F, 0.1F, 0.1F};
    const float truck = frame == 0 || frame % 5 == 4 ? 0.8F : 0.5F;
    const std::vector<TrackedObject> objects =
        tracker.follow(std::array{Detection{7, truck, box}, Detection{2, 0.7F, box}});
    REQUIRE(objects.size() == 1);
    CHECK(objects[0].track == 1);
    if (frame > 1) CHECK(objects[0].class_id == 2);
    counter.update(objects, frame);
  }
  CHECK(counter.crossings() == std::vector<Crossings>{{0, 2, "right", 1}});
}

TEST_CASE("counts hold up to moves of twice an object's size, and past that the counter says so") {
  constexpr float kSize = 0.06F;
  const auto count = [&](float move, float spacing, int seed) {
    Random random = seeded(seed);
    Tracker tracker;
    Counter counter({.lines = {{{0.5F, 0}, {0.5F, 1}}}});
    for (float way = random.uniform(0, kSize), frame = 0; way < 1 + 5 * spacing * kSize; way += move * kSize, ++frame) {
      std::vector<Detection> seen;
      for (int object = 0; object < 5; ++object) {
        const float x = way - static_cast<float>(object) * spacing * kSize + random.uniform(-0.003F, 0.003F);
        if (x > 0 && x < 1) seen.push_back({0, 0.9F, {x, 0.3F, kSize, kSize}});
        if (x > 0 && x < 1) seen.push_back({0, 0.9F, {1 - x, 0.6F, kSize, kSize}});
      }
      counter.update(tracker.follow(seen), frame);
    }
    return counter;
  };
  for (int seed = 0; seed < 10; ++seed) {
    for (const float move : {0.1F, 0.5F, 1.0F, 1.5F, 2.0F}) {
      for (const float spacing : {3.5F, 5.0F, 12.0F}) {
        const Counter counter = count(move, spacing, seed);
        CHECK_MESSAGE(counter.crossings() == (std::vector<Crossings>{{0, 0, "left", 5}, {0, 0, "right", 5}}), move, " ",
                      spacing);
        CHECK(!counter.tracks_too_short());
      }
    }
    const Counter fast = count(3.5F, 40, seed);
    CHECK_MESSAGE(fast.tracks_too_short(), fast.crossings().size());
  }
}

TEST_CASE("a track lasts by the clock, at any frame rate and across lost frames") {
  // An object crosses the line at 1.5 s. `shows` says whether it is found then, and `looks` whether there is a frame.
  const auto count = [](double rate, const auto& shows, const auto& looks) {
    Tracker tracker;
    Counter counter({.lines = {{{0.5F, 0}, {0.5F, 1}}}});
    for (int frame = 0; frame < 3 * rate; ++frame) {
      const double time = frame / rate;
      std::vector<Detection> seen;
      if (shows(time)) seen.push_back({0, 0.9F, {static_cast<float>(0.05 + 0.3 * time), 0.5F, 0.08F, 0.08F}});
      if (looks(time)) counter.update(tracker.follow(seen, Tracker::Time(time)), time);
    }
    return counter.crossings().size();
  };
  const auto always = [](double) { return true; };
  for (const double rate : {10, 30, 60, 240}) {
    CHECK(count(
              rate, [](double time) { return std::abs(time - 1.5) > 0.4; }, always) == 1);
    CHECK(count(
              rate, [](double time) { return std::abs(time - 1.5) > 0.7; }, always) == 0);
    CHECK(count(rate, always, [](double time) { return std::abs(time - 1.5) > 0.2; }) == 1);
  }

  const std::array still{Detection{0, 0.9F, {0.5F, 0.5F, 0.1F, 0.1F}}};
  Tracker camera, time_lapse;
  for (int frame = 0; frame < 20; ++frame) {
    CHECK(camera.update(still, Tracker::Time(frame / 15.0 + (frame < 10 ? 0 : 600)))[0] == (frame < 10 ? 1 : 2));
    CHECK(time_lapse.update(still, Tracker::Time(60.0 * frame))[0] == 1);
  }
}

TEST_CASE("a zone has one entry and one exit for a track that trembles on its edge, and events agree with totals") {
  Counter counter({.lines = {{{0.5F, 0}, {0.5F, 1}}}, .zones = {{{0.3F, 0}, {0.7F, 0}, {0.7F, 1}, {0.3F, 1}}}});
  std::vector<std::pair<std::string, double>> events;
  const auto take = [&](const std::vector<CountEvent>& given) {
    for (const CountEvent& event : given) events.emplace_back(event.kind, std::round(10 * event.time) / 10);
  };
  double time = 0;
  for (const float x : {0.1F, 0.31F, 0.29F, 0.31F, 0.4F, 0.6F, 0.9F, 0.65F}) {
    std::vector<TrackedObject> objects{{{3, 1, {x, 0.5F, 0.1F, 0.1F}}, 1}};
    if (time == 2) objects.push_back({{4, 1, {0.4F, 0.1F, 0.1F, 0.1F}}, 2});  // a false alarm
    take(counter.update(objects, time++));
  }
  CHECK(counter.visits() == std::vector<Visits>{{.zone = 0, .class_id = 3, .inside = 1, .entries = 2, .seconds = 4}});
  take(counter.finish());
  CHECK(events == decltype(events){{"right", 4.5}, {"entry", 1}, {"exit", 5}, {"entry", 7}, {"exit", 7}});
}

TEST_CASE("tiles cover the picture, and their sightings become one box for each object") {
  constexpr Size kPicture{1000, 650};
  // One lies in a corner, two lie side by side on a seam, and one is longer than any tile that can see it.
  const std::vector<Box> truths{{0.02F, 0.03F, 0.04F, 0.06F},
                                {0.19F, 0.3F, 0.05F, 0.05F},
                                {0.245F, 0.3F, 0.05F, 0.05F},
                                {0.6F, 0.7F, 0.45F, 0.04F}};
  std::vector<TileResult> results;
  for (const PixelBox& tile : tiles_of(kPicture, {200, 200}, false)) {
    REQUIRE((tile.left >= 0 && tile.top >= 0 && tile.left + tile.width <= 1000 && tile.top + tile.height <= 650));
    results.push_back({tile, {}});
    for (const Box& truth : tile.width == 200 ? truths : std::vector<Box>()) {
      const Box own =
          clipped({(1000 * truth.x - static_cast<float>(tile.left)) / 200,
                   (650 * truth.y - static_cast<float>(tile.top)) / 200, 5 * truth.width, 3.25F * truth.height});
      if (own.width > 0.05F && own.height > 0.05F)
        results.back().objects.push_back({{0, 0.5F + area(own), own}, outline_of(own)});
    }
  }
  const std::vector<OutlinedObject> joined = join_tiles(results, kPicture, 0.45F);
  CHECK(joined.size() == truths.size());
  for (const Box& truth : truths)
    CHECK(std::ranges::any_of(joined, [&](const OutlinedObject& found) {
      return iou(found.box, truth) > 0.95F && found.outline.polygons.size() == 1 &&
             iou(found.outline.runs(1000, 650), outline_of(truth).runs(1000, 650)) > 0.9;
    }));
  CHECK(tiles_of({9000, 6000}, {320, 320}, true).size() < 100);
  CHECK(tiles_of({330, 100}, {320, 320}, true).size() == 1);
  CHECK_FAILS(tiles_of({9000, 6000}, {20, 20}, false), "past the limit");
}

TEST_CASE("lettering takes any bytes, and a letter of several is one letter") {
  CHECK(lettering("ü", 20).width < lettering("uu", 20).width);
  CHECK(std::ranges::max(lettering("\xFF\x80 a\xE7\x8C", 20).bytes) > 100);
}

}  // namespace
}  // namespace dusknet
