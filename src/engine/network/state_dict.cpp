#include "engine/network/weights_file.h"

#include <algorithm>

#include "engine/formats/safetensors.h"

namespace dusknet {
namespace {

std::string name_in_pytorch(const ParameterTensor& tensor, const std::vector<std::string>& modules) {
  constexpr const char* kFields[] = {"bias", "weight", "running_mean", "running_var",
                                     "weight"};  // in the order of Part
  return formatted("{}.{}", tensor.part == ParameterTensor::Part::filters ? modules.front() : modules.back(),
                   kFields[static_cast<size_t>(tensor.part)]);
}

std::vector<float> values_of(const ParameterTensor& tensor, const Layer& layer, const Safetensors& file,
                             const std::string& path) {
  using enum ParameterTensor::Part;
  const std::vector<std::string>& modules = layer.start.pytorch_names;
  const std::string name = name_in_pytorch(tensor, modules);
  const auto stored = file.tensors.find(name), own_bias = file.tensors.find(modules.front() + ".bias");
  if (stored == file.tensors.end() && tensor.part == bias && modules.size() == 1)
    return std::vector<float>(tensor.count());
  if (stored == file.tensors.end() || stored->second.values.size() != tensor.count() || stored->second.shape.empty() ||
      stored->second.shape[0] != static_cast<size_t>(tensor.filters.count)) {
    fail(ErrorKind::weights, {path}, "is for another backbone: its '{}' is missing, or does not fit line {} of {}",
         name, layer.place.line, layer.place.file);
  }
  std::vector<float> values = stored->second.values;
  // A bias before batch norm only moves the mean.
  if (tensor.part == mean && own_bias != file.tensors.end() && own_bias->second.values.size() == values.size())
    std::ranges::transform(values, own_bias->second.values, values.begin(), std::minus());
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); }))
    fail(ErrorKind::weights, {path}, "'{}' is not finite", name);
  return values;
}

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
    for (const ParameterTensor& tensor : parameters.tensors(number))
      parameters.set(tensor, parameters.values(), values_of(tensor, layer, file, path));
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
