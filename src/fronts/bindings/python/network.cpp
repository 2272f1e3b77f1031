#include <algorithm>
#include <mutex>

#include "keywords.h"

namespace dusknet::python {
namespace {

// With the GIL released, nothing else would keep two Python threads out of one Network.
struct Guarded {
  template <class Method, class... Arguments>
  auto operator()(Method method, Arguments&&... arguments) {
    const nb::gil_scoped_release release;
    const std::lock_guard lock(*mutex);
    return (network.*method)(std::forward<Arguments>(arguments)...);
  }

  Network network;
  std::unique_ptr<std::mutex> mutex = std::make_unique<std::mutex>();
};

Mode mode(bool training) { return training ? Mode::training : Mode::inference; }

// In Python only a convolution's weights keep their last axes of length 1, so a bias has one axis.
Result<float> parameter_array(const std::string& name, Tensor tensor) {
  size_t rank = 4;
  while (rank > 1 && tensor.shape[rank - 1] == 1 && !name.ends_with(".weights")) --rank;
  return to_numpy(std::move(tensor.values), std::span(tensor.shape).first(rank));
}

}  // namespace

// make(source, options, seed) is one of Network's static functions.
template <class Source, class Make>
static void bind_maker(nb::class_<Guarded>& type, const char* name, const char* source, const char* source_type,
                       const Fields<Options>& fields, const char* doc, Make make) {
  const auto call = [=](const Source& from, std::uint64_t seed, const nb::kwargs& given) {
    Keywords keywords(given);
    const Options options = keywords.read_options(fields);
    keywords.finish();
    return without_gil([&] { return Guarded{make(from, options, seed)}; });
  };
  const Signature signature(
      std::string(name) + "(" + source + ": " + source_type + ", *, seed: int = 0" + kLayersKeyword, "Network", doc,
      fields);
  type.def_static(name, call, nb::arg(source), nb::kw_only(), "seed"_a = 0, "keywords"_a, signature.sig(),
                  signature.doc());
}

void bind_network(nb::module_& module) {
  using Text = const std::string&;
  nb::class_<Guarded> type(module, "Network",
                           "A network to train with a loop of your own, or to look inside. Arrays are NCHW.");
  bind_maker<Path>(type, "from_file", "cfg", "str | os.PathLike", network_fields(), "With fresh parameters.",
                   Network::from_file);
  bind_maker<std::string>(type, "from_text", "cfg_text", "str", network_fields(), "With fresh parameters.",
                          Network::from_text);
  bind_maker<NetworkSpec>(type, "from_spec", "spec", "NetworkSpec", network_fields(),
                          "With the spec's tensors, and fresh parameters elsewhere.", Network::from_spec);
  bind_maker<Path>(type, "load", "model", "str | os.PathLike", model_fields(),
                   "A run's folder, an .onnx file or 'yolox-nano', with its weights.", Network::load);
  type.def(
          "spec", [](Guarded& call) { return call(&Network::spec); }, "Its description, with the latest parameters.")
      .def(
          "load_weights",
          [](Guarded& call, const Path& path, const std::optional<Path>& cfg) {
            return call(&Network::load_weights, path, cfg.value_or(""));
          },
          "path"_a, "weights_cfg"_a = nb::none(),
          "A whole weights file, or its first layers. Returns the layers that it did not hold.")
      .def(
          "save_weights", [](Guarded& call, const Path& path) { call(&Network::save_weights, path); }, "path"_a,
          "Under the cfg's ema_decay, the moving average of the parameters.")
      .def_prop_ro("layers", [](Guarded& call) { return call(&Network::layers); })
      .def(
          "resize",
          [](Guarded& call, int batch, int width, int height, bool training) {
            call(&Network::resize, batch, width, height, mode(training));
          },
          "batch"_a, "width"_a, "height"_a, nb::kw_only(), "training"_a = false)
      .def_prop_ro("input_shape", [](Guarded& call) { return call(&Network::input_shape); })
      .def(
          "output_shape", [](Guarded& call, int layer) { return call(&Network::output_shape, layer); }, "layer"_a)
      .def(
          "forward",
          [](Guarded& call, const Floats& x, bool training) {
            return to_numpy(call(&Network::forward, to_view(x), mode(training)));
          },
          "x"_a, nb::kw_only(), "training"_a = false,
          "Returns what the cfg's losses read, or else the last layer's output.")
      .def(
          "output", [](Guarded& call, int layer) { return to_numpy(call(&Network::output, layer)); }, "layer"_a,
          "Any layer's, from the last forward.")
      .def(
          "backward",
          [](Guarded& call, const std::vector<Floats>& gradients) {
            std::vector<TensorView> views;
            views.reserve(gradients.size());
            for (const Floats& gradient : gradients) views.push_back(to_view(gradient));
            return to_numpy(
                call(static_cast<Tensor (Network::*)(const std::vector<TensorView>&)>(&Network::backward), views));
          },
          "gradients"_a, "Takes a gradient for each array that forward returned, and returns the input's.")
      .def(
          "backward_from_targets",
          [](Guarded& call, const Floats& targets) { return call(&Network::backward_from_targets, to_view(targets)); },
          "targets"_a, "The cfg's own loss on [image][class] targets. Returns its mean.")
      .def(
          "backward_from_labels",
          [](Guarded& call, const std::vector<std::vector<Label>>& labels) {
            return call(&Network::backward_from_labels, labels);
          },
          "labels"_a, "The same for a detector, with a list of labels for each image.")
      .def(
          "backward_from_masks",
          [](Guarded& call, const std::vector<MaskArray>& arrays) {
            std::vector<Mask> masks(arrays.size());
            std::ranges::transform(arrays, masks.begin(), to_mask);
            return call(&Network::backward_from_masks, masks);
          },
          "masks"_a,
          "The same with cross-entropy for each pixel, from a (height, width) array of classes for each image.")
      .def(
          "update", [](Guarded& call, std::optional<float> rate) { return call(&Network::update, rate); },
          "learning_rate"_a = nb::none(),
          "One step of the cfg's optimiser, by default at the cfg's rate, which it returns. Clears the gradients.")
      .def_prop_ro("parameter_names", [](Guarded& call) { return call(&Network::parameter_names); })
      .def(
          "parameter", [](Guarded& call, Text name) { return parameter_array(name, call(&Network::parameter, name)); },
          "name"_a, "A copy.")
      .def(
          "set_parameter",
          [](Guarded& call, Text name, const Floats& values) {
            call(&Network::set_parameter, name, to_tensor(values));
          },
          "name"_a, "values"_a)
      .def(
          "gradient", [](Guarded& call, Text name) { return parameter_array(name, call(&Network::gradient, name)); },
          "name"_a, "Summed over the images since the last update.");
}

}  // namespace dusknet::python
