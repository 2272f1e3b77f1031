#include <nanobind/stl/map.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>

#include "keywords.h"

namespace dusknet::python {
namespace {

using Section = NetworkSpec::Section;

// As a cfg writes it: True is 1, and a list has commas.
std::string cfg_value(nb::handle value) {
  if (nb::isinstance<nb::bool_>(value)) return value.is(Py_True) ? "1" : "0";
  if (nb::isinstance<nb::str>(value) || !nb::hasattr(value, "__iter__")) return nb::str(value).c_str();
  std::string list;
  for (const nb::handle item : value) list += (list.empty() ? "" : ",") + cfg_value(item);
  return list;
}

std::vector<NetworkSpec::Key> cfg_keys(const nb::kwargs& given) {
  std::vector<NetworkSpec::Key> keys;
  for (const auto [name, value] : given) keys.emplace_back(nb::str(name).c_str(), cfg_value(value));
  return keys;
}

std::map<std::string, std::string> keys_of(const Section& section) {
  std::map<std::string, std::string> keys;
  for (const NetworkSpec::Key& key : section.keys) keys[key.name] = key.value;
  return keys;
}

auto layers_of(const NetworkSpec& spec) {
  std::vector<std::tuple<std::string, std::map<std::string, std::string>, std::vector<int>>> layers;
  layers.reserve(spec.layers.size());
  for (const Section& layer : spec.layers) layers.emplace_back(layer.name, keys_of(layer), layer.inputs);
  return layers;
}

}  // namespace

void bind_spec(nb::module_& module) {
  nb::class_<NetworkSpec>(module, "NetworkSpec", "A network's description: what a cfg says, as data.")
      .def(
          "__init__",
          [](NetworkSpec* self, const nb::kwargs& keys) {
            new (self) NetworkSpec{.net = {"net", cfg_keys(keys)}};
          },
          "keys"_a, nb::sig("def __init__(self, **keys: object) -> None"), "With no layers, and these keys in [net].")
      .def_static(
          "parse", [](std::string_view cfg) { return NetworkSpec::parse(cfg, "<cfg in memory>", warn_in_python); },
          "cfg_text"_a)
      .def_static(
          "load", [](const Path& cfg) { return NetworkSpec::load(cfg, warn_in_python); }, "cfg"_a)
      .def(
          "add",
          [](NetworkSpec& self, const std::string& section, const std::vector<int>& reads, const nb::kwargs& keys) {
            return self.add({.name = section, .keys = cfg_keys(keys), .inputs = reads});
          },
          "section"_a, "inputs"_a = std::vector<int>(), "keys"_a,
          nb::sig("def add(self, section: str, inputs: collections.abc.Sequence[int] = [], **keys: object) -> int"),
          "Appends a layer, and returns its number. By default it reads the layer before it.")
      .def(
          "set",
          [](NetworkSpec& self, size_t layer, const nb::kwargs& keys) { self.layers.at(layer).set(cfg_keys(keys)); },
          "layer"_a, "keys"_a, nb::sig("def set(self, layer: int, **keys: object) -> None"),
          "Changes a layer's keys, or adds them.")
      .def(
          "set_net", [](NetworkSpec& self, const nb::kwargs& keys) { self.net.set(cfg_keys(keys)); }, "keys"_a,
          nb::sig("def set_net(self, **keys: object) -> None"))
      .def(
          "keep_first",
          [](NetworkSpec& self, size_t layers) { self.layers.resize(std::min(layers, self.layers.size())); },
          "layers"_a, "Drops the later layers.")
      .def_prop_ro(
          "net", [](const NetworkSpec& self) { return keys_of(self.net); }, "A copy of the keys of [net].")
      .def_prop_ro("layers", layers_of, "A copy of each layer's section name, keys and inputs.")
      .def(
          "text", [](const NetworkSpec& self) { return text(self.text()); }, "As a cfg, without any tensors.");
}

}  // namespace dusknet::python
