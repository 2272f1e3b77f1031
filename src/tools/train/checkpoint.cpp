#include "tools/train/checkpoint.h"

#include <algorithm>

#include "engine/core/file.h"
#include "engine/core/text.h"
#include "tools/formats/safetensors_writer.h"
#include "tools/model/uneven_layers.h"

namespace dusknet {
namespace {

constexpr const char* kFormat = "dusknet-checkpoint";
constexpr int kVersion = 1;

std::vector<size_t> stored_shape(const ParameterTensor& tensor) {
  const std::vector<int> sides = tensor.sides();
  return {sides.begin(), sides.end()};
}

// Calls visit(name, tensor, block) for the parameters and the optimiser's state.
template <class Visit>
void for_tensors(const Parameters& parameters, const Optimizer& optimizer, const Visit& visit) {
  for (const ParameterTensor& tensor : parameters.tensors()) {
    visit(tensor.name(), tensor, parameters.values());
    const Blueprint& blueprint = parameters.blueprint();
    if (!tensor.learned() || (blueprint.training().kept_views > 0 && tensor.layer < blueprint.first_unfrozen()))
      continue;
    for (const auto& [name, block] : optimizer.moments()) visit(formatted("{}.{}", tensor.name(), name), tensor, block);
  }
}

// Empty if the file is missing or damaged.
Metadata metadata_of(const std::string& path) {
  try {
    return is_file(path) ? read_safetensors(path).metadata : Metadata();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::weights) throw;
    return {};
  }
}

void check_origin(Metadata& metadata, const Blueprint& blueprint, const std::string& path) {
  if (metadata["format"] != kFormat) fail(ErrorKind::weights, {path}, "is not a dusknet checkpoint");
  if (metadata["version"] != std::to_string(kVersion)) {
    fail(ErrorKind::weights, {path}, "has format version {}, but this dusknet reads version {}; use a newer one",
         metadata["version"], kVersion);
  }
  const std::string network = network_identity(blueprint);
  if (metadata["network"] == network) return;
  const std::vector<std::string_view> stored = split(metadata["network"], "\n"), own = split(network, "\n");
  const auto [theirs, ours] = std::ranges::mismatch(stored, own);
  const auto line = [](auto at, auto end) { return at == end || at->empty() ? "no more layers" : *at; };
  fail(ErrorKind::weights, {path}, "is from another network: it has '{}' where {} has '{}'", line(theirs, stored.end()),
       blueprint.file(), line(ours, own.end()));
}

}  // namespace

std::string network_identity(const Blueprint& blueprint) {
  std::string text;
  for (int number = 0; number < blueprint.size(); ++number) {
    const Layer& layer = blueprint.layer(number);
    text += formatted("layer {} [{}] {} from", number, layer.kind, layer.description());
    for (const int source : layer.inputs) text += formatted(" {}", source);
    if (const auto* head = dynamic_cast<const HeadLayer*>(&layer)) {
      constexpr Shape kAsWritten{.n = 1, .c = 1, .h = 1, .w = 1};
      for (const Box& anchor : head->anchors(kAsWritten, kAsWritten))
        text += formatted(" {}x{}", anchor.width, anchor.height);
    }
    text += '\n';
  }
  return text;
}

void save_checkpoint(const std::string& path, const Parameters& parameters, const Optimizer& optimizer,
                     const RunState& state) {
  const std::vector<int>& averaged = parameters.batches_averaged;
  std::vector<TensorSource> tensors{
      {"batches_averaged", {averaged.size()}, [&] { return std::vector<float>(averaged.begin(), averaged.end()); }}};
  for_tensors(parameters, optimizer, [&](const std::string& name, const ParameterTensor& tensor, const float* block) {
    tensors.push_back(
        {name, stored_shape(tensor), [&parameters, &tensor, block] { return parameters.get(tensor, block); }});
  });
  if (const std::optional<Whitening>& whitening = optimizer.whitening)
    tensors.push_back({"whitening", {whitening->state_size()}, [&] { return whitening->state(); }});
  if (const std::vector<int>& exact = parameters.exact_layers; parameters.backend().int16())
    tensors.push_back({"exact_layers", {exact.size()}, [&] { return std::vector<float>(exact.begin(), exact.end()); }});
  if (state.safe_to_mirror.any()) {
    std::vector<float> flags(parameters.blueprint().classes());
    for (size_t id = 0; id < std::min(flags.size(), state.safe_to_mirror.size()); ++id)
      flags[id] = state.safe_to_mirror[id] ? 1 : 0;
    tensors.push_back({"safe_to_mirror", {flags.size()}, [flags] { return flags; }});
  }
  const Metadata metadata{{"format", kFormat},
                          {"version", std::to_string(kVersion)},
                          {"network", network_identity(parameters.blueprint())},
                          {"seed", std::to_string(state.seed)},
                          {"step", std::to_string(state.step)},
                          {"updates", std::to_string(optimizer.updates)},
                          {"images_seen", std::to_string(state.images_seen)},
                          {"best_score", formatted("{}", state.best_score)}};
  write_safetensors(path, metadata, tensors);
}

bool is_checkpoint(const std::string& path) { return metadata_of(path)["format"] == kFormat; }

bool checkpoint_is_at(const std::string& path, std::uint64_t images_seen) {
  return metadata_of(path)["images_seen"] == std::to_string(images_seen);
}

RunState load_checkpoint(const std::string& path, Parameters& parameters, Optimizer& optimizer) {
  Safetensors file = read_safetensors(path);
  check_origin(file.metadata, parameters.blueprint(), path);
  const auto values = [&](const std::string& name, const std::vector<size_t>& shape) -> const std::vector<float>& {
    const StoredTensor& stored = file.tensors[name];
    if (stored.shape != shape) {
      fail(ErrorKind::weights, {path}, "is from another network or optimiser: its '{}' is missing, or does not fit {}",
           name, parameters.blueprint().file());
    }
    if (!std::ranges::all_of(stored.values, [](float value) { return std::isfinite(value); }))
      fail(ErrorKind::weights, {path}, "is damaged: '{}' is not finite", name);
    return stored.values;
  };
  const auto number = [&](const char* key, double least, double most) {
    const std::optional<double> value = parse_number(file.metadata[key]);
    if (!value || *value < least || *value > most)
      fail(ErrorKind::weights, {path}, "is damaged: '{}' is missing or out of range", key);
    return *value;
  };

  for_tensors(parameters, optimizer, [&](const std::string& name, const ParameterTensor& tensor, float* block) {
    parameters.set(tensor, block, values(name, stored_shape(tensor)));
  });
  std::ranges::transform(values("batches_averaged", {parameters.batches_averaged.size()}),
                         parameters.batches_averaged.begin(),
                         [](float count) { return static_cast<int>(clamped<float>(count, 0, Parameters::kSettled)); });
  if (std::optional<Whitening>& whitening = optimizer.whitening)
    whitening->set_state(values("whitening", {whitening->state_size()}));
  // The exact layers were chosen from the run's first weights. A run that had no int16 has not chosen yet.
  if (file.tensors.contains("exact_layers")) {
    std::ranges::transform(values("exact_layers", {parameters.exact_layers.size()}), parameters.exact_layers.begin(),
                           [](float flag) { return flag != 0 ? 1 : 0; });
  } else {
    keep_uneven_layers_exact(parameters, /*for_training=*/true);
  }
  optimizer.updates = static_cast<int>(number("updates", 0, 0x1p31 - 2));
  RunState state{.seed = static_cast<std::uint64_t>(number("seed", 0, 0x1p53)),
                 .step = static_cast<int>(number("step", 0, 0x1p31 - 2)),
                 .images_seen = static_cast<std::uint64_t>(number("images_seen", 0, 0x1p53)),
                 .best_score = number("best_score", -1, 1)};
  const std::vector<float>& flags = file.tensors["safe_to_mirror"].values;
  for (size_t id = 0; id < std::min(flags.size(), state.safe_to_mirror.size()); ++id)
    state.safe_to_mirror[id] = flags[id] != 0;
  return state;
}

}  // namespace dusknet
