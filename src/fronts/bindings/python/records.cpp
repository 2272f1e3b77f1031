// The small structs that calls return.

#include "binding.h"

namespace dusknet::python {
namespace {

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
        (parts.append(nb::str(std::is_same_v<Field, float> ||
                                      (std::is_same_v<Field, double> && !std::is_same_v<T, TrainProgress>)
                                  ? "{}={:.4g}"
                                  : "{}={!r}")
                          .format(fields.first, Field(self.*fields.second))),
         ...);
        return nb::str("{}({})").format(name, nb::str(", ").attr("join")(parts));
      });
}

template <class Member>
std::pair<const char*, Member> field(const char* name, Member member) {
  return {name, member};
}

using Polygons = std::vector<std::vector<std::array<float, 2>>>;

Polygons pairs_of(const std::vector<std::vector<Point>>& polygons) {
  Polygons pairs;
  for (const std::vector<Point>& polygon : polygons) {
    pairs.emplace_back();
    for (const Point& point : polygon) pairs.back().push_back({point.x, point.y});
  }
  return pairs;
}

std::optional<Outline> outline_from(const std::optional<Polygons>& pairs) {
  if (!pairs) return std::nullopt;
  Outline outline;
  for (const auto& polygon : *pairs) {
    outline.polygons.emplace_back();
    for (const auto& [x, y] : polygon) outline.polygons.back().push_back({.x = x, .y = y});
  }
  return outline;
}

void bind_outline(nb::class_<FoundObject, Detection>& type) {
  const auto outline = [](const FoundObject& self) -> std::optional<Polygons> {
    if (!self.outline) return std::nullopt;
    return pairs_of(self.outline->in_pixels(self.image_width, self.image_height));
  };
  const auto area = [](const FoundObject& self) -> std::optional<std::int64_t> {
    if (!self.outline) return std::nullopt;
    return self.outline->area(self.image_width, self.image_height);
  };
  const auto paint = [](const FoundObject& self,
                        const nb::ndarray<bool, nb::ndim<2>, nb::c_contig, nb::device::cpu>& mask) {
    const std::vector<int> sides = shape_of(mask);
    for (const PixelRun& run : self.outline.value_or(Outline()).runs(sides[1], sides[0]))
      std::fill_n(&mask(run.row, run.left), run.right - run.left, true);
  };
  type.def_prop_ro("outline", outline,
                   "Its polygons, each a list of [x, y] in pixels; None if the model has no outlines.")
      .def_prop_ro("area", area, "The pixels within its outline; None if the model has no outlines.")
      .def(
          "mask_shape",
          [](const FoundObject& self) {
            return self.outline ? std::optional(std::pair(self.image_height, self.image_width)) : std::nullopt;
          },
          "Its picture's height and width; None if the model has no outlines.")
      .def("paint", paint, "mask"_a.noconvert(), "Sets its outline's pixels in a bool array of (height, width).");
}

void bind_found(nb::module_& module) {
  const auto plain = [](const auto& self, auto base) { return nb::cast(static_cast<decltype(base)>(self)); };
  const auto shown = [](nb::handle base, const nb::str& more) {
    return nb::str("{}, {})").format(nb::repr(base).attr("removesuffix")(")"), more);
  };
  nb::class_<FoundObject, Detection> found_object(module, "FoundObject",
                                                  "A Detection with its class's name, and its box in pixels.");
  bind_outline(found_object);
  found_object
      .def(
          "__init__",
          [](FoundObject* self, const Detection& found, const std::string& name, PixelBox pixels, int track,
             const std::optional<Polygons>& polygons, std::array<int, 2> image) {
            new (self) FoundObject{found, name, pixels, track, outline_from(polygons), image[0], image[1]};
          },
          "detection"_a, "name"_a, "pixels"_a, "track"_a = 0, "outline_in_fractions"_a = nb::none(),
          "image_size"_a = std::array{0, 0})
      .def_ro("track", &FoundObject::track, "From 1, or 0 if it is not tracked.")
      .def_prop_ro("name", [](const FoundObject& self) { return text(self.name); })
      .def_ro("pixels", &FoundObject::pixels)
      .def("__reduce__",
           [=](const FoundObject& self) {
             const std::optional<Polygons> polygons =
                 self.outline ? std::optional(pairs_of(self.outline->polygons)) : std::nullopt;
             return nb::make_tuple(
                 nb::type<FoundObject>(),
                 nb::make_tuple(plain(self, Detection()), text(self.name), PixelBox(self.pixels), int{self.track},
                                polygons, std::array{self.image_width, self.image_height}));
           })
      .def("__repr__", [=](const FoundObject& self) {
        return shown(plain(self, Detection()),
                     nb::str("name={!r}, pixels={}").format(text(self.name), PixelBox(self.pixels)));
      });
  nb::class_<FoundClass, Classification>(module, "FoundClass", "A Classification with its class's name.")
      .def(
          "__init__",
          [](FoundClass* self, const Classification& found, const std::string& name) {
            new (self) FoundClass{found, name};
          },
          "classification"_a, "name"_a)
      .def_prop_ro("name", [](const FoundClass& self) { return text(self.name); })
      .def("__reduce__",
           [=](const FoundClass& self) {
             return nb::make_tuple(nb::type<FoundClass>(),
                                   nb::make_tuple(plain(self, Classification()), text(self.name)));
           })
      .def("__repr__", [=](const FoundClass& self) {
        return shown(plain(self, Classification()), nb::str("name={!r}").format(text(self.name)));
      });
}

}  // namespace

nb::str text(const std::string& bytes) {
  return nb::str(nb::bytes(bytes.data(), bytes.size()).attr("decode")("utf-8", "replace"));
}

void bind_records(nb::module_& module) {
  bind_record<Box>(module, "Box", "Centre and size as fractions of the image.", field("x", &Box::x),
                   field("y", &Box::y), field("width", &Box::width), field("height", &Box::height));
  bind_record<Label>(module, "Label", "An object that is really there.", field("class_id", &Label::class_id),
                     field("box", &Label::box));
  bind_record<Detection>(module, "Detection", "One class found in one box.", field("class_id", &Detection::class_id),
                         field("score", &Detection::score), field("box", &Detection::box));
  bind_record<Classification>(module, "Classification", "A class and its score.",
                              field("class_id", &Classification::class_id), field("score", &Classification::score));
  bind_record<TrainProgress>(module, "TrainProgress", "`score` is the task's metric, if this step was validated.",
                             field("step", &TrainProgress::step), field("last_step", &TrainProgress::last_step),
                             field("loss", &TrainProgress::loss), field("learning_rate", &TrainProgress::learning_rate),
                             field("score", &TrainProgress::score));
  bind_record<PixelBox>(module, "PixelBox", "In an image's pixels.", field("left", &PixelBox::left),
                        field("top", &PixelBox::top), field("width", &PixelBox::width),
                        field("height", &PixelBox::height));
  bind_record<OutputLayer>(module, "OutputLayer", "A layer's number, and its section's name.",
                           field("index", &OutputLayer::index), field("type", &OutputLayer::type));
  bind_record<ClassEvaluation>(
      module, "ClassEvaluation", "`truths` counts boxes, or a classifier's images.",
      field("class_id", &ClassEvaluation::class_id), field("name", &ClassEvaluation::name),
      field("truths", &ClassEvaluation::truths), field("precision", &ClassEvaluation::precision),
      field("recall", &ClassEvaluation::recall), field("ap50", &ClassEvaluation::ap50),
      field("ap50_95", &ClassEvaluation::ap50_95), field("iou", &ClassEvaluation::iou),
      field("mean_error", &ClassEvaluation::mean_error), field("guess_error", &ClassEvaluation::guess_error),
      field("mask_ap50", &ClassEvaluation::mask_ap50), field("mask_ap50_95", &ClassEvaluation::mask_ap50_95));
  bind_record<Evaluation>(
      module, "Evaluation", "Shares are from 0 to 1. Those of other tasks are 0.", field("images", &Evaluation::images),
      field("map50", &Evaluation::map50), field("map50_95", &Evaluation::map50_95),
      field("map50_darknet", &Evaluation::map50_darknet), field("top1", &Evaluation::top1),
      field("top5", &Evaluation::top5), field("classes", &Evaluation::classes),
      field("mean_iou", &Evaluation::mean_iou), field("skill", &Evaluation::skill),

      field("background_images", &Evaluation::background_images), field("false_alarms", &Evaluation::false_alarms),
      field("mean_recall", &Evaluation::mean_recall), field("object_iou", &Evaluation::object_iou),
      field("mask_map50", &Evaluation::mask_map50), field("mask_map50_95", &Evaluation::mask_map50_95));
  bind_record<ClassCount>(module, "ClassCount", "Boxes, or a classifier's images.",
                          field("class_id", &ClassCount::class_id), field("name", &ClassCount::name),
                          field("train", &ClassCount::train), field("valid", &ClassCount::valid));
  bind_record<DataCheck>(module, "DataCheck", "What check() found.", field("summary", &DataCheck::summary),
                         field("train_images", &DataCheck::train_images),
                         field("valid_images", &DataCheck::valid_images), field("classes", &DataCheck::classes),
                         field("errors", &DataCheck::errors), field("warnings", &DataCheck::warnings));
  bind_record<Crossings>(module, "Crossings", "How many objects of a class have crossed a line one way.",
                         field("line", &Crossings::line), field("class_id", &Crossings::class_id),
                         field("direction", &Crossings::direction), field("count", &Crossings::count));
  bind_record<Visits>(module, "Visits", "How the objects of a class have used a zone.", field("zone", &Visits::zone),
                      field("class_id", &Visits::class_id), field("inside", &Visits::inside),
                      field("entries", &Visits::entries), field("seconds", &Visits::seconds));
  bind_record<CountEvent>(module, "CountEvent", "`kind` is a crossing's direction, or 'entry' or 'exit'.",
                          field("time", &CountEvent::time), field("kind", &CountEvent::kind),
                          field("place", &CountEvent::place), field("track", &CountEvent::track),
                          field("class_id", &CountEvent::class_id), field("seconds", &CountEvent::seconds));
  bind_found(module);
}

}  // namespace dusknet::python
