#pragma once

#include <stdexcept>
#include <string>

#include "dusknet/api.h"

namespace dusknet {

/// What an Error is about. Later releases may add kinds.
enum class ErrorKind {
  io,        ///< A file could not be opened, read or written.
  cfg,       ///< A cfg is malformed, unsupported, or does not work at the size asked for.
  weights,   ///< A weights file or checkpoint is damaged or belongs to another network.
  image,     ///< An image cannot be decoded.
  data,      ///< A dataset, list, label or array file is wrong.
  argument,  ///< The caller passed something impossible.
  memory,    ///< The job does not fit in memory.
  training,  ///< A training run cannot start or go on.
  device,    ///< The device asked for is missing or has failed.
};

/// The library's exception. what() reads "file:line: message", without the parts that do not apply.
class DUSKNET_API Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message, std::string file = {}, int line = 0);

  ErrorKind kind() const noexcept { return kind_; }
  /// Empty when no file is involved.
  const std::string& file() const noexcept { return file_; }
  /// Counted from 1; 0 when no line is involved.
  int line() const noexcept { return line_; }

 private:
  ErrorKind kind_;
  std::string file_;
  int line_;
};

}  // namespace dusknet
