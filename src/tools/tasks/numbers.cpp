// Numbers for each picture.
//
// Training sees each as (number - centre) / spread, so that one rate suits any scale. The last layer with weights
// undoes that in every weights file, so whatever reads one gets the user's own units.

#include "tools/data/augment/augment.h"
#include "tools/data/names.h"
#include "tools/tasks/task.h"
#include "tools/vision/drawing.h"

namespace dusknet {
namespace {

// skill = 1 - error / the error of always guessing the mean: averaged over the numbers, and at least 0.
struct NumberMeter final : Meter {
  void add(const Answer& answer, const Split& split, int example) override {
    for (const Detection& found : answer.objects) {
      const float truth = split.examples[example].numbers[found.class_id];
      if (!std::isnan(truth)) pairs[found.class_id].emplace_back(truth, found.score);  // or else the data lacks it
    }
    ++images;
  }

  Scores scores() const override {
    Scores all{.images = images, .columns = {"mean_error", "guess_error"}, .misses = std::vector<double>(images)};
    double shares = 0, varied = 0;
    for (const auto& [id, own] : pairs) {
      double sum = 0, error = 0, guess_error = 0;
      for (const auto& [truth, found] : own) sum += truth;
      for (const auto& [truth, found] : own) {
        error += std::abs(found - truth) / images;
        guess_error += std::abs(sum / images - truth) / images;
      }
      all.rows[id] = {error, guess_error};
      if (guess_error == 0) continue;
      shares += error / guess_error;
      ++varied;
      for (int i = 0; i < images; ++i) all.misses[i] += std::abs(own[i].second - own[i].first) / guess_error;
    }
    all.value = varied > 0 ? std::max(1 - shares / varied, 0.0) : 0;
    double squares = 0;
    for (const double miss : all.misses) squares += std::pow((miss - shares) / std::max(varied, 1.0), 2);
    all.margin = std::max(2 * std::sqrt(squares), 0.5) / images;  // a few images show little of their own spread
    return all;
  }

  std::map<int, std::vector<std::pair<double, double>>> pairs;  // for each number: the truth, and the network's
  int images = 0;
};

class Regressing final : public Task {
 public:
  using Task::Task;

  void study(const Split& training) override {
    // A shift passes only through a linear end, and a factor through a ReLU too.
    int last = blueprint_.outputs()[0];
    for (; last > 0 && !blueprint_.stores_weights(last); --last) {
      const std::string_view kind = blueprint_.layer(last).kind;
      if (kind != "dropout" && kind != "maxpool" && kind != "avgpool") break;
    }
    const Activation activation = blueprint_.layer(last).activation();
    const bool shifts = activation == Activation::linear;
    if (blueprint_.weights(last).filters.count == blueprint_.classes() &&
        (shifts || activation == Activation::relu || activation == Activation::leaky))
      layer_ = last;
    for (int id = 0; id < blueprint_.classes(); ++id) {
      double centre = 0, squares = 0;
      for (const Example& example : training.examples) {
        const float number = example.numbers[id];
        const bool too_low = number < 0 && activation != Activation::tanh && !shifts;
        if (too_low || (!layer_ && std::abs(number) > 1))
          fail(ErrorKind::cfg, blueprint_.layer(last).place,
               "this layer cannot learn a number such as {}, which {} has; before [cost], end the network with a "
               "[connected] that has activation=linear",
               number, example.path);
        if (layer_ && shifts) centre += 1.0 * number / training.size();
      }
      for (const Example& example : training.examples)
        squares += std::pow(example.numbers[id] - centre, 2) / training.size();
      const double spread = std::max(std::sqrt(squares), 1e-6 * std::abs(centre));
      scales_.push_back({.centre = centre, .spread = layer_ && spread > 0 ? spread : 1});
    }
  }

  Targets draw_sample(const Split& split, int example, const Augmentation& options, Random random,
                      const View& canvas) const override {
    augment_as_asked(split, example, options, random, canvas);
    Targets targets{.values = split.examples[example].numbers};
    for (size_t id = 0; id < scales_.size(); ++id)
      targets.values[id] = static_cast<float>((targets.values[id] - scales_[id].centre) / scales_[id].spread);
    return targets;
  }

  Answer answer_in(const Targets& sample) const override {
    Answer answer;
    for (int id = 0; const auto& [centre, spread] : scales_) {
      const double number = sample.values[id] * spread + centre;  // in which a 0 comes back as a rounding error
      answer.objects.push_back(
          {{.class_id = id++, .score = std::abs(number) < 1e-6 * spread ? 0 : static_cast<float>(number)}});
    }
    return answer;
  }

  void convert(Parameters& parameters, Units to) const override {
    if (!layer_) return;
    using enum ParameterTensor::Part;
    const auto multiplier = blueprint_.weights(*layer_).normalized ? gamma : filters;
    std::vector<bool> starts_afresh(scales_.size());
    for (const ParameterTensor& tensor : parameters.tensors(*layer_)) {  // the bias comes first
      if (tensor.part != bias && tensor.part != multiplier) continue;
      std::vector<float> values = parameters.get(tensor, parameters.values());
      for (size_t i = 0; i < values.size(); ++i) {
        const size_t id = i / (values.size() / scales_.size());
        const double spread = scales_[id].spread, shift = tensor.part == bias ? scales_[id].centre : 0;
        values[i] = static_cast<float>(to == Units::users ? values[i] * spread + shift : (values[i] - shift) / spread);
        // Weights that were for numbers of another scale would take longer to unlearn than to learn anew.
        constexpr float kFarOff = 10;
        if (to == Units::training && tensor.part == bias) starts_afresh[id] = std::abs(values[i]) > kFarOff;
        if (starts_afresh[id]) values[i] = 0;
      }
      parameters.set(tensor, parameters.values(), values);
    }
  }

  Answer read(const NetworkOutput& output, const PredictOptions& /*options*/) const override {
    const View& values = output.layers[0];
    Answer answer;
    for (int id = 0; id < values.per_sample(); ++id)
      answer.objects.push_back({{.class_id = id, .score = finite(values[values.flat_cell(output.sample, id)])}});
    return answer;
  }

  const char* score_key() const override { return "value"; }
  std::string score_cell(float score) const override { return formatted("{}", score); }
  std::string score_text(float score) const override { return formatted("{:.6g}", score); }

  void draw(Bitmap& canvas, std::span<const TrackedObject> objects, const Mask& /*mask*/,
            const Names& names) const override {
    std::vector<std::pair<std::string, Rgb>> lines;
    for (const Detection& object : objects)
      lines.emplace_back(formatted("{} {}", drawn_name(names, object.class_id), score_text(object.score)),
                         class_colour(object.class_id));
    draw_legend(canvas, lines);
  }

  std::string headline(const Scores& scores, const Names& names) const override {
    std::vector<std::string> errors;
    for (const auto& [id, row] : scores.rows) errors.push_back(formatted("{:.3g} for {}", row[0], names[id]));
    return formatted("skill {:.3f} +/- {:.2f}; the mean error is {}", scores.value, scores.margin, first_few(errors));
  }

  Metric metric() const override { return {.name = "skill", .value = &Evaluation::skill}; }
  std::unique_ptr<Meter> meter(const DetectionRules& /*rules*/) const override {
    return std::make_unique<NumberMeter>();
  }

 private:
  struct Scale {
    double centre, spread;
  };
  std::vector<Scale> scales_;
  std::optional<int> layer_;  // that takes them in
};

}  // namespace

const TaskFacts kRegressing{
    .title = "a regressor", .counted = "images with number", .output_name = "values", .make = make_task_of<Regressing>};

}  // namespace dusknet
