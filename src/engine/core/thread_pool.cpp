#include "engine/core/thread_pool.h"

#include <algorithm>
#include <utility>

#include "engine/core/error.h"
#include "engine/core/platform/resources.h"
#include "engine/core/platform/system.h"

namespace dusknet {
namespace {

constexpr int kSpinsBeforeSleep = 1 << 13;  // some hundreds of microseconds: longer than the gap between two layers

constexpr int kSpinsPerYield = 64;  // a system call costs about as much as this many pauses

// A background task that began a parallel loop would make the pool's owner wait for it.
thread_local bool in_background_task = false;

void relax(int spins) {
  if (spins % kSpinsPerYield == kSpinsPerYield - 1) {
    std::this_thread::yield();  // with more threads than CPUs, the awaited thread may need this one's
  } else {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
  }
}

int thread_count(int asked) {
  if (asked < 0 || asked > kMaxThreads)
    fail(ErrorKind::argument, {}, "threads must be 0 to {}, not {}", kMaxThreads, asked);
  return asked > 0 ? asked : std::min(usable_cpus(), kMaxThreads);
}

}  // namespace

ThreadPool::ThreadPool(int threads) : shares_(thread_count(threads)), forks_(forks_so_far()) {
  try {
    for (int thread = 1; thread < size(); ++thread) workers_->threads.emplace_back([this, thread] { serve(thread); });
  } catch (const std::system_error& error) {
    stop();
    fail(ErrorKind::memory, {}, "cannot start {} threads ({}); ask for fewer", size(), error.what());
  }
}

ThreadPool::~ThreadPool() { stop(); }

void ThreadPool::stop() {
  stopping_ = true;
  wake();
  if (forks_ != forks_so_far()) {
    std::ignore = workers_.release();  // they stayed in the parent, and can be neither joined nor destroyed
  } else {
    for (std::thread& worker : workers_->threads) worker.join();
  }
}

// A worker counts itself asleep before it looks at signals_, so either it sees the signal or wake() sees it.
void ThreadPool::sleep(int seen) {
  std::unique_lock lock(workers_->mutex);
  ++workers_->asleep;
  workers_->signalled.wait(lock, [&] { return signals_ != seen; });
  --workers_->asleep;
}

void ThreadPool::wake() {
  ++signals_;
  if (workers_->asleep == 0 || forks_ != forks_so_far()) return;
  const std::lock_guard lock(workers_->mutex);
  workers_->signalled.notify_all();
}

int ThreadPool::available() const { return in_background_task || forks_ != forks_so_far() || in_use_ ? 1 : size(); }

void ThreadPool::run(int count, Call call, const void* context) {
  if (count <= 1 || available() == 1 || in_use_.exchange(true)) {
    for (int index = 0; index < count; ++index) call(context, index);
    return;
  }
  call_ = call;
  context_ = context;
  for (int thread = 0; thread < size(); ++thread) {
    shares_[thread].next.store(static_cast<int>(std::int64_t{count} * thread / size()), std::memory_order_relaxed);
    shares_[thread].end = static_cast<int>(std::int64_t{count} * (thread + 1) / size());
  }
  open_ = true;
  wake();
  work(0);
  // A worker announces itself before it looks at open_, so none can be inside once helping_ is seen to be 0.
  open_ = false;
  for (unsigned spins = 0; helping_ > 0; ++spins) relax(static_cast<int>(spins % kSpinsPerYield));
  const std::exception_ptr failure = std::exchange(failure_, nullptr);
  in_use_ = false;
  if (failure) std::rethrow_exception(failure);
}

// Its own share first, and then each other's. A task is claimed by one increment, so none runs twice.
void ThreadPool::work(int thread) {
  try {
    for (int turn = 0; turn < size(); ++turn) {
      Share& share = shares_[(thread + turn) % size()];
      for (int index = share.next++; index < share.end; index = share.next++) call_(context_, index);
    }
  } catch (...) {
    const std::lock_guard lock(mutex_);
    if (!failure_) failure_ = std::current_exception();
  }
}

// A loop comes before background tasks. The next layer is microseconds away, so a worker spins before it sleeps.
void ThreadPool::serve(int thread) {
  while (true) {
    const int seen = signals_;  // read first, so that a signal during the work below keeps this thread awake
    if (stopping_) return;
    ++helping_;
    if (open_) work(thread);
    --helping_;
    if (serve_background()) continue;
    for (int spins = 0; spins < kSpinsBeforeSleep && signals_ == seen; ++spins) relax(spins);
    if (signals_ == seen) sleep(seen);
  }
}

bool ThreadPool::serve_background() {
  if (queued_ == 0) return false;
  std::unique_lock lock(mutex_);
  for (BackgroundJob* job : jobs_) {
    if (job->run_next(lock)) return true;
  }
  return false;
}

BackgroundJob::BackgroundJob(ThreadPool& pool, int count, std::function<void(int)> task)
    : pool_(pool), task_(std::move(task)), count_(count) {
  const std::lock_guard lock(pool_.mutex_);
  pool_.jobs_.push_back(this);
  pool_.queued_ += count;
  pool_.wake();
}

BackgroundJob::~BackgroundJob() {
  std::unique_lock lock(pool_.mutex_);
  pool_.queued_ -= count_ - next_;
  next_ = count_;
  idle_.wait(lock, [&] { return running_ == 0; });
  std::erase(pool_.jobs_, this);
}

bool BackgroundJob::run_next(std::unique_lock<std::mutex>& lock) {
  if (next_ == count_) return false;
  const int index = next_++;
  --pool_.queued_;
  ++running_;
  lock.unlock();
  std::exception_ptr failure;
  in_background_task = true;
  try {
    task_(index);
  } catch (...) {
    failure = std::current_exception();
  }
  in_background_task = false;
  lock.lock();
  if (failure && (!failure_ || index < failed_task_)) {
    failure_ = failure;
    failed_task_ = index;
  }
  if (--running_ == 0) idle_.notify_all();
  return true;
}

void BackgroundJob::finish() {
  std::unique_lock lock(pool_.mutex_);
  while (run_next(lock)) {
  }
  idle_.wait(lock, [&] { return running_ == 0; });
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace dusknet
