// A checkpoint's description of its network is a format.

#include "release/recorded.h"

#include <set>
#include "support/rig.h"

namespace dusknet {
namespace {

TEST_CASE("a checkpoint names each kind of layer as the release did") {
  Recorded recorded("identity");
  const Folder classifier, detector;
  classifier.add_classifier();
  detector.add_detector();
  std::set<std::string> kinds;
  int number = 0;
  for (const char* layers :
       {"[conv] filters=8 size=3 stride_x=2 pad=1 dilation=2 activation=mish [conv] filters=8 groups=4 "
        "batch_normalize=1 "
        "[batchnorm] [activation] activation=relu6 [empty] [sam] from=0 [shortcut] from=0,1 activation=leaky [avgpool] "
        "[scale_channels] from=1 [route] layers=-1,0 groups=2 group_id=1 [route] layers=-1 [reorg] stride=2 "
        "[reorg3d] stride=2 reverse=1 [dropout] probability=.3 [connected] output=2 batch_normalize=1 [softmax] "
        "groups=2 [cost]",
        "[crop] crop_width=10 crop_height=8 [padding] padding=1 [padding] mode=replicate [padding] mode=reflect "
        "[padding] mode=circular [upsample] stride=3 [upsample] stride=-2 [maxpool] size_x=3 size_y=2 stride_y=2 "
        "size_c=2 "
        "[local_avgpool] size_x=0 [maxpool] size=0 stride_c=2 [connected] output=2 [softmax]",
        "[conv] filters=7 [yolo] classes=2 num=2 mask=1 anchors=1,2,3.5,4 [route] layers=0 [region] classes=2 "
        "anchors=.1,6"}) {
    const std::string cfg = formatted("[net] width=12 height=12 channels=3 batch=2 max_batches=1 {}", layers);
    const Blueprint blueprint = blueprint_of(cfg);
    for (int i = 0; i < blueprint.size(); ++i) kinds.insert(blueprint.layer(i).kind);
    const Folder& folder = blueprint.is_detector() ? detector : classifier;
    const std::string name = std::to_string(number++);
    folder.write("net.cfg", cfg_text(cfg));
    folder.output("train net.cfg data --out " + name);
    recorded.check(name, read_safetensors(folder / name + "/last.ckpt").metadata["network"]);
  }
  kinds.insert({"gaussian_yolo", "anchor_free", "attention", "cells", "deconvolutional", "layernorm", "outlines",
                "tokens"});  // no release trains these
  CHECK(kinds.size() == layer_kinds().size());
}

}  // namespace
}  // namespace dusknet
