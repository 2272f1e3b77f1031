// Accuracy and mean average precision. Every share is from 0 to 1.
#pragma once

#include <map>
#include <vector>

#include "engine/core/tensor.h"
#include "tools/vision/matching.h"

namespace dusknet {

struct OutlinedLabel : Label {
  Outline outline = {};
};

// A detection that finds one is neither a hit nor a miss.
struct IgnoredBox : Label {
  bool crowd;  // it holds many objects, so a box need only lie within it
  Outline outline = {};
};

// The most with any of its class.
float overlap_with_ignored(const Detection& detection, const std::vector<IgnoredBox>& ignored);

struct DetectionScores {
  struct OfClass {
    int truths = 0;
    double ap50 = 0, ap50_95 = 0, ap_darknet = 0;
    int true_positives = 0, false_positives = 0;  // above the score threshold, by Darknet's matching

    std::vector<float> curve;  // the precision at each of COCO's 101 recalls, at an IoU of 0.5

    double precision() const { return true_positives / greater(1.0 * true_positives + false_positives, 1.0); }
    double recall() const { return true_positives / greater(1.0 * truths, 1.0); }
  };

  std::vector<OfClass> classes;
  double map50 = 0, map50_95 = 0;               // COCO's method, over the classes that have truths
  double map_darknet = 0;                       // over all classes
  double mean_iou = 0;                          // of the positives, with false ones as 0
  int background_images = 0, false_alarms = 0;  // the images with no truths, and their positives
  float threshold = 0;                          // that the positives were counted at
  float best_threshold = 0.25F;  // on scores: a steady estimate of the one with the highest F1 over all classes

  // Empty if there are no background images.
  std::string false_alarms_text() const;
};

struct DetectionRules {
  float darknet_iou = 0.5F;
  int darknet_points = 0;  // recall levels to sample; 0 takes the whole curve
  float score_threshold = 0.25F;
};

class DetectionMeter {
 public:
  DetectionMeter(int classes, DetectionRules rules) : rules_(rules), outcomes_(classes), truths_(classes) {}

  // One image's detections, best first.
  void add(const std::vector<OutlinedObject>& detections, const std::vector<Label>& truths,
           const std::vector<IgnoredBox>& ignored = {});
  // The same, by the pixels of the outlines in a photo of that size. `outlines` has one for each truth, or none at all.
  // A truth that has only a box is ignored.
  void add_outlines(const std::vector<OutlinedObject>& detections, const std::vector<Label>& truths,
                    const std::vector<Outline>& outlines, const std::vector<IgnoredBox>& ignored, Size photo);
  DetectionScores scores() const;

 private:
  struct Outcome {
    float score, darknet_iou;  // the IoU is 0 for a false positive
    bool counts_for_darknet, on_background;
    unsigned coco_counts, coco_hits;  // a bit for each IoU from 0.5 to 0.95
  };

  // Of one detection: with the truths of its class, as Darknet and COCO measure them; and the most with any ignored
  // one.
  struct Overlaps {
    std::vector<Overlap> darknet, coco;
    float excused;
  };

  template <class Measure>
  void add_each(const std::vector<OutlinedObject>& detections, const std::vector<Label>& truths, bool is_background,
                const Measure& measure);
  float best_threshold() const;

  DetectionRules rules_;
  std::vector<std::vector<Outcome>> outcomes_;
  std::vector<int> truths_;
  int background_images_ = 0;
};

struct ClassScores {
  struct OfClass {
    int images = 0, right = 0;

    double accuracy() const { return right / greater(1.0 * images, 1.0); }
  };

  std::vector<OfClass> classes;
  std::map<std::pair<int, int>, int> confusions;  // (truth, prediction) to images
  int images = 0, right = 0, right_in_top = 0;

  // `ranked` is the best few, best first.
  void add(const std::vector<OutlinedObject>& ranked, int truth);
  double top1() const { return right / greater(1.0 * images, 1.0); }
  double top_k() const { return right_in_top / greater(1.0 * images, 1.0); }
};

}  // namespace dusknet
