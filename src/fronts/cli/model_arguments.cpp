#include "fronts/cli/model_arguments.h"

#include "fronts/cli/console.h"
#include "fronts/cli/download.h"
#include "tools/onnx/import.h"

namespace dusknet {

void declare_hardware(Flags& flags, Size& size, Hardware& hardware) {
  flags.size("--size", size, "The input's size, in place of the cfg's");
  flags.text("--device", "NAME", hardware.device, "cpu (the default) or cuda[:N]");
  flags.text("--precision", "NAME", hardware.precision,
             "float32; int16, the default on a CPU; or tf32, the default for training on a GPU");
  flags.number("--threads", hardware.threads, 1, kMaxThreads, "Default: the CPUs that this process may use");
}

void declare_boxes(Flags& flags, PredictOptions& options) {
  flags.number("--nms", options.nms_threshold, 0, 1, "Of two boxes that overlap more than this, drop the worse");
  flags.flag("--letterbox,!--no-letterbox", options.letterbox, "Keep the aspect ratio; by default as the cfg says");
  flags.optional_size("--tile", options.tile,
                      "Also look at overlapping tiles of so many pixels, by default the network's size");
}

void declare_normalization(Flags& flags, std::string& normalization) {
  flags.choice("--normalization", {std::begin(kNormalizations), std::end(kNormalizations)},
               "What an .onnx file expects of its input, if not what its family does",
               [&](int index) { normalization = kNormalizations[index]; });
}

void ModelArguments::declare(Flags& flags) {
  declare_hardware(flags, size, hardware);
  declare_normalization(flags, normalization);
}

void ModelArguments::read(Words& words, WeightsWord with_weights) {
  path = words.take("MODEL");
  if (!is_cfg_file(path)) return;
  if (with_weights == WeightsWord::required && has_image_extension(words.peek()))
    throw WrongUsage(formatted("{} is a cfg, so name its weights before {}", path, words.peek()));
  if (with_weights == WeightsWord::required || (with_weights == WeightsWord::optional && words.left() > 0))
    weights = words.take("WEIGHTS");
}

ModelFiles ModelArguments::files() const { return find_model(*this, curl_downloader()); }
Blueprint ModelArguments::blueprint() const { return read_blueprint(files(), size, warn); }
OpenModel ModelArguments::open() const { return {files(), size, hardware, warn}; }

}  // namespace dusknet
