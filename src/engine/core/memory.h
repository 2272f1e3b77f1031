// Memory that only grows, on the host or on a device.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <utility>

namespace dusknet {

// Vector kernels may read, but never use, this many floats past the end of a tensor.
constexpr std::size_t kSlackFloats = 16;

// Throws unless the process has room for this much more. A system that overcommits would grant it, and then kill the
// process when the pages are touched.
void require_memory(std::size_t bytes, const std::string& file = "");

// The host's memory. A device overrides all four.
class Memory {
 public:
  virtual ~Memory() = default;
  // Zeroed, and aligned to a cache line.
  virtual void* allocate(std::size_t bytes) const;
  virtual void release(void* block) const noexcept;
  virtual void upload(void* to, const void* host, std::size_t bytes) const;
  virtual void download(void* host, const void* from, std::size_t bytes) const;
};

template <class T>
class Buffer {
 public:
  Buffer() = default;
  Buffer(Buffer&& other) noexcept
      : memory_(other.memory_),
        data_(std::exchange(other.data_, nullptr)),
        capacity_(std::exchange(other.capacity_, 0)) {}
  Buffer& operator=(Buffer&&) = delete;
  ~Buffer() { clear(); }

  // Growing loses the contents. `memory` must outlive the buffer.
  T* reserve(const Memory& memory, std::size_t count) {
    if (count > capacity_ || data_ == nullptr) {
      clear();
      memory_ = &memory;
      data_ = static_cast<T*>(memory.allocate(count * sizeof(T) + kSlackFloats * sizeof(float)));
      capacity_ = count;
    }
    return data_;
  }

  T* assign(const Memory& memory, std::span<const T> values) {
    reserve(memory, values.size());
    if (!values.empty()) memory.upload(data_, values.data(), values.size_bytes());
    return data_;
  }

  T* data() const { return data_; }
  std::size_t capacity() const { return capacity_; }

 private:
  void clear() noexcept {
    if (data_ != nullptr) memory_->release(data_);
    data_ = nullptr;
    capacity_ = 0;
  }

  const Memory* memory_ = nullptr;
  T* data_ = nullptr;
  std::size_t capacity_ = 0;
};

}  // namespace dusknet
