// A dataset's files, listed once. Layouts are matched against this list, and not against the disk.
#pragma once

#include <deque>
#include <unordered_map>

#include "tools/data/layout/folders.h"

namespace dusknet {

struct ListedFolder {
  std::string path;
  std::vector<std::string> names = {};  // of the folders from the root down to this one
  // Its full path without the words that say what it holds, and with a slash at the end. So images/train/,
  // train/labels/ and train_annotations/ are all at the place train/, and files at one place pair by their stems.
  std::string place = {};
  int label_depth = 0;  // how many folders of its path are named for labels or masks
  // The first folder from the root down to this one that is named like a split, and that split.
  const ListedFolder* split_folder = nullptr;
  std::optional<SplitName> split = {};
  const ListedFolder* photo_set = nullptr;  // the nearest split or images/ at or above it, or else itself
  bool negatives = false;                   // it, or one above it and below the root, is named like background/
  bool is_empty = false;
};

struct ListedFile {
  enum class Kind { picture, drawing, other };  // a drawing is a picture that we put marks on

  std::string path, ending;  // the ending is in lower case, with its dot
  std::string stem;          // "a" for a.jpg, a.jpg.xml and a_mask.png
  const ListedFolder* folder;
  Kind kind;
  int label_depth;  // its folder's, and 1 more for a_mask.png
};
using Files = std::vector<const ListedFile*>;

class Listing {
 public:
  // Lists a folder and all below it, unless that has been done. The first one is the root. Returns their pictures.
  Files walk(const Path& folder);
  // The same for a folder that a dataset's file names, with the label folders beside it.
  Files walk_with_labels(const Path& folder);
  // Finds one file, and lists its folder and that folder's labels.
  const ListedFile* add_file(const Path& path);

  // The other files with that file's stem at its place, which may be its labels or its photo.
  Files partners(const ListedFile& file) const { return at(file.folder->place, file); }
  Files at(const std::string& place, const ListedFile& like) const;
  // A picture that lies where the labels of another picture would.
  bool is_mask(const ListedFile& file) const;
  // The pictures that are neither masks nor drawings.
  Files photos() const;

  std::deque<ListedFile> files;
  std::deque<ListedFolder> folders;
  Findings findings;

 private:
  struct Contents {
    const ListedFolder* folder = nullptr;
    Files pictures;  // in order, with a null for each of `inner`
    std::vector<ListedFolder> inner;
    std::unordered_map<std::string, const ListedFile*> by_name;
    bool has_its_labels = false;
  };
  Contents& list(ListedFolder folder);
  Contents& list_with_labels(const Path& folder);
  void walk(const ListedFolder& folder, Files& pictures);

  std::unordered_map<std::string, Contents> by_full_path_;
  std::unordered_map<std::string, Files> by_place_and_stem_;
  std::unordered_map<std::string, std::vector<Path>> label_folders_;  // in each folder that has been asked about
};

}  // namespace dusknet
