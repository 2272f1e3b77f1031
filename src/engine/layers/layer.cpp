#include "engine/layers/layer.h"

namespace dusknet {
namespace {

// In the order of the enumeration.
const std::vector<std::string_view>& activation_names() {
  static const std::vector<std::string_view> names{
      "linear",  "relu",  "leaky", "revleaky", "relie",        "relu6",      "ramp",      "logistic",
      "loggy",   "tanh",  "elu",   "selu",     "gelu",         "swish",      "mish",      "hard_mish",
      "hardtan", "lhtan", "plse",  "stair",    "hard_sigmoid", "hard_swish", "exact_gelu"};
  return names;
}

}  // namespace

std::string_view activation_name(Activation activation) { return activation_names()[static_cast<size_t>(activation)]; }

const std::vector<int>& LayerSource::inputs(std::string_view key) const {
  keys.accept_unused({key});
  if (section.inputs.size() < (key == "from" ? 2U : 1U))
    keys.reject(key, formatted("the key '{}' is missing; it names earlier layers, as in {}=-2", key, key));
  return section.inputs;
}

Activation LayerSource::activation(Activation fallback) const {
  return keys.choice("activation", fallback, activation_names());
}

Layer::Layer(const LayerSource& source)
    : inputs{source.number - 1},
      weights_owner(source.number),
      dont_load(source.keys.flag("dontload")),
      dont_load_scales(source.keys.flag("dontloadscales")),
      only_forward(source.keys.training().flag("onlyforward")),
      rate_factor(source.keys.training().real("learning_rate", 1, {0})),
      stop_backward(source.keys.training().integer("stopbackward", 0, {0})),
      made_for(source.keys.integers("made_for", {0})) {
  if (!made_for.empty() && (made_for.size() != 3 || made_for[0] == 0))
    source.keys.reject("made_for", "made_for takes a stride and two remainders, as in 2,0,0");
  source.keys.warn_if_set({"dont_update", "burnin_update", "train_only_bn", "clip", "grad_centr"});
  source.keys.accept_unused({"dontsave", "numload", "stream", "wait_stream"});
}

Activation Layer::activation() const {
  const auto of = [](const auto& own) {
    if constexpr (requires { own.activation; }) return own.activation;
    return Activation::linear;
  };
  return std::visit(of, options());
}

void set_index(LayerState& state, const Backend& backend, const AxisTable& c, const AxisTable& y, const AxisTable& x) {
  std::vector<int> words;
  for (const AxisTable* table : {&c, &y, &x}) words.insert(words.end(), table->words().begin(), table->words().end());
  const int* copy = state.tables.assign(backend, words);
  state.index = {c.index(copy), y.index(copy + c.words().size()), x.index(copy + c.words().size() + y.words().size())};
}

void scatter(const Backend& backend, std::span<const float> from, const View& to, Buffer<float>& staging) {
  const float* values = backend.threads() != nullptr ? from.data() : staging.assign(backend, from);
  backend.run(Transpose{channels_first(to, values), volume(to)});
}

void gather(const Backend& backend, const View& from, std::vector<float>& to, Buffer<float>& staging) {
  to.resize(from.count());
  const bool on_host = backend.threads() != nullptr;
  float* values = on_host ? to.data() : staging.reserve(backend, from.count());
  backend.run(Transpose{volume<const float>(from), channels_first(from, values)});
  if (!on_host) backend.download(to.data(), values, from.count() * sizeof(float));
}

}  // namespace dusknet
