// One case to time. case.py names it and works out its geometry.
#pragma once
#include "number.h"
#include <cfloat>
#include <istream>
#include <stdexcept>

enum class Scope { global, rows, cols, window };

enum class Timing {
  queued,      // device to device, many calls on one stream
  to_host,     // one call at a time, until the host holds the result
  pageable,    // the same, from ordinary host memory
  pinned,      // the same, from pinned host memory
  first_call,  // the process's first call, until the host holds the result
  warm_up,     // the same, with matreduce_warm_up before it
  accumulated, // as to_host, through an accumulator
  short_call,  // as to_host, through matreduce_global_max or matreduce_global_mean
};

enum class Data {
  normal,
  uniform,
  photo,
  counts,
  highpass,
  relu,
  lognormal,
  softmax,
  level,
  sine,
  holes,
  sentinel,
  cancel,
};

HOST_DEVICE inline bool is_extreme(matreduce_op op) {
  return op == MATREDUCE_MAX || op == MATREDUCE_MIN || op == MATREDUCE_MAX_ABS;
}

inline bool needs_squares(matreduce_op op) { return !is_extreme(op) && op != MATREDUCE_MEAN; }

constexpr size_t MOST_OPS = 4;

// No datum has a greater magnitude.
inline double largest_datum(const Format &format) {
  return format.is_float() ? std::min<double>(format.decode(format.infinity() - 1).approximately(), FLT_MAX)
                           : ldexp(1, format.bits) - 1;
}

// A byte for each element. It follows the elements in their buffer, so that it goes wherever they go.
struct Mask {
  size_t bytes, pitch; // of all of it, 0 if there is none, and of one of its rows
  size_t offset;       // from its start to the byte of the view's first element
  size_t batch, channels;
  ptrdiff_t batch_stride, row_stride, col_stride;
};

// Every scope is a grid of boxes: a row is a box of 1 x cols, and the whole matrix is a single box.
// Lengths and strides count elements.
struct Case {
  Scope scope;
  Timing timing;
  Data data;
  size_t op_count; // several make one call of matreduce_statistics
  matreduce_op ops[MOST_OPS];
  matreduce_dtype dtype, out_dtype;
  bool indices, skips_nan;
  size_t elements, pitch; // of the buffer, and of one of its rows
  size_t offset;          // from the buffer's start to the view's first element
  size_t batch, rows, cols, channels;
  ptrdiff_t batch_stride, row_stride, col_stride;
  size_t box_rows, box_cols, stride, dilation;
  size_t pad_top, pad_bottom, pad_left, pad_right;
  size_t out_rows, out_cols;
  bool has_nodata;
  Mask mask;
  matreduce_border border;
  uint64_t sentinel, border_constant; // an element's bits

  HOST_DEVICE size_t results() const { return batch * out_rows * out_cols * channels; }
  HOST_DEVICE size_t box_area() const { return box_rows * box_cols; }
  HOST_DEVICE size_t mask_start() const { return (elements * size_of(dtype) + 511) / 512 * 512; }
  size_t input_bytes() const { return mask.bytes ? mask_start() + mask.bytes : elements * size_of(dtype); }
  HOST_DEVICE size_t offset_bytes() const { return offset * size_of(dtype); }
  // From the view's first element to its byte of the mask.
  HOST_DEVICE size_t mask_distance() const { return mask_start() + mask.offset - offset_bytes(); }
  // Each op's results follow the last one's in one buffer, as aligned as an allocation of their own.
  size_t start_of(size_t output, size_t bytes_each) const {
    return output * ((results() * bytes_each + 255) / 256 * 256);
  }
  size_t values_bytes(size_t bytes_each) const { return start_of(op_count - 1, bytes_each) + results() * bytes_each; }
  bool asks_for(std::initializer_list<matreduce_op> these) const {
    return std::equal(these.begin(), these.end(), ops, ops + op_count);
  }
  bool packed() const { return pitch == cols * channels; }
  // True where each result covers one run of box_area() elements, and the runs lie end to end.
  bool segmented() const { return packed() && channels == 1 && (scope == Scope::global || scope == Scope::rows); }
};

// Reads what `Case.fields` of case.py writes.
inline Case read_case(std::istream &fields) {
  Case c;
  int scope, timing, data;
  fields >> scope >> timing >> data >> c.op_count;
  for (matreduce_op &op : c.ops)
    fields >> op;
  fields >> c.dtype >> c.out_dtype >> c.indices >> c.skips_nan;
  fields >> c.elements >> c.pitch >> c.offset >> c.batch >> c.rows >> c.cols >> c.channels;
  fields >> c.batch_stride >> c.row_stride >> c.col_stride >> c.box_rows >> c.box_cols >> c.stride >> c.dilation;
  fields >> c.pad_top >> c.pad_bottom >> c.pad_left >> c.pad_right >> c.out_rows >> c.out_cols;
  fields >> c.has_nodata >> c.mask.bytes >> c.mask.pitch >> c.mask.offset >> c.mask.batch >> c.mask.channels;
  fields >> c.mask.batch_stride >> c.mask.row_stride >> c.mask.col_stride >> c.border;
  if (!fields)
    throw std::runtime_error("the case has too few numbers: is the benchmark's program older than its scripts?");
  c.scope = Scope(scope);
  c.timing = Timing(timing);
  c.data = Data(data);
  const Format format = format_of(c.dtype);
  c.sentinel = format.is_float() ? format.encode(exactly(-largest_datum(format))) : 0;
  c.border_constant = format.encode(exactly(1));
  return c;
}
