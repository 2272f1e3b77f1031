#pragma once

#include <list>
#include <mutex>

namespace dusknet {

// Lends each caller a run state of its own, so that there are only as many as there are callers at once.
template <class T>
class ObjectPool {
 public:
  // A new one is made from `arguments`. One whose use throws is dropped.
  template <class Use, class... Args>
  auto with_one(const Use& use, Args&&... arguments) {
    std::list<T> lent;
    if (const std::lock_guard lock(mutex_); !idle_.empty()) lent.splice(lent.end(), idle_, idle_.begin());
    auto result = use(lent.empty() ? lent.emplace_back(std::forward<Args>(arguments)...) : lent.front());
    const std::lock_guard lock(mutex_);
    idle_.splice(idle_.begin(), lent);
    return result;
  }

 private:
  std::mutex mutex_;
  std::list<T> idle_;
};

}  // namespace dusknet
