// JSON, as results are written.
#pragma once

#include <cmath>
#include <nlohmann/json.hpp>

#include "engine/core/error.h"
#include "engine/core/text.h"

namespace dusknet {

using Json = nlohmann::ordered_json;

// Bytes that are not UTF-8 become U+FFFD. Without an `indent`, it is one line.
inline std::string json_text(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

// A float would otherwise be written with all the digits of a double.
inline double six_places(double value) { return std::round(value * 1e6) / 1e6; }

// Rounds a number of any scale to a float's digits.
inline double seven_digits(double value) { return parse_number(formatted("{:.7g}", value)).value_or(value); }

}  // namespace dusknet
