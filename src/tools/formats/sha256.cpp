#include "tools/formats/sha256.h"

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

#include "engine/core/error.h"

namespace dusknet {
namespace {

using Word = std::uint32_t;
constexpr size_t kBlockBytes = 64;

// The first 32 bits of the fractions of a root of each of the first primes.
template <size_t kCount>
std::array<Word, kCount> roots_of_primes(double power) {
  std::array<Word, kCount> words{};
  for (size_t found = 0, number = 2; found < kCount; ++number) {
    size_t divisor = 2;
    while (number % divisor != 0) ++divisor;
    if (divisor == number) words[found++] = static_cast<Word>(std::fmod(std::pow(number, power), 1) * 0x1p32);
  }
  return words;
}

void compress(std::array<Word, 8>& state, const char* block) {
  using std::rotr;
  static const auto constants = roots_of_primes<64>(1.0 / 3);
  std::array<Word, 64> w{};
  for (size_t i = 0; i < kBlockBytes; ++i) w[i / 4] = w[i / 4] << 8 | static_cast<unsigned char>(block[i]);
  for (size_t t = 16; t < w.size(); ++t) {
    w[t] = w[t - 16] + (rotr(w[t - 15], 7) ^ rotr(w[t - 15], 18) ^ w[t - 15] >> 3) + w[t - 7] +
           (rotr(w[t - 2], 17) ^ rotr(w[t - 2], 19) ^ w[t - 2] >> 10);
  }
  std::array<Word, 8> next = state;
  for (size_t t = 0; t < w.size(); ++t) {
    const auto [a, b, c, d, e, f, g, h] = next;
    const Word first = h + (rotr(e, 6) ^ rotr(e, 11) ^ rotr(e, 25)) + ((e & f) ^ (~e & g)) + constants[t] + w[t];
    const Word second = (rotr(a, 2) ^ rotr(a, 13) ^ rotr(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    next = {first + second, a, b, c, d + first, e, f, g};
  }
  for (size_t i = 0; i < state.size(); ++i) state[i] += next[i];
}

}  // namespace

std::string sha256(std::string_view bytes) {
  std::array<Word, 8> state = roots_of_primes<8>(0.5);
  const std::uint64_t bits = 8 * std::uint64_t{bytes.size()};
  for (; bytes.size() >= kBlockBytes; bytes.remove_prefix(kBlockBytes)) compress(state, bytes.data());
  // The rest, a 1 bit, zeros, and the length in bits at the very end of a block.
  std::string last = std::string(bytes) + '\x80';
  while (last.size() % kBlockBytes != kBlockBytes - sizeof bits) last += '\0';
  for (int shift = 56; shift >= 0; shift -= 8) last += static_cast<char>(bits >> shift);
  for (size_t first = 0; first < last.size(); first += kBlockBytes) compress(state, &last[first]);
  std::string digits;
  for (const Word word : state) digits += formatted("{:08x}", word);
  return digits;
}

}  // namespace dusknet
