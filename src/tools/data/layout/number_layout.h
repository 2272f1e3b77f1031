// Datasets in which each photo has some numbers: in a row of a CSV, or in a text file of its own.
#pragma once

#include "tools/data/layout/layout.h"

namespace dusknet {

// `path` is a folder, a CSV or a .data file. Nothing if it has no numbers; `lack` then says what is wrong with any CSV.
std::optional<DataLayout> number_layout(const std::string& path, std::string* lack = nullptr);

}  // namespace dusknet
