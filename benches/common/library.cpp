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
  find(handle, "matreduce_global", global_);
  find(handle, "matreduce_per_row", per_row_);
  find(handle, "matreduce_per_col", per_col_);
  find(handle, "matreduce_per_window", per_window_);
  find(handle, "matreduce_accumulate", accumulate_);
  find(handle, "matreduce_finish", finish_);
  find(handle, "matreduce_global_max", global_max_);
  find(handle, "matreduce_global_mean", global_mean_);
}

matreduce_status Library::call(const Case &c, const matreduce_input &in, const matreduce_output &out,
                               const matreduce_options &options) const {
  if (c.timing == Timing::accumulated) {
    matreduce_accumulator accumulator{};
    matreduce_status status = accumulate_(&in, 0, 0, &accumulator, 1, &options);
    return status == MATREDUCE_OK ? finish_(c.op, &accumulator, &out) : status;
  }
  if (c.scope != Scope::window)
    return (c.scope == Scope::global ? global_
            : c.scope == Scope::rows ? per_row_
                                     : per_col_)(c.op, &in, &out, &options);
  matreduce_window window{};
  window.rows = c.box_rows;
  window.cols = c.box_cols;
  window.stride_rows = window.stride_cols = c.stride;
  window.dilation_rows = window.dilation_cols = c.dilation;
  window.pad_top = c.pad_top;
  window.pad_bottom = c.pad_bottom;
  window.pad_left = c.pad_left;
  window.pad_right = c.pad_right;
  return per_window_(c.op, &in, &window, &out, &options);
}

void Library::reduce(const Case &c, const char *input, char *values, int64_t *indices,
                     matreduce_options options) const {
  if (c.timing == Timing::short_call) {
    auto function = c.op == MATREDUCE_MAX ? global_max_ : global_mean_;
    return require(function(reinterpret_cast<const float *>(input), c.rows, c.cols, reinterpret_cast<float *>(values)));
  }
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

  matreduce_output out{};
  out.values = values;
  out.dtype = c.out_dtype;
  out.len = c.results();
  out.indices = c.indices ? indices : nullptr;

  options.flags |= c.skips_nan ? MATREDUCE_SKIP_NAN : 0;
  require(call(c, in, out, options));
}

void Library::require(matreduce_status status) const {
  if (status != MATREDUCE_OK)
    throw std::runtime_error(last_error_());
}
