// The processes that train one model together. This class is a single one; the command derives MPI's from it.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace dusknet {

// Every member must make the same calls in the same order.
class Communicator {
 public:
  virtual ~Communicator() = default;

  // Begins to replace `values` with their sums over the ranks. Leave them alone until finish_all_reduces().
  virtual void start_all_reduce(std::span<float> /*values*/) {}
  // Moves the sums along, without waiting.
  virtual void advance_all_reduces() {}
  virtual void finish_all_reduces() {}
  virtual void broadcast_bytes(std::span<std::byte> /*bytes*/, int /*from*/) {}

  void all_reduce(std::span<float> values) {
    start_all_reduce(values);
    finish_all_reduces();
  }
  bool anyone(bool yes) {
    float votes = yes ? 1 : 0;
    all_reduce({&votes, 1});
    return votes > 0;
  }
  // Gives everyone the value that member `from` has.
  template <class T>
  void broadcast(T& value, int from = 0) {
    broadcast_bytes(std::as_writable_bytes(std::span(&value, 1)), from);
  }
  template <class T>
  void broadcast(std::vector<T>& values, int from = 0) {
    std::size_t count = values.size();
    broadcast(count, from);
    values.resize(count);
    broadcast_bytes(std::as_writable_bytes(std::span(values)), from);
  }

  // Only the leader reads checkpoints and writes files.
  bool is_root() const { return rank == 0; }

  int rank = 0, size = 1;
};

inline Communicator& single_rank() {
  static Communicator ranks;
  return ranks;
}

}  // namespace dusknet
