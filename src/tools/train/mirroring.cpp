#include "tools/train/mirroring.h"

#include <bit>

#include "tools/inference/evaluation.h"
#include "tools/train/loader.h"

namespace dusknet {
namespace {

constexpr int kNotFound = -1;

// A few for each class, from all over the set.
std::vector<int> photos_to_try(const Split& split, int classes) {
  constexpr int kForEachClass = 8;
  const size_t most = split.examples[0].patches.empty() ? 200 : 20;
  std::vector<int> photos, shown(classes);
  for (int i = 0; i < split.size() && photos.size() < most; ++i) {
    const int index = example_at(i, split.size(), 0);
    std::set<int> own;
    for (const Label& truth : split.examples[index].truths) own.insert(truth.class_id);
    if (std::ranges::none_of(own, [&](int id) { return shown[id] < kForEachClass; })) continue;
    for (const int id : own) ++shown[id];
    photos.push_back(index);
  }
  return photos;
}

// The class of the best object on that truth's box. Another class that labels the same box is no mistake.
int class_found(const Label& truth, const std::vector<Label>& truths, const std::vector<OutlinedObject>& objects) {
  constexpr float kLeastOverlap = 0.4F;
  for (const Detection& object : objects) {
    const auto is_also_right = [&](const Label& other) {
      return other.class_id == object.class_id && iou(other.box, truth.box) > kLeastOverlap;
    };
    if (iou(object.box, truth.box) <= kLeastOverlap) continue;
    if (object.class_id == truth.class_id || std::ranges::none_of(truths, is_also_right)) return object.class_id;
  }
  return kNotFound;
}

}  // namespace

bool tries_mirroring_after(int step) {
  constexpr int kFirst = 150, kLast = 2400;
  return step <= kLast && step % kFirst == 0 && std::has_single_bit(static_cast<unsigned>(step / kFirst));
}

ClassSet classes_safe_to_mirror(Predictor& predictor, ThreadPool& pool, const Split& training) {
  const int classes = predictor.blueprint().classes();
  const std::vector<int> photos = photos_to_try(training, classes);
  // As they are and mirrored: for each true class, how often each class was found.
  std::vector<std::map<int, int>> plain(classes), mirrored(classes);
  const auto load = [&](int i) {
    const std::shared_ptr<const Bitmap> photo = training.image(photos[i / 2]);
    return i % 2 == 0 ? photo : std::make_shared<const Bitmap>(mirror_image(*photo));
  };
  predict_each(predictor, pool, 2 * static_cast<int>(photos.size()), {{.threshold = 0.02F}}, load,
               [&](Prediction& prediction) {
                 if (prediction.error) throw Error(*prediction.error);
                 const bool is_mirrored = prediction.image % 2 == 1;
                 for (Detection& object : prediction.objects)
                   object.box.x = is_mirrored ? 1 - object.box.x : object.box.x;
                 const std::vector<Label>& truths = training.examples[photos[prediction.image / 2]].truths;
                 for (const Label& truth : truths)
                   ++(is_mirrored ? mirrored : plain)[truth.class_id][class_found(truth, truths, prediction.objects)];
                 return true;
               });

  constexpr double kConfused = 0.3, kLearnt = 0.3, kAboutAsWell = 0.6;  // shares of a class's objects
  ClassSet safe, confused;
  for (int id = 0; id < std::min<int>(classes, ClassSet().size()); ++id) {
    int objects = 0;
    for (const auto& [found, count] : mirrored[id]) objects += count;
    safe[id] = plain[id][id] >= kLearnt * objects && mirrored[id][id] >= kAboutAsWell * plain[id][id];
    for (const auto& [found, count] : mirrored[id]) {
      if (found == id || found == kNotFound || count < kConfused * objects) continue;
      confused[id] = true;
      if (std::cmp_less(found, confused.size())) confused[found] = true;
    }
  }
  return safe & ~confused;
}

}  // namespace dusknet
