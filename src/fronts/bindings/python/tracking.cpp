#include "binding.h"

namespace dusknet::python {

std::vector<TrackedObject> as_tracked(const std::vector<FoundObject>& objects) {
  std::vector<TrackedObject> tracked(objects.size());
  for (size_t i = 0; i < objects.size(); ++i)
    tracked[i] = {objects[i], objects[i].track, objects[i].outline.value_or(Outline())};
  return tracked;
}

void bind_tracking(nb::module_& module) {
  nb::class_<Tracker>(module, "Tracker", "Follows objects from frame to frame. Model.track feeds it.")
      .def(
          "__init__",
          [](Tracker* self, std::optional<float> threshold, double patience) {
            new (self) Tracker({.threshold = threshold, .patience_seconds = patience});
          },
          nb::kw_only(), "threshold"_a = nb::none(), "patience_seconds"_a = TrackerOptions().patience_seconds)
      .def(
          "update",
          [](Tracker& self, const std::vector<Detection>& detections, std::optional<double> time) {
            return self.update(detections, Tracker::Time(time));
          },
          "detections"_a, nb::kw_only(), "time"_a = nb::none(),
          "Each detection's track, numbered from 1, or 0 if it is in none. Give it scores down to 0.1.");

  using Ends = std::array<float, 4>;
  using Corners = std::vector<std::array<float, 2>>;
  nb::class_<Counter>(module, "Counter", "Counts tracked objects, as `dusknet predict --count` does.")
      .def(
          "__init__",
          [](Counter* self, const std::vector<Ends>& lines, const std::vector<Corners>& zones, double patience) {
            CounterOptions options{.patience_seconds = patience};
            for (const Corners& corners : zones) {
              options.zones.emplace_back();
              for (const auto& [x, y] : corners) options.zones.back().push_back({.x = x, .y = y});
            }
            for (const auto& [x1, y1, x2, y2] : lines)
              options.lines.push_back({.from = {.x = x1, .y = y1}, .to = {.x = x2, .y = y2}});
            new (self) Counter(options);
          },
          nb::kw_only(), "lines"_a = std::vector<Ends>(), "zones"_a = std::vector<Corners>(),
          "patience_seconds"_a = CounterOptions().patience_seconds,
          "A line is (x1, y1, x2, y2), and a zone is a list of (x, y), in fractions of the picture.")
      .def(
          "update",
          [](Counter& self, const std::vector<FoundObject>& objects, double time) {
            return self.update(as_tracked(objects), time);
          },
          "objects"_a, "time"_a,
          "One frame's, from Model.track, and its time in seconds. Returns the events that are now certain.")
      .def("finish", &Counter::finish, "At the end: returns the rest of the events.")
      .def_prop_ro("crossings", &Counter::crossings)
      .def_prop_ro("visits", &Counter::visits)
      .def_prop_ro("tracks_too_short", &Counter::tracks_too_short);
}

}  // namespace dusknet::python
