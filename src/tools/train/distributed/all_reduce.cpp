#include "tools/train/distributed/all_reduce.h"

#include <algorithm>

namespace dusknet {
namespace {

size_t offset_of(const Parameters& parameters, int layer) {
  const auto first = std::ranges::lower_bound(parameters.tensors(), layer, {}, &ParameterTensor::layer);
  return first == parameters.tensors().end() ? parameters.floats() : first->offset;
}

}  // namespace

GradientAllReduce::GradientAllReduce(Communicator& ranks, const Parameters& parameters, float* gradients)
    : ranks_(ranks),
      parameters_(parameters),
      gradients_(gradients),
      first_(offset_of(parameters, parameters.blueprint().first_unfrozen())),
      started_(parameters.floats()),
      sums_(parameters.floats()) {}

void GradientAllReduce::start_from(size_t begin) {
  const std::span bucket = std::span(sums_).subspan(begin, started_ - begin);
  parameters_.backend().download(bucket.data(), gradients_ + begin, bucket.size_bytes());
  ranks_.start_all_reduce(bucket);
  started_ = begin;
}

void GradientAllReduce::reach(int layer) {
  constexpr size_t kLeastBucket = 1 << 19;
  if (const size_t begin = offset_of(parameters_, layer); started_ >= begin + kLeastBucket) start_from(begin);
  ranks_.advance_all_reduces();
}

void GradientAllReduce::finish() {
  if (started_ > first_) start_from(first_);
  ranks_.finish_all_reduces();
  parameters_.backend().upload(gradients_ + first_, sums_.data() + first_, (sums_.size() - first_) * sizeof(float));
  started_ = sums_.size();
}

void broadcast_block(Communicator& ranks, Parameters& parameters, float* block) {
  if (ranks.size == 1) return;
  for (const ParameterTensor& tensor : parameters.tensors()) {
    std::vector<float> values = parameters.get(tensor, block);
    ranks.broadcast(values);
    parameters.set(tensor, block, values);
  }
}

void average_statistics(Communicator& ranks, Parameters& parameters) {
  if (ranks.size == 1) return;
  const int first_unfrozen = parameters.blueprint().first_unfrozen();
  for (const ParameterTensor& tensor : parameters.tensors()) {
    if (tensor.learned() || tensor.layer < first_unfrozen) continue;
    std::vector<float> values = parameters.get(tensor, parameters.values());
    ranks.all_reduce(values);
    for (float& value : values) value /= static_cast<float>(ranks.size);
    parameters.set(tensor, parameters.values(), values);
  }
}

}  // namespace dusknet
