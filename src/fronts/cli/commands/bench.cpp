#include <algorithm>

#include "fronts/cli/commands/command.h"
#include "tools/formats/json.h"
#include "tools/model/uneven_layers.h"
#include "tools/train/train_step.h"

namespace dusknet {
namespace {

struct BenchOptions {
  int batch = 0, runs = 20;
  bool train = false, profile = false, json = false;
  std::string isa;
};

std::unique_ptr<Engine> make_engine(const ModelArguments& model, Workload workload) {
  const ModelFiles files = model.files();
  auto engine = std::make_unique<Engine>(read_blueprint(files, model.options), model.options, workload);
  Parameters& parameters = engine->parameters;
  if (load_weights(parameters, files, warn)) {
    keep_uneven_layers_exact(parameters, workload == Workload::training);
    return engine;
  }
  parameters.initialize(0);
  // Biases away from zero keep a deep network's values from shrinking into denormals, which some CPUs are slow at.
  for (const ParameterTensor& tensor : parameters.tensors()) {
    if (tensor.part == ParameterTensor::Part::bias)
      parameters.set(tensor, parameters.values(), std::vector<float>(tensor.count(), 0.1F));
  }
  return engine;
}

Minibatch random_minibatch(const Blueprint& blueprint, int batch) {
  constexpr int kTruths = 8;  // in each image
  Random random(0, 0, 0, Purpose::synthetic);
  Minibatch minibatch{{.step = 1}, blueprint.input(batch), std::vector<float>(blueprint.input(batch).count()), {}};
  for (float& value : minibatch.pixels) value = random.uniform(0, 1);
  Targets& targets = minibatch.targets;
  const int classes = blueprint.classes();
  const size_t outputs = blueprint.is_detector() ? 0 : blueprint.output().per_sample();
  targets.values.resize(batch * outputs);
  for (size_t sample = 0; sample < static_cast<size_t>(batch); ++sample) {
    if (outputs > 0) targets.values[sample * outputs + random.below(static_cast<int>(outputs))] = 1;
    for (int i = 0; i < kTruths; ++i) {
      targets.truths.push_back({random.below(classes),
                                {random.uniform(0.2F, 0.8F), random.uniform(0.2F, 0.8F), random.uniform(0.02F, 0.4F),
                                 random.uniform(0.02F, 0.4F)}});
    }
    targets.first_truth.push_back(static_cast<int>(targets.truths.size()));
  }
  return minibatch;
}

struct Timings {
  std::vector<double> runs, layers;  // seconds: sorted; and summed over the runs
  std::vector<int> last_fused = {};  // for each layer
};

Timings time_runs(Runner& network, const Blueprint& blueprint, const BenchOptions& options,
                  const std::function<void()>& run) {
  Timings timings{{}, std::vector<double>(blueprint.size())};
  for (const Stopwatch warm_up; warm_up.seconds() < 0.2;) run();
  if (options.profile) network.seconds = &timings.layers;
  for (int i = 0; i < options.runs; ++i) {
    const Stopwatch stopwatch;
    run();
    timings.runs.push_back(stopwatch.seconds());
  }
  network.seconds = nullptr;
  for (int i = 0; i < blueprint.size(); ++i) timings.last_fused.push_back(network.last_fused_with(i));
  std::ranges::sort(timings.runs);
  return timings;
}

Timings time_inference(Engine& engine, const Minibatch& minibatch, const BenchOptions& options) {
  const std::vector<int> layers = engine.blueprint.raw_outputs();
  Runner network(engine.parameters, {layers});
  network.resize(minibatch.shape);
  std::vector<std::vector<float>> outputs(layers.size());
  return time_runs(network, engine.blueprint, options, [&] {
    network.set_input_channels_first(minibatch.pixels);
    network.forward();
    for (size_t i = 0; i < layers.size(); ++i) network.read_output(layers[i], outputs[i]);
  });
}

Timings time_training(Engine& engine, const Minibatch& minibatch, const BenchOptions& options) {
  check_trainable(engine.blueprint, warn);
  TrainStep train_step(engine.parameters, minibatch.shape);
  train_step.load(minibatch);
  const float rate = engine.blueprint.training().schedule.rate(1);
  return time_runs(train_step.network(), engine.blueprint, options, [&] {
    train_step.finish_step(minibatch.shape.n, rate);
    train_step.load(minibatch);
    train_step.take_loss();
  });
}

// Adds a row for each layer that took time, to the table and to the list.
void profile(const Blueprint& blueprint, Shape input, const Timings& timings, const BenchOptions& options,
             std::string& table, Json& list) {
  const std::vector<LayerInfo> infos = blueprint.infer_shapes(input);
  for (int i = 0; i < blueprint.size(); ++i) {
    if (timings.layers[i] == 0) continue;
    const Layer& layer = blueprint.layer(i);
    double flops = 0;
    for (int fused = i; fused <= timings.last_fused[i]; ++fused) flops += infos[fused].flops;
    const double ms = 1e3 * timings.layers[i] / options.runs, speed = flops * (options.train ? 3 : 1) / ms / 1e6;
    list.push_back({{"index", i},
                    {"last", timings.last_fused[i]},
                    {"type", layer.kind},
                    {"ms", six_places(ms)},
                    {"gflops", six_places(speed)}});
    table += formatted("{:>7}  {:<14} {:<34} {:>14} {:>9.3f} ms{}\n",
                       timings.last_fused[i] > i ? formatted("{}-{}", i, timings.last_fused[i]) : std::to_string(i),
                       layer.kind, layer.description(), to_string(infos[i].output), ms,
                       speed > 0 ? formatted(" {:>7.1f} GFLOP/s", speed) : "");
  }
}

}  // namespace

int run_bench(CLI::App& app, int argc, char** argv) {
  ModelArguments model;
  std::vector<std::string> words;
  BenchOptions options;
  add_model(app, model);
  app.add_option("WEIGHTS", words, "After a cfg; without them, the weights are random")->type_name("");
  app.add_flag("--train", options.train, "Time a whole training step");
  add_flag_for(app, {.name = "batch", .help = "Default: 1, or the cfg's minibatch with --train", .most = 1 << 20},
               options.batch);
  add_flag_for(app, {.name = "runs", .help = "Timed runs", .most = 1 << 20}, options.runs);
  app.add_flag("--profile", options.profile, "Add each layer's time and GFLOP/s");
  app.add_option("--isa", options.isa, "Use this instruction set, such as AVX2, and not the best")->type_name("NAME");
  app.add_flag("--json", options.json, "Print JSON");
  app.parse(argc, argv);
  take_weights(model, words, 0, 0);

  use_instruction_set(options.isa);
  const Workload workload = options.train ? Workload::training : Workload::prediction;
  const std::unique_ptr<Engine> engine = make_engine(model, workload);
  const Blueprint& blueprint = engine->blueprint;
  const int batch = options.batch > 0 ? options.batch : options.train ? blueprint.training().minibatch() : 1;
  const PlanRequest request{.outputs = options.train ? std::vector<int>() : blueprint.raw_outputs(),
                            .training = options.train};
  const size_t tensors = make_plan(blueprint, blueprint.input(batch), request).floats;
  require_memory(sizeof(float) * (blueprint.input(batch).count() + (model.options.device == "cpu" ? tensors : 0)));
  const Timings timings =
      (options.train ? time_training : time_inference)(*engine, random_minibatch(blueprint, batch), options);

  const std::vector<double>& runs = timings.runs;
  const double median = 500 * (runs[runs.size() / 2] + runs[(runs.size() - 1) / 2]), least = 1000 * runs[0];
  const std::string isa = engine->backend->name();
  Json json{{"median_ms", six_places(median)},
            {"min_ms", six_places(least)},
            {"isa", isa},
            {"threads", engine->pool.size()},
            {"batch", batch}};
  std::string layers;
  if (options.profile) profile(blueprint, blueprint.input(batch), timings, options, layers, json["layers"]);
  if (options.json) {
    print("{}\n", json_text(json, 2));
  } else {
    print("{}{}, batch {}: median {:.3f} ms, least {:.3f} ms of {} runs ({}, threads: {})\n", layers,
          options.train ? "training step" : "inference", batch, median, least, runs.size(), isa, engine->pool.size());
  }
  return 0;
}

}  // namespace dusknet
