// Files that are fetched once and kept in the user's cache. All the rules are here; the transfer itself is the
// caller's Fetch, since the library uses no network.
#pragma once

#include <string>
#include <vector>

#include "dusknet/options.h"
#include "engine/core/error.h"

namespace dusknet {

struct RemoteFile {
  std::string address, path;
  std::string token = {};   // that the server is shown, if any
  std::string sha256 = {};  // where the file is pinned
  bool is_on_hub = false;
};

struct Downloader {
  Fetch fetch = nullptr;       // without one, only the cache is read
  Warn note = ignore_warning;  // that a download begins
  Warn warn = ignore_warning;

  // Returns the file's place in the cache, after fetching it if it is missing or damaged. `read` throws for a file that
  // is not whole. A pinned download must have its hash. A file that the user put there need only be whole.
  std::string on_disk(const RemoteFile& file, const std::function<void(const std::string& path)>& read) const;
};

inline bool is_hub_model(const std::string& name) { return name.starts_with("hf:"); }
// A file of the model hf:OWNER/NAME, under HF_ENDPOINT.
RemoteFile hub_file(const std::string& model, const std::string& name, const std::string& revision = "main");
// A file of a release on GitHub, or under DUSKNET_MIRROR. `path` begins with the owner.
RemoteFile release_file(const std::string& path, const std::string& cached_as);

// Pretrained weights that are named as hf:OWNER/NAME.

constexpr const char* kSmallBackbone = "hf:timm/mobilenetv4_conv_small.e2400_r224_in1k";
constexpr const char* kMediumBackbone = "hf:timm/efficientnet_lite0.ra_in1k";
constexpr const char* kDinov2Backbone = "hf:facebook/dinov2-small";

struct Backbone {
  std::string weights;                 // a safetensors file
  std::vector<float> mean, deviation;  // that it expects each channel to be normalised by
};

// The three above are pinned by revision and hash. Any other is taken as it is now, with its config.json.
Backbone fetch_backbone(const std::string& name, const Downloader& downloader);

}  // namespace dusknet
