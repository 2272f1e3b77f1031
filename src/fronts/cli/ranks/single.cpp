#include <cstdlib>

#include "engine/core/text.h"
#include "fronts/cli/console.h"
#include "fronts/cli/ranks/ranks.h"

namespace dusknet {

Communicator& process_ranks() {
  for (const char* variable : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {  // as Open MPI and MPICH set them
    const char* ranks = std::getenv(variable);
    if (ranks != nullptr && parse_number(ranks).value_or(1) > 1)
      fail(ErrorKind::training, {}, "started on {} ranks, but this build has no MPI; rebuild it with 'make MPI=1'",
           ranks);
  }
  return single_rank();
}

Options local_share(Options options) { return options; }

void leave_ranks(const std::string& failure) {
  if (!failure.empty()) report_error(failure);
}

}  // namespace dusknet
