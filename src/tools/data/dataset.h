// A dataset's labels, with its images left on disk, and everything that is wrong with it.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "engine/core/error.h"
#include "engine/core/preparation.h"
#include "tools/data/readers/idx.h"
#include "tools/request/fields.h"
#include "tools/request/request.h"
#include "tools/vision/bitmap.h"
#include "tools/vision/mask.h"
#include "tools/vision/metrics.h"

namespace dusknet {

constexpr int kMaxClasses = 1 << 20;
constexpr int kMaxNesting = 32;  // in YAML, JSON and XML

enum class Format { yolo, voc, coco, labelme, class_folders, class_table, class_words, idx, numbers, masks, count };
enum class SplitName { train, valid, test };
inline constexpr std::array kSplitNames{SplitName::train, SplitName::valid, SplitName::test};

TaskKind task_of(Format format);
// As in "Pascal VOC"; and "training".
const char* title_of(Format format);
const char* title_of(SplitName split);

// A part of a photo, which lies at `place` in fractions of it.
struct Patch {
  Edges place;
  std::shared_ptr<const Bitmap> pixels;
};

// A part of a mask.
struct Region {
  int class_id;  // kIgnoredPixel where nobody knows the pixels' class
  Outline outline;
};

struct Example {
  std::string path;
  int class_id = 0;           // a classifier's
  std::vector<Label> truths;  // a detector's; or the classes in a mask, with no boxes
  std::vector<IgnoredBox> ignored;
  Size size;                    // upright; decode_all() finds it, if its labels' reader has not
  int row = 0;                  // in an IDX file, or in its layout's labels in pixels
  std::string coco_id;          // as JSON
  std::string label_file = {};  // or the mask
  std::vector<float> numbers = {};
  std::vector<Outline> outlines = {};  // if they are read, one for each truth; empty for a truth that is only a box
  std::optional<std::vector<Region>> regions = {};  // that stand for a mask, with later ones on top
  bool is_negative = false;  // it has no label file, and lies in a folder of photos that show nothing

  // These come from decode_all().
  std::uint64_t content = 0;  // a checksum of the file, by which a photo is known under any name
  std::vector<std::uint8_t> thumbnail = {};
  std::shared_ptr<const Bitmap> cached = {};
  std::shared_ptr<const Mask> cached_mask = {};
  std::vector<Patch> patches = {};  // that training sees in its place, if it is too large to keep
};

struct Split {
  int size() const { return static_cast<int>(examples.size()); }
  std::vector<const Example*> pointers() const;
  Split without_examples() const {
    return {.source = source,
            .channels = channels,
            .needed = needed,
            .pixels = pixels,
            .mask_classes = mask_classes,
            .mask_colours = mask_colours};
  }
  // Safe on any thread.
  std::shared_ptr<const Bitmap> image(int index) const;
  // As its file has it; and reduced to what training can use.
  Mask mask(int index) const;
  std::shared_ptr<const Mask> reduced_mask(int index) const;
  // Images per class, or boxes for a detector.
  std::vector<int> class_counts(int classes, TaskKind task) const;

  std::string source;
  int channels = 0;
  Size needed;  // photos many times larger are reduced; 0x0 keeps them whole
  std::vector<Example> examples;
  std::shared_ptr<const IdxArray> pixels;       // all of an IDX file's images
  std::vector<std::uint8_t> mask_classes = {};  // for each value in a mask's file
  std::vector<Rgb> mask_colours = {};           // of the classes, where masks are in colour
};

// How the user wants a dataset read.
struct DataChoices {
  double holdout = 0;       // the share of the images to validate on, where the dataset has no split
  std::string format = {};  // one of kFormatWords, where it has labels of several kinds
  // Whether photos with no label file show nothing, or are left out. By default they show nothing if they are few.
  std::optional<bool> unlabelled_are_background = {};
  std::optional<TaskKind> task = {};  // to learn from it, where it allows several
  std::optional<bool> outlines = {};  // whether a detector learns them too
};

// From a public request, whose fields have been checked.
template <class Request>
DataChoices data_choices(const Request& request) {
  DataChoices choices{.holdout = request.holdout.value_or(0),
                      .format = request.format,
                      .unlabelled_are_background = request.background};
  if (request.task.empty()) return choices;
  const bool outlines = request.task == "outlines";
  choices.task = outlines ? TaskKind::detect
                          : static_cast<TaskKind>(std::ranges::find(kTaughtWords, request.task) - kTaughtWords.begin());
  choices.outlines = outlines;
  return choices;
}

struct DataRequest {
  // What the data must fit. Whatever is left out is taken from the data.
  std::string cfg;
  std::optional<TaskKind> task;
  bool task_is_open = false;  // between classes and numbers
  Shape output = {};
  int classes = 0, channels = 3;
  Size needed;
  std::optional<bool> outlines = {};  // whether the network has them

  std::vector<SplitName> splits{SplitName::train, SplitName::valid};  // the first must be there
  DataChoices choices;
  bool holds_out = false;              // the usual share, where there is no validation set and no choice
  bool test_validates = false;         // in place of a validation set that is not there
  bool knows_training_photos = false;  // so that a .data file's training set can be scored in part
  bool is_one_of_several = false;      // that are joined, so it need not have every split
  bool lenient = false;                // as in Options
  bool may_be_negatives = false;       // a detector's data need have no boxes

  bool keeps_polygons() const {
    return choices.task == TaskKind::segment || choices.outlines.value_or(outlines.value_or(true));
  }
};

// Says that the data has `what`, which needs an output of the shape `needed`, and what the cfg gives in its place.
[[noreturn]] void fail_as_misfit(const Place& place, const std::string& what, const std::string& needed,
                                 const DataRequest& request, const std::string& remedy);

// What is wrong with a dataset.
struct Findings {
  std::vector<Error> errors;
  std::vector<std::string> warnings;

  template <class... Args>
  void add_error(const Place& place, fmt::format_string<Args...> pattern, Args&&... arguments) {
    errors.emplace_back(ErrorKind::data, formatted(pattern, std::forward<Args>(arguments)...), place.file, place.line);
  }
  // Counts a blemish of which there may be many. `detail` is about this one.
  void count(const char* kind, const Place& place, const std::string& detail = "");
  void merge(const Findings& other);
  // Each kind of error once, with its count and three places.
  std::vector<std::string> errors_by_kind() const;
  // Turns the blemishes that have been counted into warnings: every one, or each kind once.
  void list_blemishes(bool every_one);
  // Passes the warnings on, and throws if there are errors, listing the first few.
  void require_sound(const Warn& warn);

 private:
  struct Tally {
    size_t count = 0;
    std::vector<std::string> messages, places;

    void add(const Place& place, std::string message);
    std::string line() const;
  };
  std::map<std::string_view, Tally> blemishes_;
};

void add_no_boxes_error(Findings& findings, const std::string& source);

struct Dataset : Findings {
  Format format = Format::yolo;
  std::optional<TaskKind> taught;  // what its boxes or polygons have been turned into
  Split train, valid, test;
  std::vector<std::string> names;          // one per class; numbers if the dataset has none
  std::vector<std::int64_t> category_ids;  // a COCO file's own, for each class
  bool named = false;
  bool has_outlines = false;      // for a detector to learn, or to be scored on
  double held_out = 0;            // the share of `train` that settle_validation() moves to `valid`
  bool holdout_is_usual = false;  // nobody asked for that share, so it may be less
  bool valid_is_test = false;
  int near_copies_left_out = 0, near_copies_kept = 0;  // of `valid`

  Split& operator[](SplitName name) { return *std::array{&train, &valid, &test}[static_cast<size_t>(name)]; }
  const Split& operator[](SplitName name) const {
    return *std::array{&train, &valid, &test}[static_cast<size_t>(name)];
  }
  int classes() const { return static_cast<int>(names.size()); }
  TaskKind task() const { return taught.value_or(task_of(format)); }
  // The format, splits, images, boxes and classes, in one line.
  std::string summary() const;
  // How near copies of training photos bear on the score, in a sentence; empty if there are none.
  std::string near_copies_note() const;
};

// `path` is a folder, a .data file, a data.yaml or a COCO file. docs/data.md gives the layouts. A holdout
// depends on the pixels, so those photos stay in `train` until decode_all() and settle_validation().
Dataset read_dataset(const std::string& path, const DataRequest& request);
// Turns a detector's labels into those of another task: each photo's one class, its counts, or its mask.
void teach_from_objects(Dataset& data, TaskKind task);

// Decides whether a detector's data has outlines, and drops them if not.
void settle_outlines(Dataset& data, const DataRequest& request);

// As read_dataset(), with others joined to it by their classes' names. Where some have a validation set, those that
// have none are all trained on.
Dataset read_datasets(const std::string& path, const std::vector<std::string>& more, const DataRequest& request);

}  // namespace dusknet
