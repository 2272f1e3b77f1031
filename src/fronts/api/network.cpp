// The one way to make a Network that needs the tools.

#include "dusknet/network.h"
#include "tools/model/open_model.h"

namespace dusknet {

Network Network::load(const std::string& model, const Options& options, std::uint64_t seed) {
  const ModelFiles files = find_model(model, "", options);
  Engine opened(read_blueprint(files, options), {.threads = 1});
  if (!dusknet::load_weights(opened.parameters, files, warner(options)) && opened.parameters.floats() > 0)
    fail(ErrorKind::weights, {model}, "is a cfg with no weights; use Network::from_file, and then load_weights");
  Options quiet = options;
  quiet.on_warning = nullptr;
  return from_spec(opened.parameters.spec(), quiet, seed);
}

}  // namespace dusknet
