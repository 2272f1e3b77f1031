// A user's own layer or loss. Its tensors are copied to the host in Darknet's order, and its results are copied back.

#include "engine/core/text.h"
#include "engine/layers/table.h"

namespace dusknet {
namespace {

class SectionKeys final : public LayerKeys {
 public:
  explicit SectionKeys(const LayerSource& source) : source_(source) {}
  float number(const std::string& key, float fallback) const override { return source_.keys.real(key, fallback); }
  std::string text(const std::string& key, const std::string& fallback) const override {
    return source_.keys.has(key) ? source_.section.find(key)->value : fallback;
  }
  std::vector<std::string> unread() const override { return source_.keys.unread(); }

 private:
  const LayerSource& source_;
};

// A user's code could have resized it.
void require_same_shape(const Tensor& given, Shape needed) {
  if (given.shape != sides_of(needed) || given.values.size() != needed.count())
    fail(ErrorKind::argument, {}, "a layer of your own gave {} values where it must give {} of {}", given.values.size(),
         needed.n, to_string(needed));
}

class Custom final : public Layer {
 public:
  Custom(const LayerSource& source, const CustomLayers::mapped_type& make) : Layer(source) {
    inputs = source.section.inputs;
    source.keys.accept_unused({"from"});
    own_ = make(SectionKeys(source));
    if (!own_) source.keys.reject("", "its function in Options::layers gave no layer");
    loss_ = dynamic_cast<const CustomLoss*>(own_.get());
    is_loss = loss_ != nullptr;
    is_custom = true;
  }

  LayerInfo infer_shape(std::span<const Shape> x, bool /*training*/) const override {
    std::vector<CustomLayer::Shape> shapes(x.size());
    std::ranges::transform(x, shapes.begin(), sides_of);
    LayerInfo info{.output = shape_of(own_->output_shape(shapes)), .role = is_loss ? Role::slices : Role::computes};
    if (info.output.n != x[0].n) fail(ErrorKind::cfg, {}, "its output must keep the batch's size");
    for (auto& [name, first] : own_->parameters(shapes)) {
      if (const size_t count = shape_of(first.shape).count(); !first.values.empty())
        require_count(name.c_str(), first.values.size(), count);
      info.weights.kind = WeightShape::Kind::custom;
      info.weights.custom.push_back({.name = name, .start = std::move(first)});
    }
    return info;
  }

  void forward(LayerState& state, const Pass& pass) const override {
    LayerTensors values = inputs_of(state, pass);
    values.output = zeros(state.y);
    own_->forward(values);
    require_same_shape(values.output, state.y);
    scatter(pass.backend, values.output.values, state.y, state.channel_data);
  }

  void backward(LayerState& state, const Pass& pass) const override {
    LayerTensors values = inputs_of(state, pass), gradients = zero_gradients(values);
    values.output = download(state.y, state, pass);
    if (is_loss) {
      const std::array costs{Costs{.classes = static_cast<float>(loss_->loss(values, *pass.host_targets, gradients))}};
      pass.report(state.costs.assign(pass.backend, costs), costs.size());
    } else {
      gradients.output = download(state.dy, state, pass);
      own_->backward(values, gradients);
    }

    for (size_t i = 0; i < inputs.size(); ++i) {
      if (state.dx[i]) deliver(gradients.inputs.at(i), state.dx[i], state, pass);
    }
    if (is_loss && state.dy && state.dx[0]) pass.run(Sum{{state.dx[0], true}, state.dy});
    for (size_t i = 0; const CustomParameter& parameter : state.weight_shape->custom)
      deliver(gradients.parameters[parameter.name], state.gradients.custom[i++], parameter, state, pass);
  }

  LayerOptions options() const override { return is_loss ? LayerOptions(IdentityOptions{}) : CustomOptions{}; }

 private:
  static Tensor download(const View& view, LayerState& state, const Pass& pass) {
    Tensor tensor{.shape = sides_of(view)};
    gather(pass.backend, view, tensor.values, state.channel_data);
    return tensor;
  }

  static LayerTensors inputs_of(LayerState& state, const Pass& pass) {
    LayerTensors values{.training = state.training};
    for (const View& x : state.x) values.inputs.push_back(download(x, state, pass));
    for (size_t i = 0; const CustomParameter& parameter : state.weight_shape->custom) {
      std::vector<float>& own = (values.parameters[parameter.name] = zeros(parameter.shape())).values;
      pass.backend.download(own.data(), state.weights.custom[i++], own.size() * sizeof(float));
    }
    return values;
  }

  static void deliver(Tensor& gradient, const Sink& to, LayerState& state, const Pass& pass) {
    require_same_shape(gradient, to);
    if (to.add)
      std::ranges::transform(gradient.values, download(to, state, pass).values, gradient.values.begin(), std::plus());
    scatter(pass.backend, gradient.values, to, state.channel_data);
  }

  // A parameter lies in memory in its own order.
  static void deliver(const Tensor& gradient, float* to, const CustomParameter& parameter, LayerState& state,
                      const Pass& pass) {
    require_same_shape(gradient, parameter.shape());
    const Shape row{.n = 1, .c = static_cast<int>(gradient.values.size()), .h = 1, .w = 1};
    pass.run(
        Sum{{dense_view(row, to), true}, dense_view(row, state.channel_data.assign(pass.backend, gradient.values))});
  }

  std::shared_ptr<const CustomLayer> own_;
  const CustomLoss* loss_;  // the same object, if it is one
};

}  // namespace

std::unique_ptr<Layer> make_custom(const LayerSource& source, const CustomLayers::mapped_type& make) {
  return std::make_unique<Custom>(source, make);
}

LayerTensors zero_gradients(const LayerTensors& values) {
  LayerTensors gradients{.training = values.training};
  for (const Tensor& input : values.inputs) gradients.inputs.push_back(zeros(shape_of(input.shape)));
  for (const auto& [name, parameter] : values.parameters) gradients.parameters[name] = zeros(shape_of(parameter.shape));
  return gradients;
}

std::vector<float> CustomParameter::starting_values(Random random) const {
  if (!start.values.empty()) return start.values;
  std::vector<float> values(shape().count());
  const float bound = std::sqrt(2 / static_cast<float>(shape().per_sample()));
  for (float& value : values) value = random.uniform(-bound, bound);
  return values;
}

}  // namespace dusknet
