// Every cfg key changes the result.

#include "engine/core/text.h"
#include "release/recorded.h"
#include "support/reference.h"
#include "support/rig.h"

namespace dusknet {
namespace {

// Each of `keys` is tried in turn at the @ of `cfg`, where it wins over a later key of its name.
struct KeyTrial {
  const char* section;
  std::string cfg;
  const char* keys;
};

std::vector<KeyTrial> key_trials() {
  const std::string net = "width=16 height=16 channels=3 batch=4 max_batches=3 learning_rate=.02 ",
                    conv = " [conv] filters=4 size=3 pad=1 activation=tanh ",
                    scores = " [connected] output=2 activation=linear ", end = scores + "[softmax]",
                    body = "[net] " + net + conv, grid = conv + "[conv] filters=14 size=4 stride=4 activation=linear ",
                    yolo = " classes=2 num=2 anchors=6,7,5,4", head = "[net] " + net + grid;
  const auto in_net = [&](const char* keys, const std::string& layers) {
    return formatted("[net] @ {} {}{}", keys, net, layers);
  };
  return {
      {"net", in_net("", conv + end),
       "width=12 height=12 channels=1 batch=2 max_batches=2 learning_rate=.01 policy=poly burn_in=2 momentum=.5 "
       "decay=.1 adam=1 flip=0 hue=.4 saturation=3 exposure=2 mosaic=1 mixup=1 cutmix=1 angle=30 aspect=2 min_crop=24 "
       "max_crop=18 min_ratio=1.5 max_ratio=1.1 label_smooth_eps=.3 center_crop=0 center_crop=.5"},
      {"net", in_net("", conv + "batch_normalize=1" + end), "subdivisions=2"},
      {"net", in_net("policy=poly", conv + end), "power=1"},
      {"net", in_net("policy=steps steps=1 scales=.5", conv + end), "steps=3 scales=.1"},
      {"net", in_net("policy=step scale=.5", conv + end), "step=2 scale=.9"},
      {"net", in_net("policy=exp", conv + end), "gamma=.5"},
      {"net", in_net("policy=sgdr sgdr_cycle=1", conv + end), "learning_rate_min=.01 sgdr_cycle=5 sgdr_mult=4"},
      {"net", in_net("adam=1 eps=.01", conv + end), "B1=.5 B2=.1 eps=1"},
      {"net", in_net("width=24 resize_step=8", grid + "[yolo] random=1" + yolo),
       "letter_box=1 resize_step=4 mosaic=1 mixup=1"},
      {"net", in_net("letter_box=1", conv + end), "letter_box_fill=0 letter_box_place=top_left"},
      {"net", "[net] @ inputs=3 batch=4 max_batches=3 learning_rate=.5" + end, "inputs=1"},
      {"convolutional", body + "[conv] @ filters=4 batch_normalize=1 activation=tanh" + end, "fixed_statistics=1"},
      {"convolutional", body + "[conv] @ filters=4 size=3 activation=tanh" + end,
       "filters=3 size=2 groups=2 stride=2 stride_x=2 stride_y=2 pad=1 padding=2 flipped=1 activation=swish "
       "batch_normalize=1 cbn=1 learning_rate=.1 stopbackward=1 stopbackward=3 onlyforward=1 dontload=1"},
      {"convolutional", body + conv + "[conv] @ filters=4 size=3 pad=1" + end, "dilation=2 share_index=1"},
      {"convolutional",
       body + "[conv] @ filters=8 batch_normalize=1 activation=leaky [conv] filters=8 activation=linear" + end,
       "dontloadscales=1"},
      {"connected", body + "[connected] @ output=3" + end, "output=5 activation=tanh batch_normalize=1 cbn=1"},
      {"activation", body + "[activation] @" + end, "activation=relu"},
      {"maxpool", body + "[maxpool] @ size=3 stride=2 padding=0" + end,
       "stride=3 stride_x=3 stride_y=3 size=2 size_x=2 size_y=2 size_c=2 stride_c=2 padding=2 pad_left=1 pad_right=1 "
       "pad_top=1 pad_bottom=1 ceil_mode=1"},
      {"local_avgpool", body + "[local_avgpool] @ size=3 stride=2" + end, "count_include_pad=1"},
      {"padding", body + "[padding] @ padding=1" + end,
       "padding=2 pad_left=2 pad_right=2 pad_top=2 pad_bottom=2 mode=reflect value=1"},
      {"route", body + conv + "[route] @ layers=-1 groups=2" + end, "layers=0 groups=4 group_id=1"},
      {"shortcut", body + conv + "[shortcut] @ from=0" + end, "from=1 alpha=.5 beta=.5 activation=relu"},
      {"sam", body + conv + "[sam] @ from=0" + end, "from=1 activation=relu"},
      {"scale_channels", body + "[maxpool] size=0 [conv] [scale_channels] @ from=2" + end, "activation=logistic"},
      {"upsample", body + "[upsample] @ stride=1" + end, "stride=-2 scale=.5"},
      {"upsample", body + "[maxpool] size=4 stride=4 [upsample] @" + end, "mode=bilinear"},
      {"upsample", body + "[maxpool] size=4 stride=4 [upsample] @ mode=bilinear" + end, "align_corners=1 from=0"},
      {"deconvolutional", body + "[maxpool] size=4 stride=4 [deconv] @ filters=4 size=3 stride=2" + end,
       "output_padding=1 groups=2 pad=1"},
      {"layernorm", body + "[layernorm] @" + end, "epsilon=.5"},
      {"attention", body + "[conv] filters=12 stride=4 activation=linear [attention] @ heads=2 scale=9" + end,
       "heads=1 key_channels=1 interleaved=1 scale=1"},
      {"tokens", body + "[tokens] @" + end, "side=3"},
      {"reorg", body + "[reorg] @ stride=2" + conv + end, "stride=1 reverse=1"},
      {"crop", body + "[crop] @ crop_width=8 crop_height=8" + end, "crop_width=6 crop_height=6 flip=1 noadjust=1"},
      {"dropout", body + "[dropout] @" + end, "probability=.6"},
      {"softmax", body + end + " @", "groups=2 temperature=3"},
      {"cost", body + "[avgpool]" + scores + "[cost] @", "type=L1 scale=.3"},
      {"yolo", head + "[yolo] @" + yolo,
       "anchors=9,9,3,3 mask=1,0 jitter=.4 resize=1.5 random=1.1 focal_loss=1 scale_x_y=1.5 new_coords=1 "
       "nms_kind=greedynms iou_loss=iou iou_loss=giou iou_loss=diou iou_loss=ciou ignore_thresh=.1 truth_thresh=.2 "
       "iou_thresh=.2 iou_normalizer=.2 obj_normalizer=.5 delta_normalizer=.5 label_smooth_eps=.5 "
       "counters_per_class=1,4"},
      {"yolo",
       head +
           "[yolo] @ mask=0,1 iou_loss=ciou counters_per_class=1,3 ignore_thresh=.1 nms_kind=diounms "
           "anchors=8,9,5,4,6,6" +
           yolo,
       "num=3 max_delta=.1 cls_normalizer=.2 objectness_smooth=1 beta_nms=.1"},
      {"yolo", head + "[yolo] @ iou_thresh=.3 anchors=6,6,12,4" + yolo, "iou_thresh_kind=giou"},
      {"region", head + "[region] @ classes=2 num=2 anchors=1.5,1.6,1.7,1.5",
       "softmax=1 classfix=-1 thresh=.1 bias_match=1 rescore=1 coord_scale=3 object_scale=3 noobject_scale=.3 "
       "class_scale=3"},
  };
}

// What three steps learn from fixed weights, and what those weights predict.
std::vector<double> outcome(const Folder& detector, const Folder& classifier, std::string cfg, std::string_view key) {
  const Blueprint blueprint = blueprint_of(cfg.replace(cfg.find('@'), 1, key));
  const Folder& folder = blueprint.is_detector() ? detector : classifier;
  folder.write("key.cfg", cfg_text(cfg));
  TestNetwork net(blueprint_of(cfg), blueprint.input(), portable_backend, 1);
  std::string weights("\0\0\0\0\2\0\0\0\5\0\0\0\0\0\0\0\0\0\0\0", 20);
  for (const ParameterTensor& tensor : net.parameters.tensors()) {
    const Layer& layer = blueprint.layer(tensor.layer);
    const bool is_scale = tensor.part != ParameterTensor::Part::bias && tensor.part != ParameterTensor::Part::filters;
    if (layer.dont_load || (layer.dont_load_scales && is_scale)) continue;
    const Values values = net.parameters.get(tensor, net.parameters.values());
    weights.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
  }
  folder.write("key.weights", weights);
  folder.write("a.png", noise(30, 17, 3, 1));
  std::filesystem::remove_all(folder / "run");
  folder.output("train key.cfg data --out run --weights key.weights --threads 1");
  std::vector<double> digest = checkpoint_digest(folder / "run/last.ckpt");
  if (key == "dontload=1") {
    CHECK_HAS(folder.run("predict key.cfg key.weights a.png").err, "leaves this layer untrained");
    return digest;
  }
  double& scores = digest.emplace_back();
  const auto frames = nlohmann::json::parse(folder.output("predict key.cfg key.weights a.png --json --nms .05"));
  for (const auto& object : frames[0]["objects"])
    scores += object.value("confidence", object.value("value", 0.0)) * (object["class_id"].get<double>() + 1);
  return digest;
}

TEST_CASE("each cfg key changes the result") {
  const Folder detector, classifier;
  detector.add_detector();
  classifier.add_classifier();
  // These have tests of their own: they make a cfg valid, have one value, are reported only, or belong to the recipe.
  std::set<std::string> tried{"classes",       "coords",
                              "scale_wh",      "show_details",
                              "noloss",        "optimizer",
                              "clip_norm",     "ema_decay",
                              "cosine_hold",   "mosaic_until",
                              "min_visible",   "loss",
                              "pytorch_names", "input_mean",
                              "input_std",     "yolo_point",
                              "interpolation", "objectness",
                              "bins",          "window_width",
                              "window_height", "task",
                              "spatial",       "whiten_gradients",
                              "made_for",      "nms_overlap",
                              "nms_merge",     "multi_label",
                              "whole_every",   "flip_when_safe",
                              "pytorch_scale", "kept_views",
                              "folds",         "balance_classes",
                              "shape",         "letter_box_trim"};
  int number = 0;
  for (const auto& [section, cfg, keys] : key_trials()) {
    const std::vector<double> plain = outcome(detector, classifier, cfg, "");
    for (const std::string_view key : split(keys, " ")) {
      const std::string name = formatted("{} [{}] {}", number, section, key);
      INFO(name);
      const std::vector<double> found = outcome(detector, classifier, cfg, key);
      CHECK(
          !std::ranges::equal(found, plain, [](double a, double b) { return a == doctest::Approx(b).epsilon(1e-3); }));
      tried.emplace(split(key, "=")[0]);
    }
    ++number;
  }
  std::vector<std::string_view> kinds = layer_kinds();
  kinds.emplace_back("net");
  for (const std::string_view kind : kinds) {
    for (const std::string& key : documented_keys(kind, KeyUse::implemented)) CHECK_MESSAGE(tried.contains(key), key);
  }
}

}  // namespace
}  // namespace dusknet
