// Reading files, and writing them so that a failure never damages what was there.
#pragma once

#include <cstdio>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace dusknet {

struct FileCloser {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

using File = std::unique_ptr<std::FILE, FileCloser>;

// Where a symbolic link leads, or else the path itself. The file need not exist yet.
std::string behind_links(const std::string& link);

// Opens a file for writing, with one of fopen's modes.
File open_file(const std::string& path, const char* mode);

// A file on disk, or bytes in memory under a name for messages.
class InputFile {
 public:
  explicit InputFile(std::string path);
  InputFile(std::string name, std::span<const std::byte> bytes);

  const std::string& name() const { return name_; }
  std::size_t size() const { return size_; }
  std::size_t remaining() const { return size_ - position_; }
  void read(void* to, std::size_t bytes);

  template <class T>
  T read() {
    T value;
    read(&value, sizeof value);
    return value;
  }

 private:
  std::string name_;
  File file_;
  const std::byte* memory_ = nullptr;
  std::size_t size_ = 0, position_ = 0;
};

// Writes beside `path`, and takes its place only in commit(). A symbolic link is written through.
class OutputFile {
 public:
  explicit OutputFile(std::string path);
  ~OutputFile();

  void write(const void* bytes, std::size_t count);
  void write(std::string_view bytes) { write(bytes.data(), bytes.size()); }
  // Flushes, waits until the disk has it if `waits`, and then renames.
  void commit(bool waits = true);

 private:
  std::string path_, target_, temporary_;
  File file_;
};

std::string read_file(const std::string& path, std::size_t most_bytes);
void write_file(const std::string& path, std::string_view bytes);
// These two return false where the path cannot be examined.
bool is_file(const std::string& path);
bool is_folder(const std::string& path);

}  // namespace dusknet
