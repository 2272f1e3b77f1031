#include "fronts/cli/console.h"
#include "fronts/cli/addresses.h"
#include "fronts/cli/platform/system.h"

#include <cstdio>

namespace dusknet {
namespace {

bool bar_is_shown = false, is_silent = false;
std::vector<std::string> addresses;

void clear_bar() {
  if (std::exchange(bar_is_shown, false)) std::fputs("\r\033[K", stderr);
}

}  // namespace

void set_silent(bool silent) { is_silent = silent; }

void write_result(std::string_view text) {
  if (is_silent) return;
  clear_bar();
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    fail(ErrorKind::io, {}, "cannot write to standard output: {}", std::generic_category().message(errno));
  }
}

void keep_secrets_of(std::vector<std::string> words) {
  std::erase_if(words, [](const std::string& word) { return without_secrets(word) == word; });
  addresses = std::move(words);
}

void note(const std::string& message) {
  if (is_silent) return;
  clear_bar();
  std::string shown = message;
  for (const std::string& address : addresses) shown = without_secrets_of(address, shown);
  std::fprintf(stderr, "%s\n", shown.c_str());
}

void warn(const std::string& message) { note(formatted("warning: {}", message)); }
void report_error(const std::string& message) { note(formatted("error: {}", message)); }

void append_item(std::string& list, const std::string& item, const char* separator) {
  if (!list.empty()) list += separator;
  list += item;
}

std::string duration_text(double seconds) {
  const long whole = std::lround(seconds);
  return whole < 3600 ? formatted("{}:{:02}", whole / 60, whole % 60)
                      : formatted("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

ProgressBar::~ProgressBar() { clear_bar(); }

void ProgressBar::update(int done, int total, const std::string& detail) {
  constexpr int kCells = 20;
  static const bool live = terminal_columns() > 0;
  const double now = clock_.seconds();
  if (is_silent || now < shown_ + (live ? 0.1 : 10)) return;
  shown_ = now;
  const std::string left = duration_text(now / std::max(done - done_before_, 1) * (total - done));
  const bool has_end = done <= total && total > 0;
  const std::string status =
      has_end ? formatted("{}/{}  {}{}{} left", done, total, detail, detail.empty() ? "" : "  ", left)
              : formatted("{}  {}", done, detail);
  if (!live) return note(formatted("{} {}", title_, status));

  std::string line = formatted("{} [{:<{}}] {}", title_,
                               std::string(has_end ? std::int64_t{kCells} * done / total : 0, '='), kCells, status);
  if (const size_t columns = terminal_columns(); line.size() >= columns)
    line = status.substr(0, columns - 1);  // a line that wraps cannot be redrawn
  std::fprintf(stderr, "\r%s\033[K", line.c_str());
  bar_is_shown = true;
}

}  // namespace dusknet
