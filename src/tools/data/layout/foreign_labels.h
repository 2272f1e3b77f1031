#pragma once

#include <string>

namespace dusknet {

// Throws if the folder has boxes in a format that we do not read. Its folders' names would otherwise pass for classes.
void refuse_foreign_labels(const std::string& root);

}  // namespace dusknet
