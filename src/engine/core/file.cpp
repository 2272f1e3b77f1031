#include "engine/core/file.h"

#include <bit>
#include <cerrno>
#include <cstring>

#include "engine/core/error.h"
#include "engine/core/platform/path.h"
#include "engine/core/platform/system.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

static_assert(std::endian::native == std::endian::little, "numbers are read and written as they lie in memory");

[[noreturn]] void fail_to(const char* verb, const std::string& path) {
  const std::string reason = std::generic_category().message(errno);
  fail(ErrorKind::io, {path}, "cannot {}: {}", verb, reason);
}

}  // namespace

std::string behind_links(const std::string& link) {
  constexpr int kMostLinks = 40;  // as in Linux
  std::error_code error;
  Path path = link;
  for (int links = 0; fs::is_symlink(path, error); ++links) {
    if (links == kMostLinks) fail(ErrorKind::io, {link}, "cannot write: its links lead in a circle");
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return path;
}

File open_file(const std::string& path, const char* mode) {
  File file(std::fopen(path.c_str(), mode));
  if (!file) fail_to("write", path);
  return file;
}

InputFile::InputFile(std::string path) : name_(std::move(path)) {
  if (is_folder(name_)) fail(ErrorKind::io, {name_}, "is a folder, but a file is needed here");
  file_.reset(std::fopen(name_.c_str(), "rb"));
  if (!file_) fail_to("open", name_);
  std::error_code error;
  size_ = fs::file_size(Path(name_), error);
  if (error) fail(ErrorKind::io, {name_}, "is not a regular file; save it to one first");
}

InputFile::InputFile(std::string name, std::span<const std::byte> bytes)
    : name_(std::move(name)), memory_(bytes.data()), size_(bytes.size()) {}

void InputFile::read(void* to, std::size_t bytes) {
  if (bytes == 0) return;
  if (bytes > remaining()) fail(ErrorKind::io, {name_}, "is cut short after {} bytes", size_);
  if (!file_) {
    std::memcpy(to, memory_ + position_, bytes);
  } else if (std::fread(to, 1, bytes, file_.get()) != bytes) {
    fail_to("read", name_);
  }
  position_ += bytes;
}

OutputFile::OutputFile(std::string path)
    : path_(std::move(path)), target_(behind_links(path_)), temporary_(target_ + ".dusknet-partial") {
  std::error_code ignored;
  if (fs::is_other(fs::status(Path(path_), ignored))) temporary_.clear();  // a device or pipe must not be renamed over
  file_.reset(std::fopen((temporary_.empty() ? path_ : temporary_).c_str(), "wb"));
  if (!file_) fail_to("write", path_);
}

OutputFile::~OutputFile() {
  file_.reset();  // Windows removes no open file
  if (!temporary_.empty()) std::remove(temporary_.c_str());
}

void OutputFile::write(const void* bytes, std::size_t count) {
  if (count > 0 && std::fwrite(bytes, 1, count, file_.get()) != count) fail_to("write", path_);
}

void OutputFile::commit(bool waits) {
  if (std::fflush(file_.get()) != 0) fail_to("write", path_);
  if (temporary_.empty()) return;
  if ((waits && !sync_file(file_.get())) || std::fclose(file_.release()) != 0 || !replace_file(temporary_, target_))
    fail_to("write", path_);
  temporary_.clear();
}

std::string read_file(const std::string& path, std::size_t most_bytes) {
  InputFile file(path);
  if (file.size() > most_bytes) {
    fail(ErrorKind::io, {path}, "has {} bytes, past the limit of {} MB for this kind of file; is it the right one?",
         file.size(), most_bytes >> 20);
  }
  std::string bytes(file.size(), '\0');
  file.read(bytes.data(), bytes.size());
  return bytes;
}

void write_file(const std::string& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

bool is_file(const std::string& path) {
  std::error_code ignored;
  return fs::is_regular_file(Path(path), ignored);
}

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(Path(path), ignored);
}

}  // namespace dusknet
