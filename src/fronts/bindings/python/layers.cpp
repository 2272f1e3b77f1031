// A Python Layer or Loss, as the library's CustomLayer or CustomLoss.

#include "binding.h"

namespace dusknet::python {
namespace {

using Shapes = std::vector<CustomLayer::Shape>;

// Any thread may drop the last reference.
std::shared_ptr<nb::object> shared(nb::handle object) {
  return {new nb::object(nb::borrow(object)), [](nb::object* held) {
            const nb::gil_scoped_acquire gil;
            delete held;
          }};
}

Floats as_floats(nb::handle values) {
  return nb::cast<Floats>(nb::module_::import_("numpy").attr("array")(values, "dtype"_a = "float32", "order"_a = "C"));
}

// While a network is built, an exception is a fault of its cfg, and gets the section's line.
template <class Call>
auto as_cfg_error(const Call& call) {
  const nb::gil_scoped_acquire gil;
  try {
    return call();
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    throw Error(ErrorKind::cfg, nb::repr(error.value()).c_str());
  }
}

template <class Base>
class Adapter : public Base {
 public:
  explicit Adapter(nb::handle own) : own_(shared(own)) {}

  std::map<std::string, Tensor> parameters(const Shapes& inputs) const final {
    return as_cfg_error([&] {
      std::map<std::string, Tensor> starts;
      Axes axes;
      for (const auto [name, value] : nb::cast<nb::dict>(own_->attr("parameters")(*tuples(inputs)))) {
        const Floats array = as_floats(value);
        starts[axes.emplace_back(nb::cast<std::string>(name), array.ndim()).first] = to_tensor(array);
      }
      if (parameter_axes_.empty()) parameter_axes_ = axes;
      return starts;
    });
  }

 protected:
  static nb::list tuples(const Shapes& shapes) {
    nb::list list;
    for (const auto& [n, c, h, w] : shapes) list.append(nb::make_tuple(n, c, h, w));
    return list;
  }

  // Calls method(*first, *inputs, **parameters). A Ctrl-C in it is raised again afterwards, so that a run can be saved.
  nb::object call(const char* method, const nb::list& first, const LayerTensors& values) const {
    const auto attempt = [&] {
      nb::dict parameters;
      for (const auto& [name, axes] : parameter_axes_) {
        const Tensor& own = values.parameters.at(name);
        parameters[name.c_str()] = to_numpy(own.values, std::span(own.shape).first(axes));
      }
      return own_->attr(method)(*first, *nb::cast(to_numpy(values.inputs)), **parameters);
    };
    try {
      return attempt();
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_KeyboardInterrupt)) throw;
    }
    nb::object result = attempt();
    PyErr_SetInterrupt();
    return result;
  }

  // From item `first` of what a method returned.
  void take_gradients(const nb::object& returned, size_t first, LayerTensors& gradients) const {
    const nb::list items = nb::isinstance<nb::tuple>(returned) || nb::isinstance<nb::list>(returned)
                               ? nb::list(returned)
                               : nb::list(nb::make_tuple(returned));
    if (items.size() != first + gradients.inputs.size() + parameter_axes_.size())
      throw Error(ErrorKind::argument,
                  "a layer of your own must return a gradient for each input, and then for each parameter");
    for (Tensor& gradient : gradients.inputs) gradient = to_tensor(as_floats(items[first++]));
    for (const auto& [name, axes] : parameter_axes_) gradients.parameters[name] = to_tensor(as_floats(items[first++]));
  }

  std::shared_ptr<nb::object> own_;

 private:
  using Axes = std::vector<std::pair<std::string, size_t>>;
  mutable Axes parameter_axes_;  // in the user's order; the GIL guards it
};

class PythonLayer final : public Adapter<CustomLayer> {
 public:
  using Adapter::Adapter;

  Shape output_shape(const Shapes& inputs) const override {
    return as_cfg_error([&] {
      Shape shape{};
      if (!nb::try_cast(own_->attr("output_shape")(*tuples(inputs)), shape))
        throw Error(ErrorKind::cfg, "output_shape must return (batch, channels, height, width)");
      return shape;
    });
  }
  void forward(LayerTensors& values) const override {
    const nb::gil_scoped_acquire gil;
    values.output = to_tensor(as_floats(call("forward", nb::list(), values)));
  }
  void backward(const LayerTensors& values, LayerTensors& gradients) const override {
    const nb::gil_scoped_acquire gil;
    take_gradients(call("backward", nb::list(nb::make_tuple(to_numpy(gradients.output))), values), 0, gradients);
  }
};

nb::object to_python(const LossTargets& targets) {
  if (!targets.labels.empty()) return nb::cast(targets.labels);
  if (targets.masks.empty()) return nb::cast(to_numpy(targets.values));
  std::vector<std::uint8_t> classes;
  for (const Mask& mask : targets.masks) classes.insert(classes.end(), mask.classes.begin(), mask.classes.end());
  return nb::cast(to_numpy(std::move(classes), std::array{static_cast<int>(targets.masks.size()),
                                                          targets.masks[0].height, targets.masks[0].width}));
}

class PythonLoss final : public Adapter<CustomLoss> {
 public:
  // The gradient check gives its targets here, as Python has them.
  PythonLoss(nb::handle own, nb::handle targets) : Adapter(own), targets_(shared(targets)) {}

  double loss(const LayerTensors& values, const LossTargets& targets, LayerTensors& gradients) const override {
    const nb::gil_scoped_acquire gil;
    const nb::object returned =
        call("loss", nb::list(nb::make_tuple(targets_->is_none() ? to_python(targets) : *targets_)), values);
    take_gradients(returned, 1, gradients);
    return nb::cast<double>(nb::float_(returned[0]));
  }

 private:
  std::shared_ptr<nb::object> targets_;
};

std::shared_ptr<const CustomLayer> adapted(nb::handle layer, nb::handle targets) {
  const nb::module_ classes = nb::module_::import_("dusknet.layers");
  if (nb::isinstance(layer, classes.attr("Layer"))) return std::make_shared<PythonLayer>(layer);
  if (!nb::isinstance(layer, classes.attr("Loss")))
    throw Error(ErrorKind::argument, "a layer of your own must derive from dusknet.Layer or dusknet.Loss");
  return std::make_shared<PythonLoss>(layer, targets);
}

}  // namespace

Tensor to_tensor(const Floats& array) {
  if (array.ndim() > 4) throw Error(ErrorKind::argument, "an array may have at most four axes");
  Tensor tensor{.shape = {1, 1, 1, 1}, .values = {array.data(), array.data() + array.size()}};
  std::ranges::copy(shape_of(array), tensor.shape.begin());
  return tensor;
}

CustomLayers to_custom_layers(const nb::dict& makers) {
  CustomLayers layers;
  for (const auto [name, maker] : makers) {
    layers[nb::str(name).c_str()] = [make = shared(maker)](const LayerKeys& keys) {
      return as_cfg_error([&] {
        nb::dict arguments;
        for (const std::string& key : keys.unread())
          arguments[text(key)] = nb::module_::import_("dusknet.layers").attr("_key_value")(text(keys.text(key, "")));
        return adapted((*make)(**arguments), nb::none());
      });
    };
  }
  return layers;
}

void bind_layers(nb::module_& module) {
  const auto check = [](nb::handle layer, const nb::args& arrays, nb::handle targets) {
    std::vector<Tensor> inputs;
    for (const nb::handle array : arrays) inputs.push_back(to_tensor(as_floats(array)));
    const std::shared_ptr<const CustomLayer> own = adapted(layer, targets);
    if (targets.is_none() && dynamic_cast<const CustomLoss*>(own.get()) != nullptr)
      throw Error(ErrorKind::argument, "to check a loss, give its targets");
    check_gradients(*own, inputs);
  };
  module.def("check_gradients", check, "layer"_a, "inputs"_a, "targets"_a = nb::none(),
             nb::sig("def check_gradients(layer: object, *inputs: object, targets: object | None = None) -> None"),
             "Compares a Layer's or a Loss's gradients with finite differences at these inputs, and raises an Error "
             "that names the first value that is wrong.");
}

}  // namespace dusknet::python
