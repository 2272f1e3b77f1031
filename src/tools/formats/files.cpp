#include "tools/formats/files.h"

#include <algorithm>
#include <cerrno>

#include "engine/core/error.h"
#include "engine/core/platform/path.h"
#include "engine/core/platform/system.h"

namespace dusknet {

std::string read_start(const std::string& path, size_t bytes) {
  InputFile file(path);
  std::string start(std::min(file.size(), bytes), ' ');
  file.read(start.data(), start.size());
  return start;
}

bool file_holds(const std::string& path, std::string_view bytes) {
  return is_file(path) && InputFile(path).size() == bytes.size() && read_file(path, bytes.size()) == bytes;
}

void append_to_file(const std::string& path, std::string_view bytes) {
  const File file = open_file(path, "ab");
  if (std::fwrite(bytes.data(), 1, bytes.size(), file.get()) != bytes.size() || std::fflush(file.get()) != 0) {
    fail(ErrorKind::io, {path}, "cannot write: {}", std::generic_category().message(errno));
  }
}

void make_folder(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(Path(path), error);
  if (error) fail(ErrorKind::io, {path}, "cannot create this folder: {}", error.message());
  if (!is_writable(path))
    fail(ErrorKind::io, {path}, "cannot write in this folder: {}", std::generic_category().message(errno));
}

bool same_file(const std::string& a, const std::string& b) {
  std::error_code ignored;
  return std::filesystem::equivalent(Path(a), Path(b), ignored);
}

void write_result_file(const std::string& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit(/*waits=*/is_file(path));
}

}  // namespace dusknet
