// Darknet's .data files.
#pragma once

#include "engine/formats/keys.h"
#include "tools/data/layout/layout.h"

namespace dusknet {

struct DataFile : Section {
  std::string path;
};

// Unlike in a cfg, values keep their spaces and any '#' inside a word, since most are paths.
DataFile read_data_file(const std::string& path, const Warn& warn);
// One of its keys as a positive whole number.
int data_number(const DataFile& data, std::string_view key, int fallback);
// One of its keys as a path that exists; empty if there is no such key.
std::string data_path(const DataFile& data, std::string_view key, Findings& findings);
// Where training writes. It need not exist yet, and it follows a project that has moved.
std::string backup_folder(const DataFile& data);

// Its format is class_words if it has `labels`, and otherwise yolo.
DataLayout darknet_layout(const std::string& path);

// Whether a file that was come upon in a folder is such a one, and not another program's data.
bool is_data_file(const std::string& path);

}  // namespace dusknet
