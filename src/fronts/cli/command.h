// What a command is: its flags, its other words, and its work. Only command.cpp knows the parsing library.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "engine/core/error.h"
#include "engine/core/tensor.h"

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace dusknet {

constexpr int kFailed = 1, kWrongUsage = 2;

struct WrongUsage : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Binds a command's flags to its variables, whose values are the defaults.
class Flags {
 public:
  Flags(CLI::App& command, CLI::Option& words) : command_(command), words_(words) {}

  void text(const char* name, const char* placeholder, std::string& value, const char* help);
  // For a flag that may be given several times.
  void texts(const char* name, const char* placeholder, std::vector<std::string>& values, const char* help);
  void flag(const char* name, bool& value, const char* help);
  // `name` is as in "--a,!--no-a".
  void flag(const char* name, std::optional<bool>& value, const char* help);
  // take(the index of the word given)
  void choice(const char* name, const std::vector<std::string>& words, const char* help, std::function<void(int)> take);
  void size(const char* name, Size& value, const char* help);
  // The size may be left out, which gives 0x0.
  void optional_size(const char* name, std::optional<Size>& value, const char* help);
  void integers(const char* name, std::vector<int>& values, const char* help);
  template <class T>
  void number(const char* name, T& value, double least, double most, const char* help) {
    on_number(name, value > 0 ? formatted("{} (default {})", help, value) : help, {least, most, std::is_integral_v<T>},
              [&value](double given) { value = static_cast<T>(given); });
  }

  struct Numbers {
    double least, most;
    bool whole = false;

    // Throws WrongUsage unless `word` is one of them.
    double parse(const std::string& word, std::string_view name) const;
  };
  void on_number(const char* name, const std::string& help, Numbers allowed, std::function<void(double)> take);

 private:
  CLI::App& command_;
  CLI::Option& words_;  // those that are not flags
};

// The words that are not flags.
class Words {
 public:
  explicit Words(std::vector<std::string> words) : words_(std::move(words)) {}

  size_t left() const { return words_.size() - next_; }
  std::string peek() const { return left() > 0 ? words_[next_] : ""; }
  // Throws WrongUsage, naming `what`, if there is none.
  std::string take(const char* what);

 private:
  std::vector<std::string> words_;
  size_t next_ = 0;
};

class Command {
 public:
  virtual ~Command() = default;
  virtual void declare(Flags& flags) = 0;
  virtual void read(Words& words) = 0;
  // Returns the exit status.
  virtual int run() = 0;
};

using MakeCommand = std::unique_ptr<Command>();
MakeCommand anchors_command, bench_command, check_command, eval_command, export_command, forward_command,
    import_command, info_command, new_command, partial_command, predict_command, train_command;

struct CommandEntry {
  const char *name, *usage, *help;
  MakeCommand* make;
};

int run_command_line(const std::vector<CommandEntry>& commands, const char* footer, int argc, char** argv);

}  // namespace dusknet
