#include "fronts/cli/commands/command.h"

#include "engine/core/text.h"
#include "tools/data/image_cache.h"
#include "tools/data/layout/folders.h"

namespace dusknet {

CLI::Validator number_from(double least, double most) {
  const auto check = [=](std::string& word) {
    const std::optional<double> number = parse_number(word);
    if (!number || *number < least || *number > most)
      return formatted("'{}' is not a number from {} to {}", word, least, most);
    word = formatted("{}", *number);
    return std::string();
  };
  return {check, ""};
}

Size parse_size(const std::string& flag, const std::string& text) {
  const std::vector<std::string_view> sides = split(text, "xX");
  const auto side = [&](std::string_view part) {
    const double number = parse_number(part).value_or(0);
    if (sides.size() > 2 || number < 1 || number > kMaxSide || number != std::trunc(number))
      throw CLI::ValidationError(flag, "write it as WIDTHxHEIGHT, such as 416x416");
    return static_cast<int>(number);
  };
  return {.width = side(sides.front()), .height = side(sides.back())};
}

void add_model(CLI::App& app, ModelArguments& model) {
  app.add_option("MODEL", model.path, "A run's folder, an .onnx file, yolox-nano, or a cfg")->required()->type_name("");
  add_flags(app, model_fields(), model.options);
}

void add_words_after_model(CLI::App& app, const std::string& name, std::vector<std::string>& words, const char* help) {
  app.add_option(name, words, formatted("{}. If MODEL is a cfg, its weights come first", help))->type_name("");
}

void take_weights(ModelArguments& model, std::vector<std::string>& words, size_t least, size_t most) {
  if (is_cfg_file(model.path) && !words.empty()) {
    if (has_image_extension(words[0]))
      throw CLI::ValidationError(formatted("{} is a cfg, so name its weights before {}", model.path, words[0]));
    model.weights = words[0];
    words.erase(words.begin());
  }
  if (words.size() < least) throw CLI::ValidationError("an argument is missing");
  if (words.size() > most) throw CLI::ValidationError(formatted("'{}' was not expected", words[most]));
}

// A word that follows the flag and is no size is one of the command's own, and goes back among them.
void add_tile(CLI::App& app, bool& tile, int& width, int& height) {
  const auto take = [&](const std::string& text) {
    tile = true;
    if (text.empty() || text == "auto") return;
    if (text.find_first_not_of("0123456789xX") == std::string::npos && text.find_first_of("xX") != 0) {
      const Size size = parse_size("--tile", text);
      width = size.width;
      height = size.height;
      return;
    }
    const auto positionals = app.get_options([](CLI::Option* option) { return option->get_positional(); });
    positionals[positionals[0]->empty() ? 0 : 1]->add_result(text);
  };
  app.add_option_function<std::string>(
         "--tile", take, "Also look at overlapping tiles of so many pixels, by default the network's size")
      ->type_name("[WxH]")
      ->expected(0, 1)
      ->trigger_on_parse();
}

std::pair<std::string, std::string> take_cfg_and_data(std::vector<std::string>& words) {
  const std::string ending = lower_extension(words[0]);
  const bool is_dataset = is_folder(words[0]) ? !is_file(words[0] + "/model.cfg")
                                              : ending == ".yaml" || ending == ".yml" || ending == ".json" ||
                                                    ending == ".data" || has_table_extension(words[0]);
  if (words.size() == 1 && ending == ".cfg") throw CLI::RequiredError("DATA");
  if (words.size() == 1 || is_dataset) words.emplace(words.begin());
  std::pair first_two(words[0], words[1]);
  words.erase(words.begin(), words.begin() + 2);
  return first_two;
}

Dataset training_labels(const std::string& path, const TrainOptions& request, const Blueprint& blueprint, int threads) {
  DataRequest wanted = request_for(blueprint);
  wanted.splits = {SplitName::train};
  wanted.classes = 0;
  wanted.choices = data_choices(request);
  if (wanted.choices.outlines && takes_our_loss(blueprint)) wanted.outlines.reset();  // which the new cfg will follow
  Dataset data = read_datasets(path, {}, wanted);
  // A holdout depends on the photos' contents, and letterboxed anchors on their sizes.
  if (data.held_out > 0 || (blueprint.is_detector() && blueprint.letterbox())) {
    ThreadPool pool(threads);
    ProgressBar bar("reading images");
    decode_all(data, 0, pool, std::ref(bar));
    settle_validation(data);
  }
  data.require_sound(warn);
  note(data.summary());
  return data;
}

}  // namespace dusknet
