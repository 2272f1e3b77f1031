#include "binding.h"

namespace dusknet::python {

std::vector<TrackedObject> as_tracked(const std::vector<FoundObject>& objects) {
  std::vector<TrackedObject> tracked(objects.size());
  for (size_t i = 0; i < objects.size(); ++i) tracked[i] = {objects[i], objects[i].track};
  return tracked;
}

void bind_tracking(nb::module_& module) {
  nb::class_<Tracker>(module, "Tracker", "Follows objects from frame to frame. Model.track feeds it.")
      .def(
          "__init__",
          [](Tracker* self, std::optional<float> threshold, int patience) {
            new (self) Tracker({.threshold = threshold, .patience = patience});
          },
          nb::kw_only(), "threshold"_a = nb::none(), "patience"_a = TrackerOptions().patience)
      .def(
          "update",
          [](Tracker& self, const std::vector<Detection>& detections, int frames) {
            return self.update(detections, frames);
          },
          "detections"_a, nb::kw_only(), "frames"_a = 1,
          "Each detection's track, numbered from 1, or 0 if it is in none. Give it scores down to 0.1.");

  using Ends = std::array<float, 4>;
  nb::class_<Counter>(module, "Counter", "Counts tracked objects, as `dusknet predict --count` does.")
      .def(
          "__init__",
          [](Counter* self, const std::vector<Ends>& lines) {
            CounterOptions options;
            for (const auto& [x1, y1, x2, y2] : lines)
              options.lines.push_back({.from = {.x = x1, .y = y1}, .to = {.x = x2, .y = y2}});
            new (self) Counter(options);
          },
          nb::kw_only(), "lines"_a = std::vector<Ends>(), "A line is (x1, y1, x2, y2), in fractions of the picture.")
      .def(
          "update",
          [](Counter& self, const std::vector<FoundObject>& objects) { return self.update(as_tracked(objects)); },
          "objects"_a, "One frame's, from Model.track.")
      .def_prop_ro("crossings", &Counter::crossings);
}

}  // namespace dusknet::python
