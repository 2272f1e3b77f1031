// How a dataset's files are arranged. layout.cpp has the table of layouts, and docs/data.md shows each.
#pragma once

#include <unordered_set>

#include "tools/data/layout/listing.h"
#include "tools/data/readers/readers.h"

namespace dusknet {

struct SplitFiles {
  std::string source = {};              // for messages; empty when there is no such split
  std::vector<Example> examples = {};   // with their paths and label files
  std::vector<std::string> named = {};  // the folders and lists that a .data or data.yaml gives; or the two IDX files
  Files photos = {};                    // in those folders and lists
  std::optional<Error> missing = {};    // it is named, but is not there
  std::vector<Error> errors = {};       // which count only if the split is wanted

  bool exists() const { return !source.empty() || missing; }
};

// One way to read a dataset.
struct DataLayout {
  std::string origin;  // the file or folder that it was learned from
  Format format = Format::yolo;
  std::string_view word = {};                              // that chooses it, after --format
  ReadFormat* read = nullptr;                              // null where the examples are complete
  std::array<SplitFiles, kSplitNames.size()> splits = {};  // a dataset with no split is all `train`
  std::vector<std::string> names = {};                     // to show; empty if the dataset has none
  std::vector<std::string> keywords = {};                  // that mark a classifier's images
  std::string names_source = {};
  int classes = 0;  // as stated at `classes_place`
  Place classes_place = {};
  bool pose = false;                           // label rows go on with keypoints
  bool is_stated = false;                      // a file says that these are the labels, so folders' names do not count
  std::vector<PixelLabels> pixel_labels = {};  // by Example::row
  std::vector<std::int64_t> category_ids = {};
  std::vector<Rgb> mask_colours = {};
  Findings findings = {};
  std::unordered_set<const ListedFile*> accounted = {};  // the files that are used, or counted in `findings`

  SplitFiles& operator[](SplitName name) { return splits[static_cast<size_t>(name)]; }
  const SplitFiles& operator[](SplitName name) const { return splits[static_cast<size_t>(name)]; }

  Example& add(SplitName name, const ListedFile& photo, const ListedFile* labels = nullptr);
  void leave_out(const ListedFile& file, const char* why);
  // Takes the names from a file.
  void name_classes(const std::string& file);
};

// Every way in which `path` could be read, of which there is at least one.
std::vector<DataLayout> find_layouts(const std::string& path, const DataRequest& request);

// The rest is for the table's rows.

struct Search {
  std::string path;  // as the user gave it
  const DataRequest& request;
  Listing listing = {};
  Files photos = {};
  std::set<std::string> photo_places = {};  // and all places above them
  const ListedFile* only_file = nullptr;    // the COCO file or CSV that the user named
  const DataLayout* description = nullptr;  // from a .data file or a data.yaml
  std::string lack = {};                    // why a row did not match, where that may help

  // The files with one of these endings that lie with photos or above them. Others, such as a run's log, are unrelated.
  Files files_above_photos(std::initializer_list<std::string_view> endings) const;
  // The names files with or above the layout's photos, the most trusted first.
  std::vector<std::string> names_files(const DataLayout& layout) const;
};

using MatchLayout = std::optional<DataLayout>(Search&);
MatchLayout idx_layout, yolo_layout, voc_layout, labelme_layout, coco_layout, mask_layout, class_table_layout,
    number_table_layout, number_files_layout, class_words_layout, class_folders_layout;

// Throws if two of these folders are for one split, as train/ and train2/ or v1/train/ and v2/train/ are.
void require_one_folder_for_each_split(const std::vector<const ListedFolder*>& folders, const std::string& dataset);

// For formats that name each class. The examples' numbers are places in `found`. They become those of the first names
// file that has all of `found`, or else of its sorted order.
void number_classes(const std::vector<std::string>& found, const std::vector<std::string>& names_files,
                    DataLayout& layout);

// Throws if there are labels in a format that we do not read, or labels for no photo that is here.
void refuse_stray_labels(const Search& search);
// Whether a file that no layout took holds labels of a kind that we read.
bool holds_labels(const ListedFile& file);
// Says so if a label file and a photo differ only in the prefix that Label Studio adds.
std::string prefix_hint(const ListedFile& labels, const Listing& listing);

}  // namespace dusknet
