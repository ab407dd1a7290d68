// libmatreduce, through its public calls.
#include "method.h"
#include <stdexcept>

static matreduce_status reduce(const Case &c, const matreduce_input &in, const matreduce_output &out,
                               const matreduce_options &options) {
  if (c.timing == Timing::accumulated) {
    matreduce_accumulator accumulator{};
    matreduce_status status = matreduce_accumulate(&in, 0, 0, &accumulator, 1, &options);
    return status == MATREDUCE_OK ? matreduce_finish(c.op, &accumulator, &out) : status;
  }
  if (c.scope == Scope::global)
    return matreduce_global(c.op, &in, &out, &options);
  if (c.scope == Scope::rows)
    return matreduce_per_row(c.op, &in, &out, &options);
  if (c.scope == Scope::cols)
    return matreduce_per_col(c.op, &in, &out, &options);
  matreduce_window window{};
  window.rows = c.box_rows;
  window.cols = c.box_cols;
  window.stride_rows = window.stride_cols = c.stride;
  window.pad_top = window.pad_bottom = window.pad_left = window.pad_right = c.pad;
  return matreduce_per_window(c.op, &in, &window, &out, &options);
}

Methods matreduce_methods(const Case &c, const Setup &setup) {
  auto call = [=](const char *input, char *values) {
    matreduce_input in{};
    in.data = input;
    in.dtype = c.dtype;
    in.batch = c.batch;
    in.rows = c.rows;
    in.cols = c.cols;
    in.channels = c.channels;
    in.row_stride_bytes = c.pitch * size_of(c.dtype);

    matreduce_output out{};
    out.values = values;
    out.dtype = c.out_dtype;
    out.len = c.results();
    out.indices = c.indices ? setup.indices : nullptr;

    matreduce_options options{};
    options.backend = MATREDUCE_BACKEND_CUDA;
    options.stream = setup.stream;
    options.flags = c.timing == Timing::queued ? MATREDUCE_ASYNC : 0;
    if (reduce(c, in, out, options) != MATREDUCE_OK)
      throw std::runtime_error(matreduce_last_error());
  };
  return {{call, {c.out_dtype}}};
}
