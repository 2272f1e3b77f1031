#include "tools/data/holdout.h"

#include <numeric>

#include "engine/core/file.h"
#include "engine/core/platform/path.h"
#include "engine/core/random.h"
#include "tools/data/image_cache.h"
#include "tools/data/near_copies.h"

namespace dusknet {
namespace {

// Photos that go to one side together.
struct Group {
  PhotoSet photos;
  int size = 0;                // with copies counted
  std::map<int, int> classes;  // to the photos that show each
  float lot = 1;
  bool follows_earlier = false;  // a near copy of these was held out before
};

std::set<int> classes_in(const Example& example, TaskKind task) {
  std::set<int> classes;
  if (task == TaskKind::classify) classes.insert(example.class_id);
  for (const Label& truth : example.truths) classes.insert(truth.class_id);
  return classes;
}

// In the order of their lots, and without `held_before`. Those that hold a photo of `trained_on` are left out.
std::vector<Group> groups_of(const Dataset& data, float tolerance, const PhotoSet& trained_on,
                             const PhotoSet& held_before) {
  const std::vector<const Example*> examples = data.train.pointers();
  std::vector<int> parents(examples.size());
  std::iota(parents.begin(), parents.end(), 0);
  const auto root = [&](int i) {
    while (parents[i] != i) i = parents[i] = parents[parents[i]];
    return i;
  };
  const auto join = [&](int a, int b) { parents[root(a)] = root(b); };
  for_near_copies(examples, tolerance, join);
  std::map<std::string, int> originals;  // Roboflow's turned and tinted copies of NAME are NAME.rf.HASH.jpg
  for (int i = 0; i < std::ssize(examples); ++i) {
    const std::string name = Path(examples[i]->path).filename();
    if (const size_t mark = name.find(".rf."); mark != std::string::npos && tolerance > 0)
      join(originals.try_emplace(name.substr(0, mark), i).first->second, i);
  }

  std::map<int, Group> by_root;
  for (int i = 0; i < std::ssize(examples); ++i) {
    Group& group = by_root[root(i)];
    if (held_before.contains(examples[i]->content)) {
      group.follows_earlier = true;
      continue;
    }
    group.photos.insert(examples[i]->content);
    ++group.size;
    group.lot = std::min(group.lot, Random(examples[i]->content, 0, 0, Purpose::holdout).at(0));
    for (const int id : classes_in(*examples[i], data.task())) ++group.classes[id];
  }
  std::vector<Group> groups;
  for (auto& [first, group] : by_root) {
    // The least of n draws is small. This makes it uniform again, so that large groups are not the first to go.
    group.lot = 1 - std::pow(1 - group.lot, static_cast<float>(group.photos.size()));
    if (group.follows_earlier) group.lot = -1;
    if (std::ranges::none_of(group.photos, [&](std::uint64_t photo) { return trained_on.contains(photo); }))
      groups.push_back(std::move(group));
  }
  std::ranges::sort(
      groups, [](const Group& a, const Group& b) { return std::tie(a.lot, a.photos) < std::tie(b.lot, b.photos); });
  return groups;
}

// Returns the chosen photos, and adds their number to `held`.
PhotoSet choose(const Dataset& data, std::vector<Group> groups, const PhotoSet& held_before, int& held) {
  constexpr double kMostShare = 0.6;  // of a class: a long video may not take most of it out of training
  std::vector<int> all(data.classes()), taken(data.classes());
  for (const Example& example : data.train.examples) {
    for (const int id : classes_in(example, data.task())) ++all[id];
  }
  PhotoSet chosen;
  const auto take_where = [&](const std::function<bool(const Group&)>& is_wanted) {
    for (Group& group : groups) {
      const auto leaves_enough = [&](const std::pair<const int, int>& own) {
        const int after = taken[own.first] + own.second;
        return after < all[own.first] && after <= std::max(kMostShare, data.held_out) * all[own.first] + 0.5;
      };
      if (group.photos.empty() || held + group.size == data.train.size() ||
          !std::ranges::all_of(group.classes, leaves_enough) || !is_wanted(group))
        continue;
      for (const auto& [id, photos] : group.classes) taken[id] += photos;
      held += group.size;
      chosen.merge(group.photos);
    }
  };
  // First what an earlier run held out, and something of each class. Then up to the share: of each class for a
  // classifier, and otherwise of all.
  for (const Example& example : data.train.examples) {
    if (!held_before.contains(example.content)) continue;
    for (const int id : classes_in(example, data.task())) ++taken[id];
    ++held;
    chosen.insert(example.content);
  }
  take_where([&](const Group& group) {
    return std::ranges::any_of(group.classes, [&](const auto& own) { return taken[own.first] == 0; });
  });
  take_where([&](const Group& group) {
    if (data.task() != TaskKind::classify) return held + group.size / 2.0 <= data.held_out * data.train.size();
    const int id = group.classes.begin()->first;
    return taken[id] + group.size / 2.0 <= data.held_out * all[id];
  });
  return chosen;
}

// A fixed camera's photos are all one scene, so there the groups are made finer until enough can be held out.
PhotoSet choose_holdout(const Dataset& data, const PhotoSet& trained_on, const PhotoSet& held_before) {
  PhotoSet chosen;
  for (const float tolerance : {kSameScene, kSameScene / 4, kNearCopy, kNearCopy / 8, 0.0F}) {
    int held = 0;
    chosen = choose(data, groups_of(data, tolerance, trained_on, held_before), held_before, held);
    const auto unseen = std::ranges::count_if(
        data.train.examples, [&](const Example& example) { return !trained_on.contains(example.content); });
    if (held > 0 && 4 * held >= data.held_out * static_cast<double>(unseen)) break;
  }
  return chosen;
}

}  // namespace

PhotoSet find_leaks(const std::vector<const Example*>& training, const std::vector<const Example*>& scored,
                    Findings& findings) {
  std::vector<const Example*> examples = training;
  examples.insert(examples.end(), scored.begin(), scored.end());
  std::map<int, int> originals;  // for each scored photo that leaks
  for_near_copies(examples, kNearCopy, [&](int a, int b) {
    if (std::min(a, b) < std::ssize(training) && std::max(a, b) >= std::ssize(training))
      originals.try_emplace(std::max(a, b), std::min(a, b));
  });
  PhotoSet leaks;
  for (const auto& [copy, original] : originals) {
    leaks.insert(examples[copy]->content);
    if (examples[original]->path.empty()) continue;
    findings.count(examples[copy]->content == examples[original]->content
                       ? "the same image is in two splits"
                       : "an image is nearly the same as a training one",
                   {examples[copy]->path}, formatted(", as {} in the training set", examples[original]->path));
  }
  return leaks;
}

std::vector<PhotoSet> folds_of(const Dataset& data, int count) {
  std::vector<Group> groups;
  // As for a holdout, a fixed camera's photos are grouped more finely.
  for (const float tolerance : {kSameScene, kSameScene / 4, kNearCopy, kNearCopy / 8, 0.0F}) {
    groups = groups_of(data, tolerance, {}, {});
    if (std::ssize(groups) >= std::min(2 * count, data.train.size())) break;
  }
  if (groups.size() < 2) return {};
  std::ranges::stable_sort(
      groups, {}, [](const Group& group) { return group.classes.empty() ? -1 : group.classes.rbegin()->first; });
  std::vector<PhotoSet> folds(std::min<size_t>(count, groups.size()));
  for (size_t i = 0; i < groups.size(); ++i) folds[i % folds.size()].merge(groups[i].photos);
  return folds;
}

void leave_out_near_copies(Dataset& data, Split& split, const PhotoSet& leaks, bool keep) {
  const auto is_leak = [&](const Example& example) { return leaks.contains(example.content); };
  if (keep || std::ranges::all_of(split.examples, is_leak)) {
    data.near_copies_kept = static_cast<int>(std::ranges::count_if(split.examples, is_leak));
  } else {
    data.near_copies_left_out = static_cast<int>(std::erase_if(split.examples, is_leak));
  }
}

PhotoSet labels_of(const Dataset& data, const Split& split) {
  PhotoSet all;
  for (const Example& example : split.examples) {
    // Rounded and sorted, so that saving the same labels again changes nothing.
    std::set<std::string> boxes;
    for (const auto& [id, box] : example.truths)
      boxes.insert(formatted(" {} {:.3f} {:.3f} {:.3f} {:.3f}", data.names[id], box.x, box.y, box.width, box.height));
    std::string text =
        formatted("{} {}", example.content, data.task() == TaskKind::classify ? data.names[example.class_id] : "");
    for (const std::string& box : boxes) text += box;
    for (const float number : example.numbers) text += formatted(" {:.5g}", number);
    const auto add_outline = [&](const Outline& outline, int class_id) {
      for (const std::vector<Point>& polygon : outline.polygons)
        text += formatted(" {} {}", class_id, checksum(polygon.data(), polygon.size() * sizeof(Point)));
    };
    for (const Region& region : example.regions.value_or(std::vector<Region>()))
      add_outline(region.outline, region.class_id);
    for (const Outline& outline : example.outlines) add_outline(outline, 0);
    if (!example.regions && !split.mask_classes.empty()) text += read_file(example.label_file, kMaxImageBytes);
    all.insert(checksum(text.data(), text.size()));
  }
  return all;
}

PhotoSet photos_of(const Split& split) {
  PhotoSet photos;
  for (const Example& example : split.examples) photos.insert(example.content);
  return photos;
}

void hold_out(Dataset& data, const PhotoSet& chosen) {
  std::vector<Example> all = std::exchange(data.train.examples, {});
  data.valid = data.train;
  for (Example& example : all) {
    Split& side = chosen.contains(example.content) ? data.valid : data.train;
    side.examples.push_back(std::move(example));
  }
}

PhotoSet settle_validation(Dataset& data, const PhotoSet& trained_on, const PhotoSet& held_before) {
  // On 1,000 photos a score is within about 0.03 of the truth, and more would only be lost to training.
  constexpr double kEnoughPhotos = 1000, kEnoughOfAClass = 10;
  if (!data.errors.empty()) return {};
  if (data.held_out > 0 && data.valid.size() == 0) {
    if (data.holdout_is_usual)
      data.held_out =
          std::min(data.held_out, std::max(kEnoughPhotos, kEnoughOfAClass * data.classes()) / data.train.size());
    const PhotoSet chosen = choose_holdout(data, trained_on, held_before);
    if (chosen.empty() && !data.holdout_is_usual)
      fail(ErrorKind::data, {data.train.source},
           "has no photo that can be held out, since every class needs one to learn from{}; add more",
           trained_on.empty() ? "" : ", and the starting model has learnt from the rest");
    hold_out(data, chosen);
    if (data.holdout_is_usual) data.held_out = 1.0 * data.valid.size() / (data.valid.size() + data.train.size());
  }
  if (data.train.pixels) return {};
  std::vector<const Example*> scored = data.valid.pointers();
  std::ranges::copy(data.test.pointers(), std::back_inserter(scored));
  return find_leaks(data.train.pointers(), scored, data);
}

}  // namespace dusknet
