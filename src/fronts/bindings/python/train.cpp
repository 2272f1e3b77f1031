#include <nanobind/stl/function.h>

#include "keywords.h"

namespace dusknet::python {
namespace {

using OnStep = std::function<nb::object(TrainProgress)>;

// As on the command line, a lone path is the data.
TrainProgress run(const std::optional<std::variant<NetworkSpec, Datasets>>& cfg, const std::optional<Datasets>& data,
                  const nb::kwargs& given) {
  const NetworkSpec* network = cfg ? std::get_if<NetworkSpec>(&*cfg) : nullptr;
  const Datasets* first = cfg ? std::get_if<Datasets>(&*cfg) : nullptr;
  if (!data && first == nullptr) throw Error(ErrorKind::argument, "train needs a dataset");
  if (data && first != nullptr && !std::holds_alternative<Path>(*first)) throw nb::type_error("a cfg is one path");
  Keywords keywords(given);
  TrainOptions options;
  const std::string cfg_path = data && first != nullptr ? std::get<Path>(*first).string() : "",
                    dataset = first_dataset(data ? *data : *first, options.more_data);
  keywords.read(train_fields(), options);
  const Options how = keywords.read_options(model_fields());
  std::optional<OnStep> on_step;
  std::function<void(nb::str)> on_note;
  keywords.read("on_step", on_step);
  keywords.read("on_note", on_note);
  keywords.finish();
  options.on_note = [&](const std::string& note) {
    const nb::gil_scoped_acquire gil;
    if (on_note) on_note(text(note));
  };
  // Ctrl-C, or an exception in on_step, is held back until the run has been saved.
  std::exception_ptr held;
  options.should_stop = [&] {
    const nb::gil_scoped_acquire gil;
    if (!held && PyErr_CheckSignals() != 0) held = std::make_exception_ptr(nb::python_error());
    return held != nullptr;
  };
  options.on_step = [&](const TrainProgress& progress) {
    if (!on_step) return true;
    const nb::gil_scoped_acquire gil;
    try {
      const nb::object answer = (*on_step)(progress);
      return !answer.is(Py_False) && !answer.is(nb::module_::import_("numpy").attr("False_"));
    } catch (const std::exception&) {
      held = std::current_exception();
      return false;
    }
  };
  TrainProgress last = without_gil([&] {
    return network != nullptr ? train(*network, dataset, options, how) : train(cfg_path, dataset, options, how);
  });
  if (held) std::rethrow_exception(held);
  return last;
}

}  // namespace

void bind_train(nb::module_& module) {
  const Signature signature(
      "train(cfg: str | os.PathLike | NetworkSpec | collections.abc.Sequence[str | os.PathLike] | None = None, " +
          kDatasets +
          " | None = None, *, on_step: collections.abc.Callable[[TrainProgress], object] | None = None, on_note: "
          "collections.abc.Callable[[str], object] | None = None" +
          kLayersKeyword,
      "TrainProgress",
      "A whole run, as `dusknet train` does it: train(cfg, data), or train(data) to have a network chosen. "
      "Ctrl-C, or False from `on_step`, saves it and stops it.",
      train_fields(), model_fields());
  module.def("train", run, "cfg"_a = nb::none(), "data"_a = nb::none(), "keywords"_a, signature.sig(), signature.doc());
}

}  // namespace dusknet::python
