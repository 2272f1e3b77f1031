// Text as pixels, in the system's fonts.
#pragma once

#include "tools/vision/bitmap.h"

namespace dusknet {

// One line of UTF-8, as a grey bitmap of coverage that is `height` pixels high. Each letter comes from the first font
// that has it. With no fonts at all, there is a plain one for ASCII.
Bitmap lettering(const std::string& text, int height);

// Whether no letter would become a question mark.
bool can_letter(const std::string& text);

}  // namespace dusknet
