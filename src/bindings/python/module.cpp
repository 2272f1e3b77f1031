// The module's entry, with its errors, warnings, arrays and small records.

#include "binding.h"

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

// A read-only struct that prints, compares and pickles as its fields do. Each field is a pair of name and member.
template <class T, class... Field>
void bind_record(nb::module_& module, const char* name, const char* doc, std::pair<const char*, Field T::*>... fields) {
  const auto values = [=](const T& record) { return nb::make_tuple(Field(record.*fields.second)...); };
  nb::class_<T> type(module, name, doc);
  (type.def_ro(fields.first, fields.second), ...);
  type.def(
          "__init__", [](T* self, Field... given) { new (self) T{given...}; }, nb::arg(fields.first)...)
      .def("__reduce__", [=](const T& self) { return nb::make_tuple(nb::type<T>(), values(self)); })
      .def("__eq__",
           [=](const T& self, nb::handle other) {
             return nb::isinstance<T>(other) && values(self).equal(values(nb::cast<T>(other)));
           })
      .def("__hash__", [=](const T& self) { return nb::hash(values(self)); })
      .def("__repr__", [=](const T& self) {
        nb::list parts;
        (parts.append(nb::str(std::is_same_v<Field, float> ? "{}={:.4g}" : "{}={}")
                          .format(fields.first, Field(self.*fields.second))),
         ...);
        return nb::str("{}({})").format(name, nb::str(", ").attr("join")(parts));
      });
}

template <class Member>
std::pair<const char*, Member> field(const char* name, Member member) {
  return {name, member};
}

}  // namespace

Options make_options(const std::string& device, const std::string& precision, int threads, Size size) {
  const auto warn = [](const std::string& message) {
    const nb::gil_scoped_acquire gil;
    nb::module_::import_("warnings").attr("warn")(nb::bytes(message.c_str()).attr("decode")("utf-8", "replace"));
  };
  return {device, precision, threads, size ? size->first : 0, size ? size->second : 0, warn};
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
  nb::register_exception_translator(translate);
  module.def("version", version);
  bind_record<Box>(module, "Box", "Centre and size as fractions of the image.", field("x", &Box::x),
                   field("y", &Box::y), field("width", &Box::width), field("height", &Box::height));
  bind_record<Label>(module, "Label", "An object that is really there.", field("class_id", &Label::class_id),
                     field("box", &Label::box));
  bind_record<Detection>(module, "Detection", "One class found in one box.", field("class_id", &Detection::class_id),
                         field("score", &Detection::score), field("box", &Detection::box));
  bind_record<Classification>(module, "Classification", "A class and its score.",
                              field("class_id", &Classification::class_id), field("score", &Classification::score));
  bind_record<TrainProgress>(module, "TrainProgress", "`score` is top-1 accuracy or mAP, if this step was validated.",
                             field("step", &TrainProgress::step), field("last_step", &TrainProgress::last_step),
                             field("loss", &TrainProgress::loss), field("learning_rate", &TrainProgress::learning_rate),
                             field("score", &TrainProgress::score));
  bind_model(module);
  bind_network(module);
  bind_pooling(module);
  bind_train(module);
}

}  // namespace dusknet::python
