// A class for each pixel.

#include "tools/data/augment/augment.h"
#include "tools/formats/json.h"
#include "tools/tasks/task.h"
#include "tools/vision/drawing.h"
#include "tools/vision/mask.h"

namespace dusknet {
namespace {

// Over the classes from `first` on. Class 0 is the background, which is large and easy.
double mean_iou(const Scores& scores, int first) {
  double sum = 0, count = 0;
  for (auto row = scores.rows.lower_bound(first); row != scores.rows.end(); ++row, ++count) sum += row->second[0];
  return sum / std::max(count, 1.0);
}

// A class's IoU is over the pixels of all images together. The mean leaves out a class that is in no mask of either
// side.
struct MaskMeter final : Meter {
  explicit MaskMeter(bool objects) : objects_alone(objects) {}

  struct Pixels {
    double labelled = 0, found = 0, both = 0;

    double either() const { return labelled + found - both; }
  };

  void add(const Answer& answer, const Split& split, int example) override {
    const Mask truth = split.mask(example),
               found = resized(answer.mask, {.width = truth.width, .height = truth.height});
    std::int64_t wrong = 0;
    const std::array before = classes;
    for (size_t i = 0; i < truth.classes.size(); ++i) {
      if (truth.classes[i] == kIgnoredPixel) continue;
      ++classes[truth.classes[i]].labelled;
      ++classes[found.classes[i]].found;
      if (truth.classes[i] == found.classes[i]) {
        ++classes[truth.classes[i]].both;
      } else {
        ++wrong;
      }
    }
    for (size_t id = 1; id < classes.size(); ++id) {
      const double both = classes[id].both - before[id].both, either = classes[id].either() - before[id].either();
      if (either > 0) overlaps[id].emplace_back(both, either);
    }
    misses.push_back(static_cast<double>(wrong) / static_cast<double>(truth.classes.size()));
  }

  Scores scores() const override {
    Scores all{.images = static_cast<int>(misses.size()), .columns = {"iou", "precision", "recall"}, .misses = misses};
    for (int id = 0; id < std::ssize(classes); ++id) {
      const auto [labelled, found, both] = classes[id];
      if (labelled + found > 0)
        all.rows[id] = {both / (labelled + found - both), both / std::max(found, 1.0), both / std::max(labelled, 1.0)};
    }
    all.value = mean_iou(all, objects_alone ? 1 : 0);
    // An IoU is a ratio of two sums over the images, so its error comes from each image's both - IoU * either.
    double variance = 0;
    for (const auto& [id, own] : overlaps) {
      for (const auto& [both, either] : own)
        variance += std::pow((both - all.rows[static_cast<int>(id)][0] * either) / classes[id].either() /
                                 static_cast<double>(overlaps.size()),
                             2);
    }
    all.margin = std::max(2 * std::sqrt(variance), 0.5 / all.images);  // a few images show little of their own spread
    return all;
  }

  bool objects_alone;
  std::array<Pixels, 256> classes;
  std::map<size_t, std::vector<std::pair<double, double>>> overlaps;  // of each class in each image: both, and either
  std::vector<double> misses;
};

// The answer lists the mask's classes with their shares of its pixels, the largest first.
Answer answer_of(Mask mask) {
  std::array<std::int64_t, 256> pixels{};
  for (auto run = mask.classes.begin(); run != mask.classes.end();) {
    const auto end = std::find_if(run, mask.classes.end(), [id = *run](std::uint8_t other) { return other != id; });
    pixels[*run] += end - run;
    run = end;
  }
  Answer answer;
  for (int id = 0; id < kIgnoredPixel; ++id) {
    if (pixels[id] > 0)
      answer.objects.push_back(
          {{.class_id = id, .score = static_cast<float>(pixels[id]) / static_cast<float>(mask.classes.size())}});
  }
  std::ranges::stable_sort(answer.objects, std::greater(), &Detection::score);
  answer.mask = std::move(mask);
  return answer;
}

class Segmenting final : public Task {
 public:
  using Task::Task;

  void study(const Split& /*training*/) override { require_few_classes(); }

  Targets draw_sample(const Split& split, int example, const Augmentation& options, Random random,
                      const View& canvas) const override {
    Mask mask{.width = blueprint_.output().w, .height = blueprint_.output().h};
    augment_as_asked(split, example, options, random, canvas, &mask);
    return {.masks = std::move(mask.classes)};
  }

  Answer answer_in(const Targets& sample) const override {
    return answer_of({.width = blueprint_.output().w, .height = blueprint_.output().h, .classes = sample.masks});
  }

  // The scores are enlarged to the photo's size before they are compared, which gives smooth edges.
  Answer read(const NetworkOutput& output, const PredictOptions& options) const override {
    require_few_classes();
    const View& scores = output.layers[0];
    const auto blends = [](int cells, float begin, float length, int pixels) {
      return linear_blends(cells, begin * static_cast<float>(cells),
                           length * static_cast<float>(cells) / static_cast<float>(pixels), 0, pixels);
    };
    const auto cell = [](int index) { return std::max(index, 0); };
    const std::vector<Blend> columns = blends(scores.w, output.frame.left, output.frame.width, output.photo.width);
    Mask mask{.width = output.photo.width, .height = output.photo.height};
    mask.classes.resize(columns.size() * mask.height);
    std::uint8_t* pixel = mask.classes.data();
    std::vector<int> stretches;  // where the pixels between each two cells begin, and their end
    for (int x = 0; x <= mask.width; ++x) {
      if (x == 0 || x == mask.width || columns[x].low != columns[x - 1].low || columns[x].high != columns[x - 1].high)
        stretches.push_back(x);
    }
    std::vector<float> line(static_cast<size_t>(scores.w) * scores.c);
    for (const Blend& row : blends(scores.h, output.frame.top, output.frame.height, output.photo.height)) {
      for (int x = 0, i = 0; x < scores.w; ++x) {
        const float *above = scores.row(output.sample, cell(row.low), x),
                    *below = scores.row(output.sample, cell(row.high), x);
        for (int c = 0; c < scores.c; ++c) line[i++] = finite(above[c] + row.weight * (below[c] - above[c]));
      }
      const auto class_at = [&](const Blend& column) {
        const float *left = &line[static_cast<size_t>(cell(column.low)) * scores.c],
                    *right = &line[static_cast<size_t>(cell(column.high)) * scores.c];
        float best = scores.c == 1 ? kMaskThreshold : -INFINITY;
        int winner = 0;
        for (int c = 0; c < scores.c; ++c) {
          const float score = left[c] + column.weight * (right[c] - left[c]);
          if (score > best) winner = scores.c == 1 ? 1 : c;
          best = std::max(best, score);
        }
        return static_cast<std::uint8_t>(winner);
      };
      // Between two cells the scores are straight lines, so a class that wins at both ends wins throughout.
      for (size_t i = 0; i + 1 < stretches.size(); ++i) {
        const int first = stretches[i], count = stretches[i + 1] - first;
        const std::uint8_t winner = class_at(columns[first]);
        if (count == 1 || winner == class_at(columns[first + count - 1])) {
          pixel = std::fill_n(pixel, count, winner);
        } else {
          pixel = std::transform(columns.begin() + first, columns.begin() + first + count, pixel, class_at);
        }
      }
    }
    if (!options.classes.empty())
      std::ranges::replace_if(
          mask.classes, [&](int id) { return !options.keeps(id); }, 0);
    return answer_of(std::move(mask));
  }

  const char* score_key() const override { return "share"; }

  void draw(Bitmap& canvas, std::span<const TrackedObject> objects, const Mask& mask,
            const Names& names) const override {
    draw_mask(canvas, mask);
    std::vector<std::pair<std::string, Rgb>> lines;
    for (const Detection& object : objects) {
      if (object.class_id > 0) lines.emplace_back(drawn_name(names, object.class_id), class_colour(object.class_id));
    }
    draw_legend(canvas, lines);
  }

  Metric metric() const override {
    if (blueprint_.training().balances_classes) return {.name = "object_iou", .value = &Evaluation::object_iou};
    return {.name = "mean_iou", .value = &Evaluation::mean_iou};
  }
  std::unique_ptr<Meter> meter(const DetectionRules& /*rules*/) const override {
    return std::make_unique<MaskMeter>(blueprint_.training().balances_classes);
  }

  std::string headline(const Scores& scores, const Names& names) const override {
    std::string text = formatted("object_iou {:.3f} +/- {:.2f}, mean_iou {:.3f} with the background",
                                 mean_iou(scores, 1), scores.margin, mean_iou(scores, 0));
    const auto first_object = scores.rows.lower_bound(1);
    if (std::distance(first_object, scores.rows.end()) < 2) return text;
    const auto worst =
        std::ranges::min_element(first_object, scores.rows.end(), {}, [](const auto& row) { return row.second[0]; });
    return text + formatted("; the worst class is '{}', at {:.3f}", names[worst->first], worst->second[0]);
  }

  std::string scores_text(const Scores& scores, const Names& names) const override {
    return table_text(scores, names) + formatted("object_iou {:.4f}, mean_iou {:.4f} on {} images\n",
                                                 mean_iou(scores, 1), mean_iou(scores, 0), scores.images);
  }

  Json scores_json(const Scores& scores, const Names& names) const override {
    Json json = Task::scores_json(scores, names);
    json.update({{"object_iou", six_places(mean_iou(scores, 1))}, {"mean_iou", six_places(mean_iou(scores, 0))}});
    return json;
  }

  void fill_in(Evaluation& result, const Scores& scores) const override {
    Task::fill_in(result, scores);
    result.object_iou = mean_iou(scores, 1);
    result.mean_iou = mean_iou(scores, 0);
  }

 private:
  void require_few_classes() const {
    if (blueprint_.classes() <= kIgnoredPixel) return;
    fail(ErrorKind::cfg, {blueprint_.file()},
         "gives {}, and a mask has at most {} classes; 'dusknet forward' writes such an output as it is",
         to_string(blueprint_.output()), kIgnoredPixel);
  }
};

}  // namespace

const TaskFacts kSegmenting{
    .title = "a segmenter", .counted = "images with class", .has_map = true, .make = make_task_of<Segmenting>};

}  // namespace dusknet
