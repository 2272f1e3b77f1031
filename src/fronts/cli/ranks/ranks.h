// The processes that mpirun started. The build chooses between mpi.cpp and single.cpp.
#pragma once

#include "engine/network/engine.h"
#include "tools/train/distributed/communicator.h"

namespace dusknet {

// Joins the others on the first call.
Communicator& process_ranks();
// This process's part of its machine: a GPU for each local rank, and a share of the CPUs.
Options local_share(Options options);
// Reports `failure`, if there is one, and ends the whole job with it.
void leave_ranks(const std::string& failure);

}  // namespace dusknet
