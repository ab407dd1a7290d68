#include "graphs.h"

#include <algorithm>

namespace {

size_t needed_by(const std::vector<Trial> &all, const matreduce_options &options) {
  size_t bytes = 0;
  for (const Trial &trial : all)
    bytes = std::max(bytes, trial.prepare(options));
  return bytes;
}

} // namespace

SCENARIO(a_graph_with_a_workspace_can_be_cloned_nested_and_run_beside_another) {
  start_cuda();
  const Stream streams[] = {create_stream(), create_stream()};
  const std::vector<Trial> all[] = {trials(jobs(300, 500), device, pinned), trials(jobs(301, 499), device, pinned)};
  std::vector<Workspace> workspaces;
  std::vector<Graph> graphs;
  for (const auto &own : all) {
    const matreduce_options queued = on(streams[0], MATREDUCE_ASYNC);
    workspaces.emplace_back(needed_by(own, queued));
    CHECK_THAT(workspaces.back().bytes, >, 0u);
    begin_capture(streams[0]);
    for (const Trial &trial : own)
      check_ok(trial.run(workspaces.back().in(queued)));
    graphs.push_back(end_capture_in_a_nested_clone(streams[0]));
  }
  for (int round = 0; round < 3; round++) {
    for (const Workspace &workspace : workspaces)
      workspace.fill(static_cast<char>(0x7f * round));
    replay_at_once(graphs.data(), streams, all);
  }
}

SCENARIO(a_call_can_be_prepared_in_a_capture_that_allocates_its_workspace) {
  start_cuda();
  const Stream stream = create_stream();
  const Trial trial(jobs(300, 500).back(), device, pinned);
  matreduce_options queued = on(stream, MATREDUCE_ASYNC);
  begin_capture(stream);
  queued.workspace_bytes = trial.prepare(queued);
  queued.workspace = allocate_async(queued.workspace_bytes, stream);
  check_ok(trial.run(queued));
  free_async(queued.workspace, stream);
  replay(end_capture(stream), stream);
  synchronize(stream);
  trial.check_results();
}

SCENARIO(a_workspace_in_pinned_memory_is_refused) {
  start_cuda();
  const Trial trial(jobs(300, 500).back(), device, device);
  const Workspace workspace(trial.prepare(), pinned);
  trial.is_refused(workspace.in({}), MATREDUCE_ERROR_ARGUMENT, words("host memory.*needs ", workspace.bytes));
}
