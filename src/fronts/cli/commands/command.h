// What the commands share: flags from the tables of fields, and the words that name a model or a dataset.
#pragma once

#include <CLI/CLI.hpp>

#include "fronts/cli/console.h"
#include "fronts/cli/model_arguments.h"

namespace dusknet {

// Declares its flags on `app`, parses the words after its name, works, and returns the exit status.
using Command = int(CLI::App& app, int argc, char** argv);
Command run_anchors, run_bench, run_check, run_eval, run_export, run_forward, run_import, run_info, run_new,
    run_partial, run_predict, run_train;

// Takes decimal numbers within those limits. CLI11 alone would read 010 as 8, and let NaN through.
CLI::Validator number_from(double least, double most);
// From WxH, or from one number for a square.
Size parse_size(const std::string& flag, const std::string& text);

template <class T>
void add_flag_for(CLI::App& app, const FieldFacts& field, T& value) {
  const std::string flag = "--" + flag_name(field);
  if constexpr (std::is_same_v<T, bool>) {
    app.add_flag(flag, value, field.help);
  } else if constexpr (std::is_same_v<T, std::optional<bool>>) {
    app.add_flag_function(
        flag + ",!--no-" + flag_name(field), [&value](std::int64_t count) { value = count > 0; }, field.help);
  } else if constexpr (std::is_same_v<T, SizeValue>) {
    const auto take = [flag, value](const std::string& text) {
      const Size size = parse_size(flag, text);
      value.width = size.width;
      value.height = size.height;
    };
    app.add_option_function<std::string>(flag, take, field.help)->type_name("WxH");
  } else if constexpr (std::is_same_v<T, std::string>) {
    CLI::Option* option = app.add_option(flag, value, field.help)
                              ->capture_default_str()
                              ->type_name(field.path != nullptr ? field.path : "NAME");
    if (!field.words.empty())
      option->check(CLI::IsMember(std::vector<std::string>(field.words.begin(), field.words.end())));
  } else {
    CLI::Option* option =
        app.add_option(flag, value, field.help)->transform(number_from(field.least, field.most))->type_name("N");
    if (value != T()) option->capture_default_str();
  }
}

template <class Request>
void add_flags(CLI::App& app, const Fields<Request>& fields, std::type_identity_t<Request>& request) {
  for_each_field(fields, request, [&](const FieldFacts& field, auto& value, const auto& /*usual*/) {
    if (!flag_name(field).empty()) add_flag_for(app, field, value);
  });
}

// Adds MODEL and its flags.
void add_model(CLI::App& app, ModelArguments& model);
// How many words follow MODEL depends on whether it is a cfg. So they are one list, whose name is `name`.
void add_words_after_model(CLI::App& app, const std::string& name, std::vector<std::string>& words, const char* help);
// After parsing: takes a cfg's weights from the front of `words`, and requires from `least` to `most` words after them.
void take_weights(ModelArguments& model, std::vector<std::string>& words, size_t least, size_t most = SIZE_MAX);
// --tile [WxH], for a command with add_words_after_model().
void add_tile(CLI::App& app, bool& tile, int& width, int& height);

// Takes the first of "[CFG] DATA..." if it is a cfg or a model, and then the first dataset. Returns those two.
std::pair<std::string, std::string> take_cfg_and_data(std::vector<std::string>& words);
// The training split, with however many classes it has.
Dataset training_labels(const std::string& path, const TrainOptions& request, const Blueprint& blueprint, int threads);

}  // namespace dusknet
