#include "tools/train/report/history.h"

#include <algorithm>
#include <array>

#include "engine/core/error.h"
#include "engine/core/text.h"

namespace dusknet {

std::string log_header(Metric metric) {
  return formatted("step,seconds,rate,loss,{}{}\n", !metric.has_loss_parts ? "" : "box,objectness,class,", metric.name);
}

std::string score_cell(double score) { return formatted("{:.6g}", score); }

std::string log_line(const StepRecord& record) {
  const Loss& loss = record.loss;
  return formatted(
      "{},{:.2f},{:.6g},{:.6g},{}{}\n", record.step, record.seconds, record.rate, loss.total(),
      !record.metric.has_loss_parts ? "" : formatted("{:.6g},{:.6g},{:.6g},", loss.box, loss.objectness, loss.classes),
      record.score ? score_cell(*record.score) : "");
}

std::optional<double> late_gain(std::span<const StepRecord> records) {
  std::optional<double> early, late;
  for (const StepRecord& record : records) {
    std::optional<double>& best = 2 * record.step <= records.back().step ? early : late;
    best = std::max(best, record.score);
  }
  if (!early || !late) return std::nullopt;
  return *late - *early;
}

Log read_log(const std::string& path, Metric metric, int last_step) {
  const bool detector = metric.has_loss_parts;
  Log log;
  for (const Line& line : read_lines(path)) {
    const std::vector<std::string_view> cells = split(line.text, ",");
    const auto cell = [&](size_t i) { return parse_number(cells[i]).value_or(0); };
    if (cells.size() != (detector ? 8 : 5) || cell(0) < 1 || cell(0) > last_step) continue;
    log.records.push_back({static_cast<int>(cell(0)), cell(1), cell(2),
                           detector ? Loss{cell(4), cell(5), cell(6)} : Loss{0, 0, cell(3)}, parse_number(cells.back()),
                           metric});
    log.lines += line.text + '\n';
  }
  return log;
}

}  // namespace dusknet
