// What a folder's own arrangement says, with no .data or data.yaml to go by. The first of these that fits:
//
//   train-images-idx3-ubyte, t10k-...           IDX files
//   train/images/a.jpg   images/train/a.jpg     Boxes, in splits or not. A photo's labels are a .txt, .xml or .json
//   images/a.jpg         day1/a.jpg             beside it, or in labels/ or Annotations/ in place of images/.
//   train/_annotations.coco.json                COCO, also as annotations/instances_train.json
//   annotations.xml, labels.csv, ...            Boxes in a format that we do not read: an error
//   train/cat/a.jpg      cat/a.jpg              Class folders, in splits or not; class_layout.h has their rules
//
// A folder is a split by its name, as split_named() reads it.
#pragma once

#include "engine/core/platform/path.h"
#include "tools/data/layout/layout.h"

namespace dusknet {

// One for each kind of annotation that it has.
std::vector<DataLayout> folder_layouts(const std::string& root, const DataRequest& request);

// The folders under `root` that are named like splits. Where several are named like one, those that are not `labelled`
// are someone's results.
DataLayout split_folders(const Path& root, const std::function<bool(const Path&)>& labelled);
// Its splits, labelled or not; or else all of it as the training set.
DataLayout photo_folders(const Path& root);
// A folder's images/ or JPEGImages/, if it has one, or else itself.
Path images_in(const Path& folder);
// The names of the folders in it that hold images.
std::vector<std::string> class_folders(const Path& folder);
// Competitions ship test photos with no labels.
void leave_out_unlabelled_test(DataLayout& layout);

// Which of YOLO text, VOC and LabelMe a layout's images have, going by a sample of them.
std::vector<Format> box_formats(const DataLayout& layout);

}  // namespace dusknet
