// COCO's form of an object's mask: the lengths of the stretches outside and inside it, in turn, down each column.
#pragma once

#include <optional>
#include <string>

#include "tools/vision/outline.h"

namespace dusknet {

using RunLengths = std::vector<std::int64_t>;

RunLengths run_lengths_of(const Outline& outline, Size image);
// In fractions of the image. Nothing unless the lengths add up to its pixels.
std::optional<Outline> outline_in(const RunLengths& lengths, Size image);

// The same as text. Text that is damaged gives a negative length.
std::string compressed(const RunLengths& lengths);
RunLengths uncompressed(std::string_view text);

}  // namespace dusknet
