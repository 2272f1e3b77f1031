// The members of each public request, declared once. The command's flags, Python's keywords, the checks of ranges and a
// run's record are all made from these tables. It uses the public interface alone, so that the bindings can include it.
#pragma once

#include <array>
#include <variant>

#include "dusknet/dusknet.h"

namespace dusknet {

inline constexpr std::array<std::string_view, 7> kFormatWords{"yolo",    "voc", "coco", "labelme",
                                                              "folders", "csv", "txt"};
// In the order of TaskKind. Outlines are a detector's too.
inline constexpr std::array<std::string_view, 5> kTaughtWords{"classes", "boxes", "numbers", "masks", "outlines"};
inline constexpr std::array<std::string_view, 3> kSplitWords{"train", "valid", "test"};
inline constexpr std::array<std::string_view, 5> kNormalizations{"imagenet", "unit", "signed", "rgb255", "bgr255"};

inline constexpr std::array<std::string_view, 3> kOutputWords{"classes", "tags", "numbers"};

// A field's name, limits and help.
struct FieldFacts {
  const char* name;  // Python's keyword, and with hyphens the flag
  const char* help;
  double least = 1, most = 1 << 30;              // of a number that is not its default
  std::span<const std::string_view> words = {};  // that a text must be one of
  const char* path = nullptr;                    // for a text that may name a file: what --help calls it
  const char* flag = nullptr;                    // where it is not the name; empty if the command has none
  const char* record = nullptr;                  // its key in run.json, if resuming a run needs it
};

// Two members that are given together, as WxH or as a pair.
struct SizeValue {
  int &width, &height;
  bool operator==(const SizeValue& other) const { return width == other.width && height == other.height; }
};

template <class Request>
struct Field {
  template <class... T>
  using MemberOfAny = std::variant<T Request::*..., std::pair<int Request::*, int Request::*>>;

  MemberOfAny<bool, int, std::uint64_t, float, double, std::string, std::optional<bool>, std::optional<float>,
              std::optional<double>>
      member;
  FieldFacts facts;
};

template <class Request>
using Fields = std::vector<Field<Request>>;

// Calls visit(the field's facts, its value in `request`, its default) for each field.
template <class Request, class Visit>
void for_each_field(const Fields<Request>& fields, std::type_identity_t<Request>& request, const Visit& visit) {
  Request usual;
  for (const Field<Request>& field : fields) {
    const auto visit_member = [&](auto member) {
      if constexpr (std::is_member_pointer_v<decltype(member)>) {
        visit(field.facts, request.*member, usual.*member);
      } else {
        SizeValue size{request.*member.first, request.*member.second};
        visit(field.facts, size, SizeValue{usual.*member.first, usual.*member.second});
      }
    };
    std::visit(visit_member, field.member);
  }
}

template <class Request>
Fields<Request> operator+(Fields<Request> first, const Fields<Request>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

inline Fields<Options> network_fields() {
  return {
      {&Options::device, {.name = "device", .help = "cpu or cuda[:N]"}},
      {&Options::precision,
       {.name = "precision",
        .help = "float32; int16, the default on a CPU; or tf32, the default for training on a GPU",
        .record = "precision"}},
      {&Options::threads, {.name = "threads", .help = "By default, the CPUs that this process may use", .most = 1024}},
      {std::pair(&Options::width, &Options::height),
       {.name = "size", .help = "The input's size, in place of the cfg's", .most = 1 << 20}}};
}

inline Fields<Options> model_fields() {
  return network_fields() +
         Fields<Options>{
             {&Options::normalization,
              {.name = "normalization",
               .help = "What an .onnx file expects of its input, if not what its family does",
               .words = kNormalizations}},
             {&Options::outputs,
              {.name = "outputs",
               .help = "What an .onnx file's row or map of outputs is, if it does not say",
               .words = kOutputWords}},
             {&Options::crop,
              {.name = "crop",
               .help = "The share of a photo's shorter side that an .onnx file is shown; 0 shows all of the photo",
               .least = 0,
               .most = 1}}};
}

// How a dataset is read.
template <class R>
Fields<R> data_fields() {
  return {{&R::holdout,
           {.name = "holdout",
            .help = "The share of the images to validate on, where the dataset has no validation set",
            .least = 0,
            .most = 0.99,
            .record = "holdout"}},
          {&R::format,
           {.name = "format",
            .help = "The labels to read, where there are several kinds",
            .words = kFormatWords,
            .record = "annotations"}},
          {&R::task,
           {.name = "task",
            .help = "What to learn, where the data allows several: polygons teach outlines or masks, and boxes a count",
            .words = kTaughtWords,
            .record = "taught"}},
          {&R::background,
           {.name = "background",
            .help = "Photos with no label file show nothing; by default they are left out, unless they are few",
            .record = "background"}}};
}

template <class R>
Field<R> near_copies_field() {
  return {&R::keep_near_copies,
          {.name = "keep_near_copies",
           .help = "Also score photos that are nearly the same as training ones, as published figures do",
           .record = "keep_near_copies"}};
}

// How boxes are found. The command's --tile stands for the last three.
template <class R>
Fields<R> box_fields(const char* threshold_help) {
  return {
      {&R::threshold, {.name = "threshold", .help = threshold_help, .least = 0, .most = 1, .flag = "thresh"}},
      {&R::nms_threshold,
       {.name = "nms_threshold",
        .help = "Of two boxes that overlap more than this, drop the worse (default 0.45, or the model's own)",
        .least = 0,
        .most = 1,
        .flag = "nms"}},
      {&R::letterbox, {.name = "letterbox", .help = "Keep the aspect ratio; by default as the cfg says"}},
      {&R::max_boxes, {.name = "max_boxes", .help = "Keep only this many of each image's best boxes"}},
      {&R::tile, {.name = "tile", .help = "Also look at overlapping tiles", .flag = ""}},
      {&R::tile_size,
       {.name = "tile_size", .help = "A tile's side in pixels; by default it is chosen", .most = 1 << 20, .flag = ""}},
      {&R::tile_height,
       {.name = "tile_height", .help = "A tile's height, if it is not square", .most = 1 << 20, .flag = ""}}};
}

inline Fields<DetectOptions> detect_fields() {
  return box_fields<DetectOptions>("Keep scores above this (default 0.25, or a run's own suggestion)") +
         Fields<DetectOptions>{
             {&DetectOptions::agnostic, {.name = "agnostic", .help = "Let a box suppress those of other classes too"}}};
}

inline Fields<EvaluateOptions> evaluate_fields() {
  using R = EvaluateOptions;
  return data_fields<R>() +
         box_fields<R>("Count precision and recall at this score (default 0.25, or a run's own suggestion)") +
         Fields<R>{near_copies_field<R>(),
                   {&R::split, {.name = "split", .help = "What to score", .words = kSplitWords}},
                   {&R::min_score,
                    {.name = "min_score",
                     .help = "Boxes at or below this score do not count towards mAP",
                     .least = 0,
                     .most = 1}}};
}

// What `dusknet new` takes too.
inline Fields<TrainOptions> recipe_fields() {
  using R = TrainOptions;
  return data_fields<R>() +
         Fields<R>{{&R::flip,
                    {.name = "flip",
                     .help = "Mirror photos in training; by default where that is known to be safe, or as CFG says"}}};
}

inline Fields<TrainOptions> train_fields() {
  using R = TrainOptions;
  return recipe_fields() +
         Fields<R>{
             near_copies_field<R>(),
             {&R::out,
              {.name = "out",
               .help = "The run's folder (default runs/<the name of CFG, or else of DATA>)",
               .path = "DIR"}},
             {&R::minutes,
              {.name = "minutes", .help = "Fit the whole schedule into this time", .least = 0.001, .most = 1e6}},
             {&R::steps,
              {.name = "steps",
               .help = "The run's length; with a CFG or on resuming, stop there and leave the schedule alone"}},
             {&R::epochs,
              {.name = "epochs", .help = "As steps, in passes over the training set", .least = 0.001, .most = 1e6}},
             {&R::weights,
              {.name = "weights",
               .help = "Start from a run's folder, an .onnx, .weights or safetensors file, hf:OWNER/NAME, or none",
               .path = "FROM"}},
             {&R::weights_cfg,
              {.name = "weights_cfg",
               .help = "The cfg that those weights were trained with, if it is another",
               .path = "FILE"}},
             {&R::model,
              {.name = "model",
               .help = "Without a CFG: yolox-nano (the default), -tiny or -s; detect-small or -medium; classify-medium "
                       "or -small; or dinov2-small"}},
             {std::pair(&R::window_width, &R::window_height),
              {.name = "window",
               .help = "Without a CFG: the part of a detector's input that a training sample shows",
               .most = 1 << 20}},
             {&R::freeze,
              {.name = "freeze",
               .help = "Without a CFG: leave the pretrained layers alone down to this stride",
               .most = 1 << 10}},
             {&R::views,
              {.name = "views",
               .help = "Without a CFG: freeze the body, and run it once on so many views of each photo",
               .most = 1024}},
             {&R::seed,
              {.name = "seed",
               .help = "Decides every random choice (default 0)",
               .least = 0,
               .most = 0x1p53,
               .record = "seed"}},
             {&R::resume, {.name = "resume", .help = "Continue exactly from the folder's last.ckpt"}},
             {&R::validate_every,
              {.name = "validate_every", .help = "Steps between validations; by default they take little of the time"}},
             {&R::save_every, {.name = "save_every", .help = "Steps between checkpoints"}},
             {&R::cache_mb,
              {.name = "cache_mb", .help = "MB of decoded images to keep in memory", .least = 0, .flag = "cache"}}};
}

}  // namespace dusknet
