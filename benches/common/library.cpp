#include "library.h"
#include <dlfcn.h>

template <class Function> static void find(void *handle, const char *name, Function &function) {
  function = reinterpret_cast<Function>(dlsym(handle, name));
  if (!function)
    throw std::runtime_error(dlerror());
}

Library::Library(const std::string &path) {
  void *handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle)
    throw std::runtime_error(dlerror());
  find(handle, "matreduce_version", version_);
  find(handle, "matreduce_last_error", last_error_);
  find(handle, "matreduce_warm_up", warm_up_);
  find(handle, "matreduce_global", global_);
  find(handle, "matreduce_per_row", per_row_);
  find(handle, "matreduce_per_col", per_col_);
  find(handle, "matreduce_per_window", per_window_);
  find(handle, "matreduce_accumulate", accumulate_);
  find(handle, "matreduce_finish", finish_);
  find(handle, "matreduce_global_max", global_max_);
  find(handle, "matreduce_global_mean", global_mean_);
  statistics_ = reinterpret_cast<decltype(statistics_)>(dlsym(handle, "matreduce_statistics"));
}

static matreduce_window window_of(const Case &c) {
  matreduce_window window{};
  window.rows = c.box_rows;
  window.cols = c.box_cols;
  window.stride_rows = window.stride_cols = c.stride;
  window.dilation_rows = window.dilation_cols = c.dilation;
  window.pad_top = c.pad_top;
  window.pad_bottom = c.pad_bottom;
  window.pad_left = c.pad_left;
  window.pad_right = c.pad_right;
  window.border = c.border;
  window.border_value = c.border == MATREDUCE_BORDER_CONSTANT ? &c.border_constant : nullptr;
  return window;
}

static matreduce_input mask_of(const Case &c, const char *input) {
  matreduce_input mask{};
  mask.data = input + c.mask_distance();
  mask.dtype = MATREDUCE_U8;
  mask.batch = c.mask.batch;
  mask.rows = c.rows;
  mask.cols = c.cols;
  mask.channels = c.mask.channels;
  mask.batch_stride_bytes = c.mask.batch_stride;
  mask.row_stride_bytes = c.mask.row_stride;
  mask.col_stride_bytes = c.mask.col_stride;
  mask.channel_stride_bytes = 1;
  return mask;
}

matreduce_status Library::call(const Case &c, const matreduce_input &in, const matreduce_output *outputs,
                               const matreduce_options &options) const {
  if (c.timing == Timing::accumulated)
    return accumulate(c, in, outputs, options);
  const matreduce_window window = c.scope == Scope::window ? window_of(c) : matreduce_window{};
  if (c.op_count > 1) {
    if (!statistics_)
      throw std::runtime_error("this build has no matreduce_statistics");
    constexpr matreduce_scope SCOPES[] = {MATREDUCE_GLOBAL, MATREDUCE_PER_ROW, MATREDUCE_PER_COL, MATREDUCE_PER_WINDOW};
    return statistics_(SCOPES[int(c.scope)], &in, c.scope == Scope::window ? &window : nullptr, c.ops, outputs,
                       c.op_count, &options);
  }
  if (c.scope == Scope::window)
    return per_window_(c.ops[0], &in, &window, outputs, &options);
  auto function = c.scope == Scope::global ? global_ : c.scope == Scope::rows ? per_row_ : per_col_;
  return function(c.ops[0], &in, outputs, &options);
}

matreduce_status Library::accumulate(const Case &c, const matreduce_input &in, const matreduce_output *outputs,
                                     matreduce_options options) const {
  options.flags |= std::any_of(c.ops, c.ops + c.op_count, needs_squares) ? MATREDUCE_KEEP_SQUARES : 0;
  matreduce_accumulator accumulator{};
  matreduce_status status = accumulate_(&in, 0, 0, &accumulator, 1, &options);
  for (size_t i = 0; i < c.op_count && status == MATREDUCE_OK; i++)
    status = finish_(c.ops[i], &accumulator, &outputs[i]);
  return status;
}

void Library::reduce(const Case &c, const char *input, char *values, int64_t *indices, matreduce_options options,
                     int repeats) const {
  if (c.timing == Timing::short_call) {
    auto function = c.ops[0] == MATREDUCE_MAX ? global_max_ : global_mean_;
    for (; repeats > 0; repeats--)
      require(function(reinterpret_cast<const float *>(input), c.rows, c.cols, reinterpret_cast<float *>(values)));
    return;
  }
  if (c.timing == Timing::warm_up)
    require(warm_up_(0));
  const ptrdiff_t size = size_of(c.dtype);
  matreduce_input in{};
  in.data = input;
  in.dtype = c.dtype;
  in.batch = c.batch;
  in.rows = c.rows;
  in.cols = c.cols;
  in.channels = c.channels;
  in.batch_stride_bytes = c.batch_stride * size;
  in.row_stride_bytes = c.row_stride * size;
  in.col_stride_bytes = c.col_stride * size;
  in.channel_stride_bytes = size;
  in.nodata = c.has_nodata ? &c.sentinel : nullptr;
  matreduce_input mask;
  if (c.mask.bytes) {
    mask = mask_of(c, input);
    in.mask = &mask;
  }

  matreduce_output outputs[MOST_OPS];
  for (size_t i = 0; i < c.op_count; i++) {
    matreduce_output &out = outputs[i] = {};
    out.values = values + c.start_of(i, size_of(c.out_dtype));
    out.dtype = c.out_dtype;
    out.len = c.results();
    out.indices = c.indices ? indices : nullptr;
  }

  options.flags |= c.skips_nan ? MATREDUCE_SKIP_NAN : 0;
  for (; repeats > 0; repeats--)
    require(call(c, in, outputs, options));
}

void Library::require(matreduce_status status) const {
  if (status != MATREDUCE_OK)
    throw std::runtime_error(last_error_());
}
