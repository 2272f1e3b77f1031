// Errors in MPI itself are left to its default handler, which ends the job.

#include <mpi.h>

#include <thread>

#include "engine/core/platform/resources.h"
#include "fronts/cli/console.h"
#include "fronts/cli/ranks/ranks.h"

namespace dusknet {
namespace {

class MpiCommunicator final : public Communicator {
 public:
  MpiCommunicator() {
    int granted = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &granted);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &local_rank);
    MPI_Comm_size(machine, &local_size);
    MPI_Comm_free(&machine);
    set_silent(!is_root());
  }

  void start_all_reduce(std::span<float> values) override {
    for (size_t done = 0; done < values.size(); done += kPiece) {
      MPI_Iallreduce(MPI_IN_PLACE, &values[done], piece(values.size() - done), MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD,
                     &requests_.emplace_back());
    }
  }
  void advance_all_reduces() override {
    int finished = 0;
    MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &finished, MPI_STATUSES_IGNORE);
  }
  void finish_all_reduces() override {
    MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
    requests_.clear();
  }
  void broadcast_bytes(std::span<std::byte> bytes, int from) override {
    for (size_t done = 0; done < bytes.size(); done += kPiece)
      MPI_Bcast(&bytes[done], piece(bytes.size() - done), MPI_BYTE, from, MPI_COMM_WORLD);
  }

  int local_rank = 0, local_size = 1;

 private:
  static constexpr size_t kPiece = 1 << 28;  // MPI counts in ints
  static int piece(size_t left) { return static_cast<int>(std::min(left, kPiece)); }

  std::vector<MPI_Request> requests_;
};

// A process that no launcher started stays out of MPI, whose start takes time and opens sockets.
bool launched() {
  return std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr || std::getenv("PMI_RANK") != nullptr ||
         std::getenv("PMIX_RANK") != nullptr;
}

std::optional<MpiCommunicator> member;

}  // namespace

Communicator& process_ranks() { return member ? *member : launched() ? member.emplace() : single_rank(); }

Options local_share(Options options) {
  if (!member) return options;
  if (options.device == "cuda") options.device = formatted("cuda:{}", member->local_rank);
  const int cpus = machine_cpus(), ranks = member->local_size;
  if (options.device == "cpu" && 2 * ranks * usable_cpus() <= cpus &&
      (options.threads == 0 || options.threads > usable_cpus()))
    warn(formatted(
        "the ranks are bound to {} of this machine's {} CPUs, so the rest are idle; give mpirun --bind-to none",
        ranks * usable_cpus(), cpus));
  if (options.threads == 0) options.threads = clamped(cpus / ranks, 1, std::min(usable_cpus(), kMaxThreads));
  return options;
}

void leave_ranks(const std::string& failure) {
  if (failure.empty()) {
    if (member) MPI_Finalize();
    return;
  }
  if (!member) return report_error(failure);
  // Most errors strike every rank, and then the leader's ends the job before the others repeat it.
  if (!member->is_root()) std::this_thread::sleep_for(std::chrono::seconds(3));
  set_silent(false);
  report_error(member->is_root() ? failure : formatted("rank {}: {}", member->rank, failure));
  MPI_Abort(MPI_COMM_WORLD, 1);
}

}  // namespace dusknet
