#include "engine/kernels/backend.h"

#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/kernels/cpu/scratch.h"
#include "engine/kernels/cpu/tuned.h"

namespace dusknet {
namespace {

class PortableBackend final : public Backend {
 public:
  explicit PortableBackend(ThreadPool& pool) : pool_(pool) {}

  void run(const Kernel& kernel) const override {
    std::visit([&](const auto& body) { run_portable(body, pool_); }, kernel);
  }
  std::string name() const override { return "portable"; }

 private:
  ThreadPool& pool_;
};

int band_row_unit(const ConvolutionGeometry& geometry, Shape input, Shape output) {
  constexpr size_t kMostWeights = size_t{9} * 64 * 64;  // since each band reads them again
  constexpr int kTileSide = 4;
  if (geometry.filters.values() > kMostWeights) return 0;
  if (!geometry.suits_winograd(output)) return 1;
  // On narrow maps and past 64 channels, Winograd's order of summing depends on the number of tiles.
  return input.c > 64 || output.w < 36 ? 0 : kTileSide;
}

float* band_memory(size_t stage, size_t floats) {
  return scratch(stage % 2 == 0 ? Scratch::band : Scratch::next_band, floats);
}

class CpuBackend final : public Backend {
 public:
  CpuBackend(ThreadPool& pool, bool int16) : pool_(pool), int16_(int16) {}

  void run(const Kernel& kernel) const override {
    std::visit([&](const auto& body) { run_tuned(body, pool_); }, kernel);
  }
  bool int16() const override { return int16_ && int16_is_faster(); }
  // The first size is well under what L2 holds, since a chain also spares the cores from passing rows to each other.
  // Two of the second and the weights take half of a 1 MB L2, and less would repeat too many rows.
  Banding banding() const override {
    return {.threads = pool_.size(),
            .cached_floats = 24 << 10,
            .band_floats = 48 << 10,
            .row_unit = band_row_unit,
            .memory = band_memory};
  }
  ThreadPool* threads() const override { return &pool_; }
  std::string name() const override { return instruction_set(); }

 private:
  ThreadPool& pool_;
  bool int16_;
};

}  // namespace

std::unique_ptr<Backend> portable_backend(ThreadPool& pool) { return std::make_unique<PortableBackend>(pool); }
std::unique_ptr<Backend> cpu_backend(ThreadPool& pool) { return std::make_unique<CpuBackend>(pool, false); }
std::unique_ptr<Backend> cpu_int16_backend(ThreadPool& pool) { return std::make_unique<CpuBackend>(pool, true); }

std::unique_ptr<Backend> make_backend(const std::string& device, const std::string& precision, ThreadPool& pool) {
  if (precision != "float32" && precision != "tf32" && precision != "int16")
    fail(ErrorKind::argument, {}, "'{}' is not a precision; use float32, int16 or tf32", precision);
  if (device == "cpu") return precision == "int16" ? cpu_int16_backend(pool) : cpu_backend(pool);
  const double number = device == "cuda"              ? 0
                        : device.starts_with("cuda:") ? parse_number(device.substr(5)).value_or(-1)
                                                      : -1;
  if (number >= 0 && number < 1024 && number == std::trunc(number))
    return cuda_backend(static_cast<int>(number), precision == "tf32");
  fail(ErrorKind::argument, {}, "'{}' is not a device; use cpu or cuda[:N]", device);
}

}  // namespace dusknet
