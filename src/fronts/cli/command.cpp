#include "fronts/cli/command.h"

#include <CLI/CLI.hpp>

#include "dusknet/dusknet.h"
#include "engine/core/text.h"
#include "engine/core/window.h"
#include "fronts/cli/console.h"

namespace dusknet {

void Flags::text(const char* name, const char* placeholder, std::string& value, const char* help) {
  command_.add_option(name, value, help)->type_name(placeholder);
}

void Flags::texts(const char* name, const char* placeholder, std::vector<std::string>& values, const char* help) {
  command_.add_option(name, values, help)
      ->allow_extra_args(false)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->type_name(placeholder);
}

void Flags::flag(const char* name, bool& value, const char* help) { command_.add_flag(name, value, help); }

void Flags::flag(const char* name, std::optional<bool>& value, const char* help) {
  command_.add_flag_function(
      name, [&value](std::int64_t count) { value = count > 0; }, help);
}

void Flags::choice(const char* name, const std::vector<std::string>& words, const char* help,
                   std::function<void(int)> take) {
  std::string list;
  for (const std::string& word : words) append_item(list, word, "|");
  const auto parse = [name, words, list, take = std::move(take)](const std::string& word) {
    const auto found = std::ranges::find(words, word);
    if (found == words.end()) throw WrongUsage(formatted("{}: '{}' is not one of {}", name, word, list));
    take(static_cast<int>(found - words.begin()));
  };
  command_.add_option_function<std::string>(name, parse, help)->type_name(list);
}

static Size parse_size(const char* name, const std::string& text) {
  const std::vector<std::string_view> sides = split(text, "xX");
  const auto side = [&](std::string_view part) {
    const double number = parse_number(part).value_or(0);
    if (sides.size() > 2 || number < 1 || number > kMaxSide || number != std::trunc(number))
      throw WrongUsage(formatted("{}: write it as WIDTHxHEIGHT, such as 416x416", name));
    return static_cast<int>(number);
  };
  return {side(sides.front()), side(sides.back())};
}

void Flags::size(const char* name, Size& value, const char* help) {
  const auto parse = [name, &value](const std::string& text) { value = parse_size(name, text); };
  command_.add_option_function<std::string>(name, parse, help)->type_name("WxH");
}

// A word that follows the flag and is no size is one of the command's own, and goes back among them.
void Flags::optional_size(const char* name, std::optional<Size>& value, const char* help) {
  const auto parse = [name, &value, &words = words_](const std::string& text) {
    value = Size();
    if (text.empty() || text == "auto") return;
    if (text.find_first_not_of("0123456789xX") == std::string::npos && text.find_first_of("xX") != 0) {
      value = parse_size(name, text);
    } else {
      words.add_result(text);
    }
  };
  command_.add_option_function<std::string>(name, parse, help)->type_name("[WxH]")->expected(0, 1)->trigger_on_parse();
}

void Flags::integers(const char* name, std::vector<int>& values, const char* help) {
  command_.add_option(name, values, help)->delimiter(',')->allow_extra_args(false)->type_name("I,J");
}

double Flags::Numbers::parse(const std::string& word, std::string_view name) const {
  const std::optional<double> number = parse_number(word);
  if (!number || *number < least || *number > most || (whole && *number != std::trunc(*number)))
    throw WrongUsage(
        formatted("{}: '{}' is not a {}number from {} to {}", name, word, whole ? "whole " : "", least, most));
  return *number;
}

void Flags::on_number(const char* name, const std::string& help, Numbers allowed, std::function<void(double)> take) {
  const auto parse = [name, allowed, take = std::move(take)](const std::string& word) {
    take(allowed.parse(word, name));
  };
  command_.add_option_function<std::string>(name, parse, help)->type_name("N");
}

std::string Words::take(const char* what) {
  if (left() == 0) throw WrongUsage(formatted("{} is required", what));
  return words_[next_++];
}

int run_command_line(const std::vector<CommandEntry>& commands, const char* footer, int argc, char** argv) {
  CLI::App app("Trains and runs neural networks described by Darknet .cfg files.", "dusknet");
  app.set_version_flag("--version", formatted("dusknet {}", version()));
  app.allow_windows_style_options(false);  // or /photos would be a flag
  app.footer(footer)->require_subcommand(1);
  const std::string first = argc > 1 ? argv[1] : "-";
  std::unique_ptr<Command> chosen;
  std::string usage;
  std::vector<std::string> positional;
  std::vector<std::string_view> names;
  for (const CommandEntry& entry : commands) {
    names.emplace_back(entry.name);
    CLI::App* subcommand = app.add_subcommand(entry.name, entry.help)->footer("");
    if (first != entry.name) continue;
    usage = formatted("\nusage: dusknet {} {}", entry.name, entry.usage);
    Flags flags(*subcommand, *subcommand->add_option("ARGUMENTS", positional, entry.usage)->type_name(""));
    (chosen = entry.make())->declare(flags);
  }
  try {
    if (!chosen && !first.starts_with('-'))
      throw WrongUsage(formatted("'{}' is not a command{}", first, suggestion(first, names)));
    char** const literal = std::find(argv, argv + argc, std::string_view("--"));  // after which nothing is a flag
    app.parse(static_cast<int>(literal - argv), argv);
    positional.insert(positional.end(), std::min(literal + 1, argv + argc), argv + argc);
    if (!chosen) throw WrongUsage("name a command first");
    Words words(std::move(positional));
    chosen->read(words);
    if (words.left() > 0) throw WrongUsage(formatted("'{}' was not expected", words.peek()));
  } catch (const WrongUsage& error) {
    throw WrongUsage(formatted("{}{}\nRun with --help for more information.", error.what(), usage));
  } catch (const CLI::ParseError& error) {
    if (argc == 1) note(app.help());
    if (argc == 1) return kWrongUsage;
    if (error.get_exit_code() == 0) return app.exit(error);  // --help or --version
    throw WrongUsage(formatted("{}\nRun with --help for more information.", error.what()));
  }
  return chosen->run();
}

}  // namespace dusknet
