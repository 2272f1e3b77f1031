#include "tools/model/download.h"

#include <nlohmann/json.hpp>

#include "engine/core/file.h"
#include "engine/formats/safetensors.h"

namespace dusknet {
namespace {

struct Pin {
  const char *name, *revision, *sha256;
};

constexpr Pin kPins[] = {{.name = kSmallBackbone,
                          .revision = "331fb803779522b685cf942e15f914fb6741c1eb",
                          .sha256 = "7a7102ec18f62bbfb555b6fe829bbb5af749516b84174926c29ffdfdfc03aec4"},
                         {.name = kMediumBackbone,
                          .revision = "29046ba6cc39eacfd5c7e6ffc1ae6188cfaa7609",
                          .sha256 = "96c33bc4ce15e6f834b0f7da41d4bae33547fff1e88e0ba1e812a148693d5dd4"},
                         {.name = kDinov2Backbone,
                          .revision = "ed25f3a31f01632728cabb09d1542f84ab7b0056",
                          .sha256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"}};

void require_tensors(const std::string& path) {
  if (read_safetensors(path).tensors.empty()) fail(ErrorKind::weights, {path}, "holds no tensors");
}

nlohmann::json read_config(const std::string& path) {
  constexpr size_t kMaxConfigBytes = 16 << 20;
  nlohmann::json config = nlohmann::json::parse(read_file(path, kMaxConfigBytes), nullptr, /*allow_exceptions=*/false);
  if (!config.is_object()) fail(ErrorKind::weights, {path}, "is not JSON");
  return config;
}

}  // namespace

Backbone fetch_backbone(const std::string& name, const Downloader& downloader) {
  for (const Pin& pin : kPins) {
    if (name != pin.name) continue;
    RemoteFile file = hub_file(name, "model.safetensors", pin.revision);
    file.sha256 = pin.sha256;

    return {.weights = downloader.on_disk(file, require_tensors),
            .mean = {0.485F, 0.456F, 0.406F},
            .deviation = {0.229F, 0.224F, 0.225F}};
  }
  const std::string weights = downloader.on_disk(hub_file(name, "model.safetensors"), require_tensors);
  const std::string path = downloader.on_disk(hub_file(name, "config.json"), read_config);
  try {
    const nlohmann::json config = read_config(path),
                         &input = config.contains("pretrained_cfg") ? config["pretrained_cfg"] : config;
    return {.weights = weights,
            .mean = input.at("mean").get<std::vector<float>>(),
            .deviation = input.at("std").get<std::vector<float>>()};
  } catch (const nlohmann::json::exception&) {
    fail(ErrorKind::weights, {path},
         "gives no mean and std for the input; write them as input_mean and input_std in a cfg, and name {} after "
         "--weights",
         weights);
  }
}

}  // namespace dusknet
