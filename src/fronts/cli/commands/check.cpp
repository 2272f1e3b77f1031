#include "fronts/cli/console.h"
#include "fronts/cli/datasets.h"
#include "tools/formats/json.h"
#include "tools/setup/data_check.h"
#include "tools/train/train_step.h"

namespace dusknet {
namespace {

void print_check(const Dataset& data, bool json) {
  const char* counted = std::array{"images of class", "boxes of class", "images with number",
                                   "images with class"}[static_cast<size_t>(data.task())];
  const std::vector<int> train = data.train.class_counts(data.classes(), data.task()),
                         valid = data.valid.class_counts(data.classes(), data.task());
  if (json) {
    Json all{{"train_images", data.train.size()},
             {"valid_images", data.valid.size()},
             {"classes", Json::array()},
             {"errors", Json::array()},
             {"warnings", data.warnings}};
    for (int id = 0; id < data.classes(); ++id)
      all["classes"].push_back(
          {{"class_id", id}, {"name", data.names[id]}, {"train", train[id]}, {"valid", valid[id]}});
    for (const Error& error : data.errors)
      all["errors"].push_back({{"file", error.file()}, {"line", error.line()}, {"message", error.what()}});
    return print("{}\n", json_text(all, 2));
  }
  print("{:>8} {:>8}\n{:>8} {:>8}  images\n", "train", "valid", data.train.size(), data.valid.size());
  for (int id = 0; id < data.classes(); ++id)
    print("{:>8} {:>8}  {} {}, {}\n", train[id], valid[id], counted, id, data.names[id]);
  for (const std::string& warning : data.warnings) print("warning: {}\n", warning);
  for (const Error& error : data.errors) print("error: {}\n", error.what());
  print("errors: {}, warnings: {}\n", data.errors.size(), data.warnings.size());
}

struct CheckCommand final : Command {
  ModelArguments model;
  DataChoices choices;
  std::string path;
  std::vector<std::string> more;
  bool json = false;

  void declare(Flags& flags) override {
    model.declare(flags);
    declare_data(flags, choices);
    flags.flag("--json", json, "Print JSON");
  }

  void read(Words& words) override {
    if (words.left() > 1 && !is_dataset(words.peek())) model.read(words, WeightsWord::none);
    path = words.take("DATA");
    while (words.left() > 0) more.push_back(words.take("DATA"));
  }

  int run() override {
    const Dataset data = [&] {
      ProgressBar bar("reading images");
      return check_data(path,
                        {.model = model.path.empty() ? std::nullopt : std::optional(model.files()),
                         .size = model.size,
                         .choices = choices,
                         .threads = model.hardware.threads,
                         .more_data = more},
                        std::ref(bar));
    }();
    note(data.summary());
    print_check(data, json);
    return data.errors.empty() ? 0 : kFailed;
  }
};

}  // namespace

std::unique_ptr<Command> check_command() { return std::make_unique<CheckCommand>(); }

}  // namespace dusknet
