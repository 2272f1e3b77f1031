#include "fronts/cli/commands/command.h"
#include "tools/formats/json.h"
#include "tools/setup/data_check.h"
#include "tools/train/train_step.h"

namespace dusknet {
namespace {

void print_check(const Dataset& data, bool json) {
  const char* counted = facts_of(data.task()).counted;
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
  for (const std::string& kind : data.errors_by_kind()) print("error: {}\n", kind);
  print("errors: {}, warnings: {}\n", data.errors.size(), data.warnings.size());
}

}  // namespace

int run_check(CLI::App& app, int argc, char** argv) {
  CheckOptions request;
  Options options = console_options();
  bool json = false;
  app.add_option("DATA", request.more_data, "Datasets. A cfg that they must fit may come first")
      ->required()
      ->type_name("");
  add_flags(app, model_fields(), options);
  add_flags(app, data_fields<CheckOptions>(), request);
  app.add_flag("--json", json, "Print JSON, which lists every problem, and not only each kind");
  app.parse(argc, argv);
  std::string path;
  std::tie(request.cfg, path) = take_cfg_and_data(request.more_data);

  Dataset data = [&] {
    ProgressBar bar("reading images");
    return check_data(path, request, options, std::ref(bar));
  }();
  data.list_blemishes(/*every_one=*/json);
  note(data.summary());
  print_check(data, json);
  return data.errors.empty() ? 0 : kFailed;
}

}  // namespace dusknet
