#include "engine/network/weights_file.h"

#include <algorithm>

#include "engine/core/text.h"
#include "engine/formats/safetensors.h"

namespace dusknet {
namespace {

class StateDict {
 public:
  StateDict(const Safetensors& file, const std::string& path, const Layer& layer)
      : file_(file), path_(path), layer_(layer) {}

  // `place` is the tensor's among its layer's.
  std::vector<float> values_of(const ParameterTensor& tensor, size_t place) const {
    using enum ParameterTensor::Part;
    constexpr const char* kFields[] = {"bias", "weight", "running_mean", "running_var",
                                       "weight"};  // in the order of Part
    const std::vector<std::string>& modules = layer_.start.pytorch_names;
    if (tensor.custom != nullptr) return stored(modules[place], tensor.count(), 1);
    // Modules that are joined by + give the filters in turn.
    const std::vector<std::string_view> parts = split(tensor.part == filters ? modules.front() : modules.back(), "+");
    const size_t share = tensor.count() / parts.size(), rows = tensor.filters.count / parts.size();
    std::vector<float> values;
    for (const std::string_view part : parts) {
      const std::string name = formatted("{}.{}", part, kFields[static_cast<size_t>(tensor.part)]);
      const bool has_no_bias = tensor.part == bias && modules.size() == 1 && !file_.tensors.contains(name);
      std::ranges::copy(has_no_bias ? std::vector<float>(share) : stored(name, share, rows),
                        std::back_inserter(values));
    }
    if (values.size() != tensor.count()) refuse(modules.front());
    // A bias before batch norm only moves the mean.
    if (const std::string name = modules.front() + ".bias"; tensor.part == mean && file_.tensors.contains(name))
      std::ranges::transform(values, stored(name, values.size(), values.size()), values.begin(), std::minus());
    if (!layer_.start.pytorch_scale.empty() &&
        (tensor.part == bias || tensor.part == (modules.size() > 1 ? gamma : filters))) {
      const std::vector<float> factors = stored(layer_.start.pytorch_scale, tensor.filters.count, tensor.filters.count);
      for (size_t i = 0; i < values.size(); ++i) values[i] *= factors[i / (values.size() / factors.size())];
    }
    return values;
  }

 private:
  std::vector<float> stored(const std::string& name, size_t count, size_t rows) const {
    const auto found = file_.tensors.find(name);
    if (found == file_.tensors.end() || found->second.values.size() != count || found->second.shape.empty() ||
        found->second.shape[0] != rows)
      refuse(name);
    if (!std::ranges::all_of(found->second.values, [](float value) { return std::isfinite(value); }))
      fail(ErrorKind::weights, {path_}, "'{}' is not finite", name);
    return found->second.values;
  }

  [[noreturn]] void refuse(const std::string& name) const {
    fail(ErrorKind::weights, {path_}, "is for another backbone: its '{}' is missing, or does not fit line {} of {}",
         name, layer_.place.line, layer_.place.file);
  }

  const Safetensors& file_;
  const std::string& path_;
  const Layer& layer_;
};

LoadedWeights load_state_dict(Parameters& parameters, const Safetensors& file, const std::string& path) {
  const Blueprint& blueprint = parameters.blueprint();
  LoadedWeights loaded;
  bool any = false;
  for (int number = 0; number < blueprint.size(); ++number) {
    const Layer& layer = blueprint.layer(number);
    if (!blueprint.stores_weights(number) || !layer.start.input_mean.empty()) continue;
    if (layer.start.pytorch_names.empty()) {
      loaded.fresh_layers.push_back(number);
      continue;
    }
    for (size_t place = 0; const ParameterTensor& tensor : parameters.tensors(number))
      parameters.set(tensor, parameters.values(), StateDict(file, path, layer).values_of(tensor, place++));
    parameters.batches_averaged[number] = Parameters::kSettled;
    any = true;
  }
  if (!any)
    fail(ErrorKind::weights, {path},
         "has PyTorch's names, but no layer of {} says which are its own; give each a key such as "
         "pytorch_names=conv1,bn1",
         blueprint.file());
  return loaded;
}

}  // namespace

LoadedWeights load_starting_weights(Parameters& parameters, const std::string& path, const Blueprint& trained_with,
                                    const Warn& warn, bool lenient) {
  if (looks_like_safetensors(path)) {
    // A checkpoint is refused below, by name.
    if (const Safetensors file = read_safetensors(path); !file.metadata.contains("network"))
      return load_state_dict(parameters, file, path);
  }
  InputFile file(path);
  return load_some_weights(parameters, file, trained_with, warn, lenient);
}

}  // namespace dusknet
