#include "engine/network/weights_file.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

#include "engine/core/error.h"
#include "engine/core/file.h"

namespace dusknet {
namespace {

struct WeightsHeader {
  std::uint64_t images_seen = 0;
  bool transposed = false;  // the oldest files store [connected] weights as [inputs][outputs]
};

WeightsHeader read_weights_header(InputFile& file) {
  if (file.size() < 16) {
    fail(ErrorKind::weights, {file.name()},
         "has only {} bytes, too few for a weights file; was its download cut short?", file.size());
  }
  const auto [major, minor, revision] = file.read<std::array<std::int32_t, 3>>();
  // PyTorch writes a zip archive, and used to write a pickle.
  if (major == ('P' | 'K' << 8 | 3 << 16 | 4 << 24) || (major & 0xFFFFFF) == 0x8A0280)
    fail(ErrorKind::weights, {file.name()},
         "is a PyTorch file or a zip archive, not Darknet weights; export a PyTorch model to ONNX, and name that file");
  if (minor == 0 && (revision & 0xFFFF) == ('{' | '"' << 8))  // a length, and then JSON
    fail(ErrorKind::weights, {file.name()},
         "is a checkpoint; continue its run with --resume, or name the last.weights beside it");
  // The oldest files hold the learning rate and momentum here, as floats.
  const auto plausible = [](std::int32_t word) { return word >= 0 && std::bit_cast<float>(word) <= 10; };
  const auto text = [](std::int32_t word) {
    for (const char letter : std::bit_cast<std::array<char, 4>>(word)) {
      if ((letter < ' ' || letter > '~') && letter != '\n' && letter != '\r') return false;
    }
    return true;
  };
  if (!plausible(major) || !plausible(minor) || (text(major) && text(minor) && text(revision))) {
    fail(
        ErrorKind::weights, {file.name()},
        "is not a Darknet weights file; check the order of the arguments, and that a download did not save a web page");
  }
  const bool wide_count = major < 1000 && minor < 1000 && major * 10 + minor >= 2;
  return {wide_count ? file.read<std::uint64_t>() : file.read<std::uint32_t>(), major > 1000 || minor > 1000};
}

void write_weights_header(OutputFile& file, std::uint64_t images_seen) {
  constexpr std::array<std::int32_t, 3> kVersion{0, 2, 5};
  file.write(kVersion.data(), sizeof kVersion);
  file.write(&images_seen, sizeof images_seen);
}

using Part = ParameterTensor::Part;

// Which blocks a file has. Its length tells them apart.
enum class Dialect {
  as_configured,     // none for dontload and dontloadscales
  complete,          // all, as training writes them
  no_batchnorm_bias  // the original Darknet's [batchnorm]
};

bool in_file(const Blueprint& blueprint, const ParameterTensor& tensor, Dialect dialect) {
  const Layer& layer = blueprint.layer(tensor.layer);
  if (dialect == Dialect::complete) return true;
  if (dialect == Dialect::no_batchnorm_bias && layer.kind == "batchnorm" && tensor.part == Part::bias) return false;
  return !layer.dont_load && (!layer.dont_load_scales || tensor.part == Part::bias || tensor.part == Part::filters);
}

// The bytes before each layer, and after the last.
std::vector<size_t> boundaries(const Blueprint& blueprint, Dialect dialect) {
  std::vector<size_t> bytes{0};
  for (int layer = 0; layer < blueprint.size(); ++layer) {
    bytes.push_back(bytes.back());
    for (const ParameterTensor& tensor : stored_tensors(blueprint, layer)) {
      if (in_file(blueprint, tensor, dialect)) bytes.back() += tensor.count() * sizeof(float);
    }
  }
  return bytes;
}

Dialect guess_dialect(const Blueprint& blueprint, size_t bytes) {
  for (const Dialect dialect : {Dialect::as_configured, Dialect::complete, Dialect::no_batchnorm_bias}) {
    if (boundaries(blueprint, dialect).back() == bytes) return dialect;
  }
  return Dialect::as_configured;
}

std::vector<float> transposed(const std::vector<float>& matrix, size_t rows) {
  std::vector<float> result(matrix.size());
  const size_t columns = matrix.size() / rows;
  for (size_t i = 0; i < matrix.size(); ++i) result[i % columns * rows + i / columns] = matrix[i];
  return result;
}

class Reader {
 public:
  Reader(InputFile& file, const Blueprint& blueprint)
      : file_(file),
        blueprint_(blueprint),
        header_(read_weights_header(file)),
        dialect_(guess_dialect(blueprint, file.remaining())),
        boundaries_(boundaries(blueprint, dialect_)),
        bytes_(file.remaining()) {}

  std::uint64_t images_seen() const { return header_.images_seen; }
  bool fits() const { return bytes_ == boundaries_.back(); }
  bool ends_between_layers() const { return std::ranges::binary_search(boundaries_, bytes_); }
  int whole_layers() const {
    return static_cast<int>(std::ranges::upper_bound(boundaries_, bytes_) - boundaries_.begin()) - 1;
  }
  std::string sizes() const {
    return formatted("has {} bytes, but {} needs {}", file_.size(), blueprint_.file(),
                     file_.size() - bytes_ + boundaries_.back());
  }
  bool has(const ParameterTensor& tensor) const { return in_file(blueprint_, tensor, dialect_); }

  // The file's next block, which lasts until the next call.
  std::span<const float> read(const ParameterTensor& tensor) {
    values_.resize(tensor.count());
    file_.read(values_.data(), values_.size() * sizeof(float));
    const Layer& layer = blueprint_.layer(tensor.layer);
    if (tensor.part == Part::filters && (layer.flipped || (header_.transposed && layer.kind == "connected"))) {
      values_ = transposed(values_, tensor.filters.depth());
    }
    return values_;
  }

 private:
  InputFile& file_;
  const Blueprint& blueprint_;
  WeightsHeader header_;
  Dialect dialect_;
  std::vector<size_t> boundaries_;
  size_t bytes_;
  std::vector<float> values_;
};

// A negative variance is the usual sign of bytes that were meant for another tensor.
void check_values(const ParameterTensor& tensor, std::span<const float> values, const InputFile& file) {
  const float lowest = tensor.part == Part::variance ? -1e-5F : -INFINITY;
  int wrong = 0;
  for (const float value : values) wrong |= static_cast<int>(!(value > lowest)) | static_cast<int>(!(value < INFINITY));
  if (wrong == 0) return;
  fail(ErrorKind::weights, {file.name()},
       "{} holds NaN, infinite or impossible values; the file is for another cfg, or its training diverged",
       tensor.name());
}

}  // namespace

void load_weights(Parameters& parameters, InputFile& file, const Warn& warn, bool lenient) {
  const Blueprint& blueprint = parameters.blueprint();
  Reader reader(file, blueprint);
  if (!reader.fits()) {
    fail(ErrorKind::weights, {file.name()}, "{}; {}", reader.sizes(),
         reader.ends_between_layers()
             ? formatted("it holds only the first {} layers, which is enough to start training", reader.whole_layers())
             : "it was trained with another cfg or number of classes, or is not whole");
  }
  for (int layer = 0; layer < blueprint.size(); ++layer) {
    const std::span<const ParameterTensor> tensors = parameters.tensors(layer);
    if (!std::ranges::all_of(tensors, [&](const ParameterTensor& tensor) { return reader.has(tensor); }))
      parameters.initialize(layer, 0);
    if (!tensors.empty() && !reader.has(tensors.back()) && blueprint.layer(layer).dont_load) {
      if (!lenient)
        fail(ErrorKind::cfg, blueprint.layer(layer).place,
             "dontload=1 leaves this layer untrained; give weights that have it, as training writes them");
      warn(located(blueprint.layer(layer).place, "dontload=1 leaves this layer untrained"));
    }
    for (const ParameterTensor& tensor : tensors) {
      if (!reader.has(tensor)) continue;
      const std::span<const float> values = reader.read(tensor);
      check_values(tensor, values, file);
      parameters.set(tensor, parameters.values(), values);
    }
  }
}

LoadedWeights load_some_weights(Parameters& parameters, InputFile& file, const Blueprint& trained_with,
                                const Warn& warn, bool lenient) {
  const Blueprint& blueprint = parameters.blueprint();
  Reader reader(file, trained_with);
  int layers = std::min(reader.whole_layers(), blueprint.size());
  if (!reader.ends_between_layers()) {
    if (!lenient)
      fail(ErrorKind::weights, {file.name()},
           "{}, and does not end at a layer; if it is whole, name the cfg that it was trained with as --weights-cfg",
           reader.sizes());
    // With another number of classes, everything from the first layer that depends on it would be misread.
    for (const int layer : trained_with.class_layers()) layers = std::min(layers, layer);
    warn(located({file.name()}, formatted("{}, so only the first {} layers are loaded; if it was trained with another "
                                          "cfg, name that with --weights-cfg",
                                          reader.sizes(), layers)));
  }
  std::vector<bool> loaded(blueprint.size());
  for (int layer = 0; layer < layers; ++layer) {
    const bool same = blueprint.stores_weights(layer) && blueprint.weights(layer) == trained_with.weights(layer);
    const std::vector<ParameterTensor> tensors = stored_tensors(trained_with, layer);
    for (size_t i = 0; i < tensors.size(); ++i) {
      if (!reader.has(tensors[i])) continue;
      const std::span<const float> values = reader.read(tensors[i]);
      check_values(tensors[i], values, file);
      if (!same) continue;
      parameters.set(parameters.tensors(layer)[i], parameters.values(), values);
      loaded[layer] = true;
      if (tensors[i].part == Part::variance) parameters.batches_averaged[layer] = Parameters::kSettled;
    }
  }
  if (std::ranges::count(loaded, true) == 0)
    fail(ErrorKind::weights, {file.name()}, "{}, and not one layer of it fits", reader.sizes());
  LoadedWeights result{reader.images_seen(), {}};
  for (int layer = 0; layer < blueprint.size(); ++layer) {
    if (blueprint.stores_weights(layer) && !loaded[layer]) result.fresh_layers.push_back(layer);
  }
  return result;
}

void save_weights(const Parameters& parameters, const std::string& path, std::uint64_t images_seen, int layers,
                  const float* block) {
  OutputFile file(path);
  write_weights_header(file, images_seen);
  for (const ParameterTensor& tensor : parameters.tensors()) {
    if (tensor.layer >= layers) break;
    std::vector<float> values = parameters.get(tensor, block != nullptr ? block : parameters.values());
    if (tensor.part == Part::filters && parameters.blueprint().layer(tensor.layer).flipped)
      values = transposed(values, tensor.filters.count);
    file.write(values.data(), values.size() * sizeof(float));
  }
  file.commit();
}

}  // namespace dusknet
