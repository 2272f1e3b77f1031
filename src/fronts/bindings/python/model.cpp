#include "keywords.h"

#include <algorithm>

namespace dusknet::python {
namespace {

std::vector<Image> to_image(const Pictures& pictures, bool bgr) {
  std::vector<Image> images;
  for (const nb::handle item : pictures) {
    Picture picture;
    if (!nb::try_cast(item, picture)) throw nb::type_error("each of a list must be a picture");
    images.push_back(python::to_image(picture, bgr));
  }
  return images;
}

void note_scale(const Model& model, const Image& image, const DetectOptions& options) {
  const std::string doubt = options.tile || options.tile_size > 0 ? "" : model.doubt_about_scale(image);
  if (!doubt.empty()) warn_in_python("an image " + doubt + ", which here is tile_size and tile_height");
}
void note_scale(const Model& model, const std::vector<Image>& images, const DetectOptions& options) {
  for (const Image& image : images) note_scale(model, image, options);
}
using python::to_image;

struct Detections : nb::list {
  // NOLINTNEXTLINE(readability-redundant-member-init)
  NB_OBJECT_DEFAULT(Detections, list, "dusknet.results.Detections", PyList_Check)
};

std::string name_of(const Model& model, int class_id) {
  return model.names().empty() ? std::to_string(class_id) : model.names()[class_id];
}

template <std::derived_from<Detection> Found>
Detections described(const Model& model, const std::vector<Found>& found, const Image& image) {
  auto objects = nb::borrow<Detections>(nb::module_::import_("dusknet.results").attr("Detections")());
  for (const Found& one : found) {
    FoundObject object{one, name_of(model, one.class_id), one.box.in_pixels(image.width(), image.height())};
    if constexpr (requires { one.track; }) object.track = one.track;
    if constexpr (requires { one.outline; }) {
      if (model.has_outlines()) object.outline = one.outline;
    }
    object.image_width = image.width();
    object.image_height = image.height();
    objects.append(std::move(object));
  }
  if (model.has_outlines()) objects.attr("_mask_shape") = nb::make_tuple(image.height(), image.width());
  return objects;
}

std::vector<FoundClass> described(const Model& model, const std::vector<Classification>& found,
                                  const Image& /*image*/) {
  std::vector<FoundClass> classes(found.size());
  for (size_t i = 0; i < found.size(); ++i) classes[i] = {found[i], name_of(model, found[i].class_id)};
  return classes;
}

template <class Found>
auto described(const Model& model, const std::vector<Found>& found, const std::vector<Image>& images) {
  std::vector<decltype(described(model, found[0], images[0]))> all(found.size());
  for (size_t i = 0; i < found.size(); ++i) all[i] = described(model, found[i], images[i]);
  return all;
}

// What detect and track take, after their own arguments.

struct DetectCall {
  DetectCall(const Model& model, Keywords keywords) {
    std::vector<std::variant<int, std::string>> classes;
    keywords.read(detect_fields(), options);
    keywords.read("classes", classes);
    keywords.read("bgr", bgr);
    keywords.finish();
    for (const auto& given : classes)
      options.classes.push_back(given.index() == 0 ? std::get<int>(given)
                                                   : model.class_id(std::get<std::string>(given)));
  }

  DetectOptions options;
  bool bgr = false;
};

template <class Input>
auto detect(const Model& model, const Input& input, const nb::kwargs& given) {
  const DetectCall call(model, Keywords(given));
  const auto images = to_image(input, call.bgr);
  note_scale(model, images, call.options);
  if (model.has_outlines())
    return described(model, without_gil([&] { return model.outline(images, call.options); }), images);
  return described(model, without_gil([&] { return model.detect(images, call.options); }), images);
}

Detections track(const Model& model, Tracker& tracker, const Picture& frame, std::optional<double> time,
                 const nb::kwargs& given) {
  const DetectCall call(model, Keywords(given));
  const Image image = to_image(frame, call.bgr);
  note_scale(model, image, call.options);
  return described(model, without_gil([&] { return model.track(tracker, image, call.options, Tracker::Time(time)); }),
                   image);
}

Image draw(const Model& model, const Picture& picture, const std::vector<FoundObject>& objects, const Counter* counter,
           bool bgr) {
  return without_gil([&, image = to_image(picture, bgr)] { return model.draw(image, as_tracked(objects), counter); });
}

template <class Input>
auto classify(const Model& model, const Input& input, int top, bool bgr) {
  return without_gil(
      [&, images = to_image(input, bgr)] { return described(model, model.classify(images, top), images); });
}

nb::typed<nb::dict, std::string, float> regress(const Model& model, const Picture& picture, bool bgr) {
  nb::dict named;
  for (int id = 0;
       const float number : without_gil([&, image = to_image(picture, bgr)] { return model.regress(image); }))
    named[text(name_of(model, id++))] = number;
  return named;
}

Result<std::uint8_t> segment(const Model& model, const Picture& picture, bool bgr) {
  Mask mask = without_gil([&, image = to_image(picture, bgr)] { return model.segment(image); });
  return to_numpy(std::move(mask.classes), std::array{mask.height, mask.width});
}

const char* task_of(const Model& model) {
  return std::array{"classify", "detect", "regress", "segment"}[static_cast<size_t>(model.task())];
}

Options model_options(const nb::kwargs& given) {
  Keywords keywords(given);
  Options options = keywords.read_options(model_fields());
  std::variant<Path, std::vector<std::string>> names;
  keywords.read("names", names);
  keywords.finish();
  if (names.index() == 0) options.names = std::get<Path>(names).string();
  if (names.index() == 1) options.class_names = std::get<std::vector<std::string>>(names);
  return options;
}

void bind_loading(nb::class_<Model>& type) {
  const auto signature = [](const std::string& head, const char* doc) {
    return Signature(
        head + ", *, names: str | os.PathLike | collections.abc.Sequence[str] | None = None" + kLayersKeyword, "Model",
        doc, model_fields());
  };
  const auto load = [](const Path& model, const Path& weights, const nb::kwargs& given) {
    const Options options = model_options(given);
    return without_gil([&] { return Model::load(model, weights, options); });
  };
  const auto from_memory = [](const std::string& cfg, const nb::bytes& weights, const nb::kwargs& given) {
    const Options options = model_options(given);
    return without_gil([&, bytes = span_of(weights)] { return Model::from_memory(cfg, bytes, options); });
  };
  const Signature of_cfg =
                      signature("load(cfg: str | os.PathLike, weights: str | os.PathLike", "A cfg and its weights."),
                  of_run = signature("load(run: str | os.PathLike",
                                     "A run's folder, an .onnx file, or 'yolox-nano', which is downloaded once."),
                  in_memory = signature("from_memory(cfg_text: str, weights: bytes",
                                        "A cfg's text, and a weights file's bytes.");
  type.def_static("load", load, "cfg"_a, "weights"_a, "keywords"_a, of_cfg.sig(), of_cfg.doc())
      .def_static(
          "load", [=](const Path& run, const nb::kwargs& given) { return load(run, "", given); }, "run"_a, "keywords"_a,
          of_run.sig(), of_run.doc())
      .def_static("from_memory", from_memory, "cfg_text"_a, "weights"_a, "keywords"_a, in_memory.sig(),
                  in_memory.doc());
}

void bind_detection(nb::class_<Model>& type) {
  const auto signature = [](const std::string& head, const char* result, const char* doc, const char* more = "") {
    return Signature(
        head + ", *" + more + ", classes: collections.abc.Sequence[int | str] | None = None, bgr: bool = False", result,
        doc, detect_fields());
  };
  const std::string picture = "Image | bytes | PIL.Image.Image | numpy.ndarray | str | os.PathLike";
  const Signature of_one = signature(
                      "detect(self, image: " + picture, "dusknet.results.Detections",
                      "Best first. An image is an Image, a file's bytes, an array of uint8, a PIL image, or a path."),
                  of_list = signature("detect(self, image: list[typing.Any]", "list[dusknet.results.Detections]",
                                      "The same for each image of a list."),
                  of_frame = signature("track(self, tracker: Tracker, frame: " + picture, "dusknet.results.Detections",
                                       "detect() for the next frame of a video, by the rules of `dusknet predict "
                                       "--track`. Give its time in seconds.",
                                       ", time: float | None = None");
  type.def("detect", detect<Picture>, "image"_a, "keywords"_a, of_one.sig(), of_one.doc())
      .def("detect", detect<Pictures>, "image"_a, "keywords"_a, of_list.sig(), of_list.doc())
      .def("track", track, "tracker"_a, "frame"_a, nb::kw_only(), "time"_a = nb::none(), "keywords"_a, of_frame.sig(),
           of_frame.doc());
}

void bind_evaluation(nb::module_& module, nb::class_<Model>& type) {
  const auto evaluate = [](const Model& self, const Datasets& data, const nb::kwargs& given) {
    Keywords keywords(given);
    EvaluateOptions options{.on_warning = warn_in_python};
    keywords.read(evaluate_fields(), options);
    keywords.finish();
    const std::string first = first_dataset(data, options.more_data);
    return without_gil([&] { return self.evaluate(first, options); });
  };
  const Signature of_evaluate("evaluate(self, " + kDatasets + ", *", "Evaluation",
                              "Scores it on a dataset, as `dusknet eval` does.", evaluate_fields());
  type.def("evaluate", evaluate, "data"_a, "keywords"_a, of_evaluate.sig(), of_evaluate.doc());

  const auto check_data = [](const Datasets& data, const MaybePath& cfg, int threads, const nb::kwargs& given) {
    CheckOptions options{.cfg = cfg.value_or("").string(), .threads = threads};
    Keywords keywords(given);
    keywords.read(data_fields<CheckOptions>(), options);
    keywords.finish();
    const std::string first = first_dataset(data, options.more_data);
    return without_gil([&] { return check(first, options); });
  };
  const Signature of_check("check(" + kDatasets + ", *, cfg: str | os.PathLike | None = None, threads: int = 0",
                           "DataCheck", "Lists every problem that would spoil training, as `dusknet check` does.",
                           data_fields<CheckOptions>());
  module.def("check", check_data, "data"_a, nb::kw_only(), "cfg"_a = nb::none(), "threads"_a = 0, "keywords"_a,
             of_check.sig(), of_check.doc());
}

}  // namespace

void bind_model(nb::module_& module) {
  nb::class_<Model> type(module, "Model",
                         "A Darknet network with its weights. Any number of threads may use one at once.");
  bind_loading(type);
  bind_detection(type);
  type.def_prop_ro("task", task_of,
                   "The name of the method that gives its answers: classify, detect, regress or segment.")
      .def_prop_ro("is_detector", &Model::is_detector)
      .def_prop_ro("has_outlines", &Model::has_outlines, "Whether detect() gives each object's outline too.")
      .def_prop_ro("classes", &Model::classes)
      .def_prop_ro("width", &Model::width)
      .def_prop_ro("height", &Model::height)
      .def_prop_ro("channels", &Model::channels)
      .def_prop_ro("names", &Model::names, "From `names`, or those that training left; or else empty.")
      .def_prop_ro("suggested_threshold", &Model::suggested_threshold, "With the best F1 on a run's validation set.")
      .def("resized", &Model::resized, "width"_a, "height"_a, "The same weights, shared, at another input size.")
      .def("draw", draw, "image"_a, "objects"_a, nb::kw_only(), "counter"_a = nb::none(), "bgr"_a = false,
           "A copy with labelled boxes or filled outlines, and a counter's totals.")
      .def("classify", classify<Picture>, "image"_a, nb::kw_only(), "top"_a = 5, "bgr"_a = false,
           "The `top` best classes, best first.")
      .def("classify", classify<Pictures>, "image"_a, nb::kw_only(), "top"_a = 5, "bgr"_a = false,
           nb::sig("def classify(self, image: list[typing.Any], *, top: int = 5, bgr: bool = False) -> "
                   "list[list[FoundClass]]"))
      .def("regress", regress, "image"_a, nb::kw_only(), "bgr"_a = false, "Its numbers by name, in their own units.")
      .def("segment", segment, "image"_a, nb::kw_only(), "bgr"_a = false,
           "A class for each of the image's pixels, as (height, width).")
      .def(
          "draw_mask",
          [](const Model& model, const Picture& picture, const MaskArray& mask, bool bgr) {
            return model.draw_mask(to_image(picture, bgr), to_mask(mask));
          },
          "image"_a, "mask"_a, nb::kw_only(), "bgr"_a = false, "A copy with the mask's classes tinted.")
      .def(
          "forward",
          [](const Model& model, const Floats& x) {
            return to_numpy(without_gil([&] { return model.forward(to_view(x)); }));
          },
          "x"_a, "Runs an NCHW array at its own size. Returns each head's output, or else the last layer's.")
      .def_prop_ro("output_layers", &Model::output_layers)
      .def(
          "decode",
          [](const Model& model, const std::vector<Floats>& outputs, int input_width, int input_height) {
            std::vector<TensorView> views;
            std::ranges::transform(outputs, std::back_inserter(views), to_view);
            std::vector<Result<float>> arrays;
            for (Tensor& slots : without_gil([&] { return model.decode(views, input_width, input_height); }))
              arrays.push_back(to_numpy(std::move(slots.values), std::span(slots.shape).first(3)));
            return arrays;
          },
          "outputs"_a, "input_width"_a, "input_height"_a,
          "Turns a detector's forward() into (batch, slots, 5 + classes) for each head: box, objectness and scores.")
      .def("__repr__",
           [](const Model& model) {
             return nb::str("Model({}, {}x{}, {} classes)")
                 .format(
                     std::array{"classifier", "detector", "regressor", "segmenter"}[static_cast<size_t>(model.task())],
                     model.width(), model.height(), model.classes());
           })
      .def(
          "export_onnx",
          [](const Model& model, const Path& path, bool raw, bool nms) {
            if (raw && nms) throw Error(ErrorKind::argument, "give only one of raw and nms");
            without_gil([&] { nms ? model.export_onnx_with_nms(path) : model.export_onnx(path, raw); });
          },
          "path"_a, nb::kw_only(), "raw"_a = false, "nms"_a = false);

  bind_evaluation(module, type);
  module.def(
      "load_names", [](const Path& path) { return load_names(path); }, "path"_a,
      "A Darknet names file, with a class on each line.");
}

}  // namespace dusknet::python
