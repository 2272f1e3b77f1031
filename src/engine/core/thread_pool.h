// The threads that kernels and image loading share.
#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace dusknet {

constexpr int kMaxThreads = 1024;

// One parallel loop runs at a time, and whoever sets in_use_ owns it. The owner writes the task and the shares, sets
// open_, works, clears open_, and waits until helping_ is 0; a worker raises helping_ before it reads open_. So no
// worker touches a loop after its owner has returned, and the owner never waits for one that is asleep or busy with a
// background task: it steals that worker's share. Counters that threads write lie on cache lines of their own.
//
// In the child of a fork, which has only the forking thread, the caller runs everything.
class ThreadPool {
 public:
  // `threads` counts the caller; 0 means the CPUs that this process may use.
  explicit ThreadPool(int threads);
  ~ThreadPool();

  int size() const { return static_cast<int>(shares_.size()); }

  // The threads that a loop begun now would get: only the caller, inside another's task.
  int available() const;

  // Runs task(0) to task(count - 1) and waits. When the pool is in use, as in a nested call, the caller runs them all.
  template <class Task>
  void for_each(int count, const Task& task) {
    run(
        count, [](const void* context, int index) { (*static_cast<const Task*>(context))(index); }, &task);
  }

  // Runs task(begin, end) over [0, count), in pieces of at least `grain`.
  template <class Task>
  void for_ranges(std::size_t count, std::size_t grain, const Task& task) {
    const std::size_t pieces = std::min<std::size_t>((count + grain - 1) / grain, kPiecesPerThread * size());
    for_each(static_cast<int>(pieces), [&](int i) { task(count * i / pieces, count * (i + 1) / pieces); });
  }

 private:
  friend class BackgroundJob;
  static constexpr std::size_t kPiecesPerThread = 8;  // so that a slow thread holds up an eighth of its share at most
  using Call = void (*)(const void*, int);

  // A thread starts on its own share, which keeps a layer's output in the cache that reads it next, and then steals.
  struct alignas(64) Share {
    std::atomic<int> next{0};
    int end = 0;
  };

  // They sleep on a condition, since GCC 12's atomic::wait can miss a notification on systems with no futex.
  struct Workers {
    std::vector<std::thread> threads;
    std::mutex mutex;
    std::condition_variable signalled;
    std::atomic<int> asleep{0};
  };

  void run(int count, Call call, const void* context);
  void work(int thread);
  void serve(int thread);
  bool serve_background();
  void sleep(int seen);
  void wake();
  void stop();

  std::vector<Share> shares_;
  std::unique_ptr<Workers> workers_ = std::make_unique<Workers>();
  int forks_;  // that the process had been through when the workers started
  Call call_ = nullptr;
  const void* context_ = nullptr;
  std::exception_ptr failure_;
  alignas(64) std::atomic<int> signals_{0};
  std::atomic<bool> open_{false}, stopping_{false};
  alignas(64) std::atomic<int> helping_{0};
  alignas(64) std::atomic<bool> in_use_{false};
  alignas(64) std::atomic<int> queued_{0};
  std::mutex mutex_;  // guards failure_, jobs_ and each job's counters
  std::vector<class BackgroundJob*> jobs_;
};

// Tasks that a pool's workers take up between kernels.
class BackgroundJob {
 public:
  BackgroundJob(ThreadPool& pool, int count, std::function<void(int)> task);
  BackgroundJob(const BackgroundJob&) = delete;
  // Drops the tasks that have not begun.
  ~BackgroundJob();

  // Helps with what is left, waits, and rethrows the failure of the lowest task.
  void finish();

 private:
  friend class ThreadPool;

  // Runs one task, if any is left. Holds the lock before and after.
  bool run_next(std::unique_lock<std::mutex>& lock);

  ThreadPool& pool_;
  std::function<void(int)> task_;
  int count_, next_ = 0, running_ = 0, failed_task_ = 0;
  std::condition_variable idle_;  // signalled when no task is running
  std::exception_ptr failure_;
};

}  // namespace dusknet
