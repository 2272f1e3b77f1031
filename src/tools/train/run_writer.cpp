#include "tools/train/run_writer.h"

#include <algorithm>

#include "engine/core/platform/path.h"
#include "engine/core/platform/system.h"
#include "engine/core/text.h"
#include "engine/network/weights_file.h"
#include "tools/data/names.h"
#include "tools/formats/files.h"
#include "tools/train/report/chart.h"

namespace dusknet {

static std::optional<NetworkSpec> readable_cfg(const std::string& path) {
  try {
    return NetworkSpec::load(path);
  } catch (const Error&) {
    return std::nullopt;
  }
}

// Without a whole checkpoint there is nothing to continue, so a new run may start, and sets the files aside.
void RunWriter::check() const {
  if (resumes_ && !is_checkpoint(path("last.ckpt"))) {
    fail(ErrorKind::training, {folder_},
         "has {} to resume from; name the run's folder with --out, or leave out --resume to start again",
         is_file(path("last.ckpt")) ? "a damaged last.ckpt, and so nothing" : "no last.ckpt");
  }
  if (!resumes_ && !darknet_ && is_checkpoint(path("last.ckpt")))
    fail(ErrorKind::training, {folder_},
         "holds an earlier run; continue it with --resume, or choose another folder with --out");
}

void RunWriter::lock() {
  make_folder(folder_);
  lock_ = open_file(formatted("{}/.{}lock", folder_, darknet_ ? darknet_->prefix : ""), "a");
  // The system lets go when the process ends, however it does.
  if (!lock_file(lock_.get()))
    fail(ErrorKind::training, {folder_}, "is in use by another run; wait for it, or choose another folder");
  check();
}

void RunWriter::resume(Trainer& trainer) {
  trainer.load_checkpoint(path("last.ckpt"));
  resumes_ = true;
  if (is_file(path("log.csv"))) log_ = read_log(path("log.csv"), trainer.metric(), trainer.state.step);
}

// Whether a file of that name is there, without the mark that ours have near their start.
bool RunWriter::is_foreign(const std::string& name, std::string_view mark) const {
  return is_file(path(name)) && read_start(path(name), 1024).find(mark) == std::string::npos;
}

void RunWriter::set_aside(const std::vector<std::string>& names) const {
  if (names.empty()) return;
  int number = 1;
  const auto aside = [&](const std::string& name) { return path(formatted("earlier{}_{}", number, name)); };
  while (std::ranges::any_of(names, is_file, aside)) ++number;
  for (const std::string& name : names) {
    if (std::rename(path(name).c_str(), aside(name).c_str()) != 0)
      fail(ErrorKind::io, {path(name)}, "is from an earlier run, and cannot be renamed to make room");
  }
  warn_(located({folder_}, formatted("an earlier run's files are kept as {}", aside("*"))));
}

// Darknet's numbered weights up to `step` stay, since this run continues them.
void RunWriter::set_aside_earlier_run(int step) const {
  constexpr std::string_view kNames[] = {"last.weights", "best.weights", "final.weights", "last.ckpt",  "log.csv",
                                         "chart.svg",    "report.html",  "run.json",      "photos.json"};
  const std::string prefix = darknet_ ? darknet_->prefix : "";
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(Path(folder_))) {
    std::string name = Path(entry.path()).filename();
    if (!name.starts_with(prefix)) continue;
    name.erase(0, prefix.size());
    const bool later_step =
        darknet_ && name.ends_with(".weights") && parse_number(name.substr(0, name.rfind('.'))) > step;
    if (later_step || std::ranges::count(kNames, name) > 0) names.push_back(name);
  }
  // The earlier run's weights are of no use without their cfg.
  if (!names.empty() && is_file(path("model.cfg")) && !same_file(path("model.cfg"), description_.cfg_source))
    names.emplace_back("model.cfg");
  set_aside(names);
}

void RunWriter::begin(const Trainer& trainer, RunDescription description) {
  description_ = std::move(description);
  metric_ = trainer.metric();
  const std::string names_file = path("classes.names");
  const bool renamed = !darknet_ && is_file(names_file) && read_names(names_file) != description_.names;
  if (renamed && resumes_)
    fail(ErrorKind::training, {names_file},
         "differs from the data's classes or their order; resume with the run's own data, or delete this file");
  if (renamed) set_aside({"classes.names"});
  if (!resumes_) set_aside_earlier_run(trainer.state.step);
  write_log();
  if (darknet_) return;
  std::string lines;
  for (const std::string& name : description_.names) lines += name + '\n';
  if (!is_file(names_file)) write_file(names_file, lines);
  if (is_foreign("run.json", "\"holdout\"")) set_aside({"run.json"});
  write_file(path("photos.json"), description_.photos.text());
}

void RunWriter::write_log() const { write_file(path("log.csv"), log_header(metric_) + log_.lines); }

void RunWriter::log(const StepRecord& record) {
  log_.records.push_back(record);
  append_to_file(path("log.csv"), log_line(record));
}

void RunWriter::log_last_score(double score) {
  log_.records.back().score = score;
  log_.lines.insert(log_.lines.size() - 1, score_cell(score));
  write_log();
}

void RunWriter::write_best(const Parameters& parameters, std::uint64_t images_seen) const {
  save_weights(parameters, path("best.weights"), images_seen, parameters.blueprint().size());
}

// model.cfg gets the size and the length that the run really has. A file that describes this network keeps its
// comments, and any other is set aside.
void RunWriter::write_cfg(const Trainer& trainer) {
  const int length = trainer.config.schedule.max_batches;
  const auto with_length = [&](NetworkSpec spec) {
    if (length > 0) spec.net.set({{"max_batches", length}});
    return spec;
  };
  NetworkSpec spec = with_length(trainer.snapshot().blueprint().spec());
  const bool is_ours = std::exchange(cfg_written_, true) || resumes_;  // so that its length may be changed
  if (const std::optional<NetworkSpec> stored = readable_cfg(path("model.cfg"))) {
    if (fingerprint(*stored) == fingerprint(spec)) return;
    if (is_ours && fingerprint(with_length(*stored)) == fingerprint(spec))
      return write_file(path("model.cfg"), with_length(*stored).text());
  }
  if (is_file(path("model.cfg"))) set_aside({"model.cfg"});
  write_file(path("model.cfg"), spec.text());
}

void RunWriter::save(const Trainer& trainer, bool is_last_step) {
  const RunState& state = trainer.state;
  const auto write_weights = [&](const std::string& name) {
    save_weights(trainer.snapshot(), path(name), state.images_seen, trainer.snapshot().blueprint().size());
  };
  if (!darknet_) {
    write_cfg(trainer);
    description_.record.request.seed = state.seed;
    description_.record.steps = trainer.config.schedule.max_batches;
    description_.record.reported = false;
    write_file(path("run.json"), description_.record.text());
  }
  write_weights("last.weights");
  if (keeps(state.step)) write_weights(formatted("{}.weights", state.step));
  if (darknet_ && is_last_step) write_weights("final.weights");
  if (!darknet_ && description_.photos.valid.empty()) write_weights("best.weights");
  if (!log_.records.empty()) write_file(path("chart.svg"), chart_svg(log_.records));
  trainer.save_checkpoint(path("last.ckpt"));  // last, so that it vouches for the rest
}

void RunWriter::write_report(const std::string& html, std::optional<float> threshold, std::optional<int> sought_class) {
  if (is_foreign("report.html", ": training report</title>")) set_aside({"report.html"});
  write_file(path("report.html"), html);
  description_.record.threshold = threshold;
  description_.record.sought_class = sought_class.value_or(RunRecord().sought_class);
  description_.record.reported = true;
  write_file(path("run.json"), description_.record.text());
}

}  // namespace dusknet
