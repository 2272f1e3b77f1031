// A CSV with a row for each photo: its name, and its class or its numbers.
#pragma once

#include "tools/data/layout/photo_index.h"

namespace dusknet {

struct Table {
  struct Row {
    const ListedFile* photo;
    std::vector<float> numbers = {};
    std::string class_name = {};
    std::optional<SplitName> split = {};  // where the table's name or a column says it
    int line = 0;
  };

  bool names_photos = false;
  bool has_classes = false;
  bool is_stated = false;               // a heading such as "label", or columns of one 1 in each row, say so
  std::vector<std::string> names = {};  // of the numbers; empty if there is no heading
  std::vector<Row> rows = {};
  std::string lack = {};  // why there are no rows
};

// Whole numbers could be classes or quantities. The request's task decides, or else their heading.
Table read_table(const std::string& path, const PhotoIndex& photos, const PhotoIndex::Asker& asker,
                 const DataRequest& request, Findings& findings);

}  // namespace dusknet
