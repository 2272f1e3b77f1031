// The module's entry, with its errors, warnings and arrays.

#include "keywords.h"

namespace dusknet::python {
namespace {

void translate(const std::exception_ptr& thrown, void* /*unused*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    constexpr const char* kKinds[] = {"io",       "cfg",    "weights",  "image", "data",
                                      "argument", "memory", "training", "device"};
    const nb::object raised = nb::module_::import_("dusknet.errors")
                                  .attr("_make")(kKinds[static_cast<size_t>(error.kind())], nb::bytes(error.what()),
                                                 nb::bytes(error.file().c_str()), error.line());
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

}  // namespace

std::string first_dataset(const Datasets& data, std::vector<std::string>& more) {
  if (const auto* one = std::get_if<Path>(&data)) return one->string();
  const auto& all = std::get<std::vector<Path>>(data);
  if (all.empty()) throw Error(ErrorKind::argument, "the list of datasets is empty");
  for (size_t i = 1; i < all.size(); ++i) more.push_back(all[i].string());
  return all[0].string();
}

void warn_in_python(const std::string& message) {
  const nb::gil_scoped_acquire gil;
  nb::module_::import_("warnings").attr("warn")(text(message));
}

Options Keywords::read_options(const Fields<Options>& fields) {
  const auto fetch = [](const Download& download) {
    const nb::gil_scoped_acquire gil;
    const nb::object status = nb::module_::import_("dusknet._download")
                                  .attr("fetch")(download.address, download.authorization, Path(download.path));
    if (nb::isinstance<nb::str>(status)) throw Error(ErrorKind::io, nb::cast<std::string>(status));
    return nb::cast<int>(status);
  };
  nb::dict layers;
  read("layers", layers);
  Options options{.on_warning = warn_in_python, .fetch = fetch, .layers = to_custom_layers(layers)};
  read(fields, options);
  return options;
}

std::vector<Result<float>> to_numpy(std::vector<Tensor> tensors) {
  std::vector<Result<float>> arrays(tensors.size());
  for (size_t i = 0; i < tensors.size(); ++i) arrays[i] = to_numpy(std::move(tensors[i]));
  return arrays;
}

TensorView to_view(const Floats& array) {
  std::vector<int> sides = shape_of(array);
  if (sides.size() == 1 || sides.size() == 2) sides.resize(4, 1);
  if (sides.size() != 4) throw Error(ErrorKind::argument, "the array's axes must be batch, channels, height and width");
  return {{sides[0], sides[1], sides[2], sides[3]}, {array.data(), array.size()}};
}

NB_MODULE(_native, module) {
  nb::set_leak_warnings(false);  // what a program still holds at its exit is no leak
  nb::register_exception_translator(translate);
  module.def("version", version);
  bind_records(module);
  bind_images(module);
  bind_tracking(module);
  bind_spec(module);
  bind_layers(module);
  bind_model(module);
  bind_network(module);
  bind_pooling(module);
  bind_train(module);
}

}  // namespace dusknet::python
