// The table of commands.

#include "fronts/cli/command.h"
#include "fronts/cli/console.h"
#include "fronts/cli/darknet/spellings.h"
#include "fronts/cli/platform/system.h"
#include "fronts/cli/ranks/ranks.h"

namespace dusknet {
namespace {

constexpr const char* kFooter =
    R"(MODEL is a run's folder, an .onnx file, yolox-nano, or a cfg and then its weights.
Darknet's spellings work too: detect, detector test|demo|map|valid|train|calc_anchors, classifier predict|valid|train.

Examples:
  dusknet predict yolox-nano street.mp4 --draw drawn

  dusknet train my-photos --minutes 3
  dusknet predict runs/my-photos new-photos --draw drawn
  dusknet predict runs/my-photos street.mp4 --count 0,0.5,1,0.5 --draw drawn

  dusknet predict yolov4-tiny.cfg yolov4-tiny.weights photos/ --names coco.names --draw out/
  dusknet new yolov4-tiny.cfg my-data/ mine.cfg
  dusknet train mine.cfg my-data/ --weights yolov4-tiny.weights --weights-cfg yolov4-tiny.cfg

Exit status: 0 success, 1 bad input or a failed run, 2 wrong usage.)";

int run(int argc, char** argv) {
  const std::vector<CommandEntry> commands{
      {"train", "[CFG] DATA...", "Train a model on labelled pictures, or continue a run", train_command},
      {"predict", "MODEL INPUT... (images, videos, folders, .txt lists, cameras or stream addresses)",
       "Find the objects in images or video, or classify them", predict_command},
      {"eval", "MODEL DATA...", "Measure accuracy or mAP on the validation set", eval_command},
      {"check", "[CFG] DATA...", "List every problem that would spoil training, and count the classes", check_command},
      {"new", "CFG DATA OUT.cfg", "Write a copy of CFG with classes, filters, anchors and schedule fitted to a dataset",
       new_command},
      {"anchors", "CFG DATA", "Fit anchors to a dataset's boxes", anchors_command},
      {"partial", "MODEL OUT N", "Write the weights of the first N layers, for fine-tuning", partial_command},
      {"info", "(MODEL | CFG)", "Show the layers with their shapes, parameters, FLOPs and memory", info_command},
      {"forward", "(MODEL | CFG) --input X.npy --out DIR",
       "Run an array through the network, and write layers' outputs", forward_command},
      {"import", "MODEL FOLDER", "Write an ONNX file as a cfg, weights and names, to read or edit", import_command},
      {"export", "MODEL OUT.onnx", "Write the network as an ONNX file", export_command},
      {"bench", "(MODEL | CFG)", "Time the network on random data", bench_command}};
  keep_secrets_of({argv + 1, argv + argc});
  try {
    const std::optional<int> as_darknet = run_darknet_spelling({argv + 1, argv + argc});
    return as_darknet ? *as_darknet : run_command_line(commands, kFooter, argc, argv);
  } catch (const WrongUsage& error) {
    note(error.what());
    return kWrongUsage;
  }
}

}  // namespace
}  // namespace dusknet

int main(int argc, char** argv) {
  dusknet::set_up_streams();
  int status = dusknet::kFailed;
  std::string failure;
  try {
    status = dusknet::run(argc, argv);
  } catch (const std::bad_alloc&) {
    failure = "out of memory; use a smaller size or batch, or more subdivisions";
  } catch (const std::exception& error) {
    failure = error.what();
  }
  dusknet::leave_ranks(failure);
  return status;
}
