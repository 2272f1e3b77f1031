#pragma once

#include <string>
#include <string_view>

namespace dusknet {

// As FIPS 180-4 defines it, in 64 hexadecimal digits.
std::string sha256(std::string_view bytes);

}  // namespace dusknet
