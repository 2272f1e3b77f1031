// Results go to standard output; progress and warnings go to standard error.
#pragma once

#include <vector>

#include "engine/core/error.h"
#include "engine/core/stopwatch.h"

namespace dusknet {

constexpr int kFailed = 1, kWrongUsage = 2;  // exit statuses

struct WrongUsage : std::runtime_error {
  using std::runtime_error::runtime_error;
};

void write_result(std::string_view text);
template <class... Args>
void print(fmt::format_string<Args...> pattern, Args&&... arguments) {
  write_result(formatted(pattern, std::forward<Args>(arguments)...));
}

// Every rank but the first prints nothing.
void set_silent(bool silent);

// No message shows the secrets of an address among these words, whichever argument it was given as.
void keep_secrets_of(std::vector<std::string> words);
void note(const std::string& message);
void warn(const std::string& message);
void report_error(const std::string& message);

// Adds to a list whose items are separated by `separator`.
void append_item(std::string& list, const std::string& item, const char* separator = ", ");
std::string duration_text(double seconds);

// A live bar on a terminal, and otherwise a line now and then.
class ProgressBar {
 public:
  explicit ProgressBar(std::string title, int done_before = 0) : title_(std::move(title)), done_before_(done_before) {}
  ProgressBar(const ProgressBar&) = delete;
  ~ProgressBar();

  // A total of 0 is unknown.
  void update(int done, int total, const std::string& detail = "");
  // As a Progress that never stops.
  bool operator()(int done, int total) {
    update(done, total);
    return true;
  }

 private:
  std::string title_;
  int done_before_;
  Stopwatch clock_;
  double shown_ = 0;
};

}  // namespace dusknet
