#include "tools/setup/start.h"

#include "engine/core/platform/path.h"
#include "engine/core/text.h"
#include "engine/network/weights_file.h"
#include "tools/data/class_names.h"
#include "tools/data/names.h"
#include "tools/model/open_model.h"

namespace dusknet {
namespace {

// As in "0-3, 7", where layers with no parameters do not break a run.
std::string layer_ranges(const std::vector<int>& layers, const Blueprint& blueprint) {
  const auto next_with_weights = [&](int layer) {
    while (++layer < blueprint.size() && !blueprint.stores_weights(layer)) {
    }
    return layer;
  };
  std::string list;
  for (size_t first = 0, last = 0; first < layers.size(); first = ++last) {
    while (last + 1 < layers.size() && layers[last + 1] == next_with_weights(layers[last])) ++last;
    list += (list.empty() ? "" : ", ") +
            (first == last ? std::to_string(layers[first]) : formatted("{}-{}", layers[first], layers[last]));
  }
  return list;
}

// For each of a class layer's filters, the earlier layer's that means the same, or kNoClass. A head's filters are, for
// each anchor, a box, its objectness and the classes.
std::vector<int> earlier_filters(int filters, const std::vector<int>& earlier_classes, int earlier_count, int others) {
  const int entries = others + static_cast<int>(earlier_classes.size());
  std::vector<int> sources;
  for (int filter = 0; filter < filters; ++filter) {
    const int first = filter / entries * (others + earlier_count), entry = filter % entries;
    const int own = entry < others ? entry - others : earlier_classes[entry - others];
    sources.push_back(entry >= others && own == kNoClass ? kNoClass : first + others + own);
  }
  return sources;
}

// Returns the layers that it filled.
std::vector<int> carry_classes(Parameters& parameters, std::uint64_t seed, const OpenModel& earlier,
                               const std::vector<int>& earlier_classes) {
  const Blueprint &blueprint = parameters.blueprint(), &before = earlier.engine.blueprint;
  const int others = blueprint.is_detector() ? blueprint.head(blueprint.heads()[0]).head({}, nullptr).first_class() : 0;
  std::vector<int> filled;
  for (const int layer : blueprint.class_layers()) {
    if (std::ranges::count(before.class_layers(), layer) == 0 ||
        blueprint.weights(layer).kind == WeightShape::Kind::deconvolutional)
      continue;
    WeightShape resized = before.weights(layer);
    const int filters = blueprint.weights(layer).filters.count;
    resized.filters.count = resized.filters.count / (others + before.classes()) * (others + blueprint.classes());
    if (resized != blueprint.weights(layer)) continue;
    const std::vector<int> sources = earlier_filters(filters, earlier_classes, before.classes(), others);
    parameters.initialize(layer, seed);
    for (size_t i = 0; i < parameters.tensors(layer).size(); ++i) {
      const ParameterTensor& tensor = parameters.tensors(layer)[i];
      const Parameters& source = earlier.engine.parameters;
      const std::vector<float> from = source.get(source.tensors(layer)[i], source.values());
      std::vector<float> values = parameters.get(tensor, parameters.values());
      const size_t length = values.size() / filters;
      for (size_t filter = 0; filter < sources.size(); ++filter) {
        if (sources[filter] != kNoClass) {
          std::copy_n(&from[sources[filter] * length], length, &values[filter * length]);
        } else if (tensor.part == ParameterTensor::Part::filters) {
          std::fill_n(&values[filter * length], length, 0.0F);  // so that a new class does not outbid the old ones
        }
      }
      parameters.set(tensor, parameters.values(), values);
    }
    filled.push_back(layer);
  }
  return filled;
}

// Loads the layers whose tensors in `spec` all have the network's sizes.
LoadedWeights load_fitting(Parameters& parameters, NetworkSpec spec) {
  LoadedWeights loaded;
  spec.layers.resize(parameters.blueprint().size());
  for (int layer = 0; layer < parameters.blueprint().size(); ++layer) {
    auto& given = spec.layers[layer].tensors;
    const auto fits = [&](const ParameterTensor& tensor) { return given[tensor.part_name()].size() == tensor.count(); };
    if (std::ranges::all_of(parameters.tensors(layer), fits) && given.size() == parameters.tensors(layer).size())
      continue;
    if (!parameters.tensors(layer).empty()) loaded.fresh_layers.push_back(layer);
    given.clear();
  }
  parameters.load(spec);
  return loaded;
}

// Null unless the model is whole, and its classes are named otherwise than the data's.
std::unique_ptr<OpenModel> with_other_classes(const ModelFiles& files, const Dataset& data) {
  try {
    auto model = std::make_unique<OpenModel>(files, Options{.precision = "float32", .threads = 1});
    const bool numbered =
        !data.named || !model->named || model->names.back() == std::to_string(model->names.size() - 1);
    const bool by_number = numbered && model->names.size() == data.names.size() &&
                           std::ranges::count(match_classes(data.names, model->names), kNoClass) > 0;
    if ((model->named || files.has_tensors) && !by_number && model->names != data.names) return model;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::weights) throw;  // or else it holds only its first layers
  }
  return nullptr;
}

}  // namespace

LoadedWeights start_parameters(Parameters& parameters, std::uint64_t seed, const Start& start, const Dataset& data,
                               const Options& options, const Warn& note) {
  const Blueprint& blueprint = parameters.blueprint();
  parameters.initialize(seed);
  if (start.name.empty()) return {};
  LoadedWeights loaded;
  if (!start.model) {
    loaded = load_starting_weights(parameters, start.weights, blueprint, warner(options), options.lenient);
  } else {
    loaded = start.model->has_tensors
                 ? load_fitting(parameters, start.model->spec)
                 : load_starting_weights(parameters, start.model->weights, blueprint.rebuilt(start.model->spec),
                                         warner(options), options.lenient);
    if (const std::unique_ptr<OpenModel> earlier = with_other_classes(*start.model, data)) {
      const std::vector<int> earlier_classes = match_classes(data.names, earlier->names);
      for (const int layer : carry_classes(parameters, seed, *earlier, earlier_classes))
        std::erase(loaded.fresh_layers, layer);
      note(formatted("{} of the {} classes keep their weights, by name",
                     data.classes() - std::ranges::count(earlier_classes, kNoClass), data.classes()));
    }
  }
  note(formatted("loaded {}; fresh layers: {}", start.name,
                 loaded.fresh_layers.empty() ? "none" : layer_ranges(loaded.fresh_layers, blueprint)));
  return loaded;
}

}  // namespace dusknet
