#include "tools/data/readers/idx.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <memory>

#include "engine/core/error.h"
#include "engine/core/file.h"
#include "engine/core/memory.h"

namespace dusknet {
namespace {

constexpr std::uint8_t kUnsignedByte = 0x08;
constexpr double kMaxValues = 2147483647;
constexpr size_t kPiece = 1 << 22;

}  // namespace

IdxArray read_idx(const std::string& path) {
  const InputFile readable(path);  // says why a file cannot be opened
  // It reads plain files too.
  const std::unique_ptr<gzFile_s, decltype(&gzclose)> file(gzopen(path.c_str(), "rb"), gzclose);
  // zlib tells of a stream that is cut short only after the call that met its end.
  const auto gives = [&](std::uint8_t* to, size_t asked, size_t expected) {
    const int count = gzread(file.get(), to, static_cast<unsigned>(asked));
    int status = Z_OK;
    gzerror(file.get(), &status);
    return count == static_cast<int>(expected) && status == Z_OK;
  };
  const auto read = [&](std::uint8_t* to, size_t count) {
    if (!gives(to, count, count)) fail(ErrorKind::data, {path}, "is cut short or damaged; download it again");
  };
  std::array<std::uint8_t, 4> word{};
  read(word.data(), word.size());
  if (word[0] != 0 || word[1] != 0 || word[2] != kUnsignedByte || word[3] == 0) {
    fail(ErrorKind::data, {path}, "is not an IDX file of unsigned bytes");
  }
  IdxArray array;
  double count = 1;
  for (int axes = word[3]; axes > 0; --axes) {
    read(word.data(), word.size());
    const double side = ((word[0] * 256.0 + word[1]) * 256 + word[2]) * 256 + word[3];
    count *= side;
    if (count == 0 || count > kMaxValues)
      fail(ErrorKind::data, {path}, "is empty or past the limit of 2 GB for an IDX file");
    array.sides.push_back(static_cast<int>(side));
  }
  require_memory(static_cast<size_t>(count), path);
  // Pages are touched only as values arrive, so a false header costs nothing.
  array.values.reserve(static_cast<size_t>(count));
  for (size_t left = static_cast<size_t>(count); left > 0; left -= std::min(left, kPiece)) {
    const size_t done = array.values.size();
    array.values.resize(done + std::min(left, kPiece));
    read(&array.values[done], array.values.size() - done);
  }
  // Reading on makes zlib check the checksum.
  if (!gives(word.data(), 1, 0))
    fail(ErrorKind::data, {path}, "is damaged or longer than its header says; download it again");
  return array;
}

}  // namespace dusknet
