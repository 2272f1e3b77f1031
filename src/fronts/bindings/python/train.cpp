#include <nanobind/stl/function.h>

#include "binding.h"

namespace dusknet::python {
namespace {

using OnStep = std::function<nb::object(TrainProgress)>;

TrainOptions read_run(Keywords& keywords) {
  TrainOptions options;
  keywords.read_path("out", options.out);
  keywords.read_path("weights", options.weights);
  keywords.read_path("weights_cfg", options.weights_cfg);
  keywords.read("resume", options.resume);
  keywords.read("steps", options.steps);
  keywords.read("seed", options.seed);
  keywords.read("validate_every", options.validate_every);
  keywords.read("save_every", options.save_every);
  keywords.read("cache_mb", options.cache_mb);
  keywords.read("model", options.model);
  keywords.read("minutes", options.minutes);
  keywords.read("epochs", options.epochs);
  keywords.read("holdout", options.holdout);
  keywords.read("format", options.format);
  keywords.read("background", options.background);
  keywords.read("flip", options.flip);
  return options;
}

Options read_hardware(Keywords& keywords) {
  Options usual;
  Size size;
  keywords.read("device", usual.device);
  keywords.read("precision", usual.precision);
  keywords.read("threads", usual.threads);
  keywords.read("size", size);
  return make_options(usual.device, usual.precision, usual.threads, size);
}

// As on the command line, a lone path is the data.
TrainProgress run(const MaybePath& cfg, const MaybePath& data, const nb::kwargs& given) {
  if (!cfg && !data) throw Error(ErrorKind::argument, "train needs a dataset");
  Keywords keywords(given);
  TrainOptions options = read_run(keywords);
  const Options hardware = read_hardware(keywords);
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
  const TrainProgress last = without_gil([&] {
    return cfg && data ? train(*cfg, *data, options, hardware) : train(cfg ? *cfg : *data, options, hardware);
  });
  if (held) std::rethrow_exception(held);
  return last;
}

}  // namespace

void bind_train(nb::module_& module) {
  module.def(
      "train", run, "cfg"_a = nb::none(), "data"_a = nb::none(), "keywords"_a,
      nb::sig("def train(cfg: str | os.PathLike | None = None, data: str | os.PathLike | None = None, *, "
              "out: str | os.PathLike | None = None, weights: str | os.PathLike | None = None, "
              "weights_cfg: str | os.PathLike | None = None, resume: bool = False, steps: int = 0, seed: int = 0, "
              "validate_every: int = 0, save_every: int = 100, cache_mb: int = 1024, "
              "on_step: collections.abc.Callable[[TrainProgress], object] | None = None, "
              "on_note: collections.abc.Callable[[str], object] | None = None, model: str = '', minutes: float = 0.0, "
              "epochs: float = 0.0, holdout: float = 0.0, format: str = '', background: bool | None = None, "
              "flip: bool | None = None, device: str = 'cpu', precision: str = '', threads: int = 0, "
              "size: tuple[int, int] | None = None) -> TrainProgress"),
      "A whole run, as `dusknet train` does it: train(cfg, data), or train(data) to have a network chosen. "
      "Ctrl-C, or False from `on_step`, saves it and stops it.");
}

}  // namespace dusknet::python
