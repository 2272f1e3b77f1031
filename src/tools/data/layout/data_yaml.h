// The data.yaml files of Ultralytics, Roboflow and CVAT. Their `download` key is never run.
#pragma once

#include "tools/data/layout/layout.h"

namespace dusknet {

bool has_yaml_extension(const std::string& path);
// Whether a file that was come upon in a folder is such a one, and not some other program's settings.
bool is_data_yaml(const std::string& path);
DataLayout yaml_layout(const std::string& path);

// The end of a message about a dataset whose layout is not clear.
std::string yaml_to_fill_in(const std::string& folder);

}  // namespace dusknet
