#include "tools/data/holdout.h"

#include <numeric>

#include "engine/core/platform/path.h"
#include "engine/core/random.h"
#include "tools/data/near_copies.h"

namespace dusknet {
namespace {

// Photos that go to one side together.
struct Group {
  PhotoSet photos;
  int size = 0;                // with copies counted
  std::map<int, int> classes;  // to the photos that show each
  float lot = 1;
};

std::set<int> classes_in(const Example& example, TaskKind task) {
  std::set<int> classes;
  if (task == TaskKind::classify) classes.insert(example.class_id);
  for (const Label& truth : example.truths) classes.insert(truth.class_id);
  return classes;
}

// In the order of their lots. Those that hold a photo of `trained_on` are left out.
std::vector<Group> groups_of(const Dataset& data, float tolerance, const PhotoSet& trained_on) {
  std::vector<const Example*> examples;
  for (const Example& example : data.train.examples) examples.push_back(&example);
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
    group.photos.insert(examples[i]->content);
    ++group.size;
    group.lot = std::min(group.lot, Random(examples[i]->content, 0, 0, Purpose::holdout).at(0));
    for (const int id : classes_in(*examples[i], data.task())) ++group.classes[id];
  }
  std::vector<Group> groups;
  for (auto& [first, group] : by_root) {
    // The least of n draws is small. This makes it uniform again, so that large groups are not the first to go.
    group.lot = 1 - std::pow(1 - group.lot, static_cast<float>(group.photos.size()));
    if (std::ranges::none_of(group.photos, [&](std::uint64_t photo) { return trained_on.contains(photo); }))
      groups.push_back(std::move(group));
  }
  std::ranges::sort(
      groups, [](const Group& a, const Group& b) { return std::tie(a.lot, a.photos) < std::tie(b.lot, b.photos); });
  return groups;
}

// Returns the chosen photos, and adds their number to `held`.
PhotoSet choose(const Dataset& data, std::vector<Group> groups, int& held) {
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
  // First something of each class, and then up to the share: of each class for a classifier, and otherwise of all.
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
PhotoSet choose_holdout(const Dataset& data, const PhotoSet& trained_on) {
  PhotoSet chosen;
  for (const float tolerance : {kSameScene, kSameScene / 4, kNearCopy, kNearCopy / 8, 0.0F}) {
    int held = 0;
    chosen = choose(data, groups_of(data, tolerance, trained_on), held);
    const auto unseen = std::ranges::count_if(
        data.train.examples, [&](const Example& example) { return !trained_on.contains(example.content); });
    if (held > 0 && 4 * held >= data.held_out * static_cast<double>(unseen)) break;
  }
  return chosen;
}

PhotoSet find_leaks(Dataset& data) {
  std::vector<const Example*> examples;
  for (const SplitName name : kSplitNames) {
    for (const Example& example : data[name].examples) examples.push_back(&example);
  }
  std::map<int, int> originals;  // for each photo past the training set that leaks
  for_near_copies(examples, kNearCopy, [&](int a, int b) {
    if (std::min(a, b) < data.train.size() && std::max(a, b) >= data.train.size())
      originals.try_emplace(std::max(a, b), std::min(a, b));
  });
  PhotoSet leaks;
  for (const auto& [copy, original] : originals) {
    leaks.insert(examples[copy]->content);
    data.count(examples[copy]->content == examples[original]->content
                   ? "the same image is in two splits"
                   : "an image is nearly the same as a training one, which makes scores too high",
               {examples[copy]->path}, formatted(", as {} in the training set", examples[original]->path));
  }
  return leaks;
}

}  // namespace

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

PhotoSet settle_validation(Dataset& data, const PhotoSet& trained_on) {
  if (!data.errors.empty()) return {};
  if (data.held_out > 0 && data.valid.size() == 0) {
    const PhotoSet chosen = choose_holdout(data, trained_on);
    if (chosen.empty())
      fail(ErrorKind::data, {data.train.source},
           "has no photo that can be held out, since every class needs one to learn from{}; add more",
           trained_on.empty() ? "" : ", and the starting model has learnt from the rest");
    hold_out(data, chosen);
  }
  return data.train.pixels ? PhotoSet() : find_leaks(data);
}

}  // namespace dusknet
