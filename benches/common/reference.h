// What each result must be, by plain arithmetic that shares nothing with the contenders.
#pragma once
#include "tally.h"
#include <sstream>

// What a method leaves in its output buffer.
struct Layout {
  matreduce_dtype dtype;
  size_t stride_bytes = size_of(dtype);
  size_t offset_bytes = 0;
  bool undivided = false; // a sum in place of the mean: the peer is spared the division
};

enum class Rigour {
  exact, // the correctly rounded value, and the lowest index
  close, // for peers: sums within a rounding error, windows clear of the padding, any index
};

// The positions along one axis of a box that lie in the matrix, or in its border.
struct Taps {
  ptrdiff_t first, length;
  size_t count;

  HOST_DEVICE Taps(const Case &c, size_t box, size_t size, size_t pad, size_t length) : length(length) {
    size_t start = box * c.stride; // counted from the padding's edge
    auto before = [&](size_t edge) { return (std::max(edge, start) - start + c.dilation - 1) / c.dilation; };
    first = start + (c.border ? 0 : before(pad)) * c.dilation - pad;
    count = c.border ? size : std::min(before(pad + length), size) - before(pad);
  }

  // The row or column that a tap reads, or -1 where the border's constant stands.
  HOST_DEVICE ptrdiff_t source(const Case &c, size_t tap) const {
    ptrdiff_t at = first + tap * c.dilation;
    while (at < 0 || at >= length) {
      ptrdiff_t edge = at < 0 ? 0 : length - 1, outwards = at < 0 ? -1 : 1;
      if (c.border == MATREDUCE_BORDER_CONSTANT)
        return -1;
      if (c.border == MATREDUCE_BORDER_REPLICATE || length == 1)
        return edge;
      at = c.border == MATREDUCE_BORDER_WRAP ? at - outwards * length
                                             : 2 * edge - at + (c.border == MATREDUCE_BORDER_SYMMETRIC ? outwards : 0);
    }
    return at;
  }
};

// The elements of one result.
struct Box {
  size_t matrix, channel;
  Taps rows, cols;

  HOST_DEVICE Box(const Case &c, size_t result)
      : matrix(result / c.channels / c.out_cols / c.out_rows), channel(result % c.channels),
        rows(c, result / c.channels / c.out_cols % c.out_rows, c.box_rows, c.pad_top, c.rows),
        cols(c, result / c.channels % c.out_cols, c.box_cols, c.pad_left, c.cols) {}
};

struct Finding {
  bool right;
  size_t result;
  double got, want;
  int64_t got_index, want_index;
};

// For one of a case's ops, with the kind of tally that it needs.
template <class AnyTally> struct Reference {
  Case c;
  matreduce_op op;
  const char *input, *values;
  const int64_t *indices;
  Layout layout;
  Rigour rigour;
  size_t samples;

  // How many results can be checked with so much work, in elements read.
  static size_t affordable(const Case &c, size_t work) {
    return std::min(c.results(), std::max<size_t>(work / (c.box_area() + AnyTally::ROUNDING_COST), 2));
  }

  // A sample holds the first and the last result, and one at random from each of the equal stretches between.
  HOST_DEVICE size_t result(size_t sample) const {
    if (samples == c.results() || sample == 0)
      return sample;
    size_t start = sample * c.results() / samples, end = (sample + 1) * c.results() / samples;
    return sample == samples - 1 ? end - 1 : start + random_bits(sample) % (end - start);
  }

  HOST_DEVICE bool is_masked(const Box &box, ptrdiff_t row, ptrdiff_t col) const {
    if (!c.mask.bytes)
      return false;
    ptrdiff_t at = (c.mask.batch > 1 ? box.matrix : 0) * c.mask.batch_stride + row * c.mask.row_stride +
                   col * c.mask.col_stride + (c.mask.channels > 1 ? box.channel : 0);
    return input[c.mask_distance() + at] == 0;
  }

  // Takes every `step`th element of the box, from the `first` and before the `end`, counted row by row.
  HOST_DEVICE AnyTally tally(const Box &box, size_t first, size_t step, size_t end) const {
    const Format format = format_of(c.dtype);
    size_t down = first / box.cols.count, across = first % box.cols.count;
    size_t step_down = step / box.cols.count, step_across = step % box.cols.count;
    AnyTally all;
    for (size_t i = first; i < std::min(end, box.rows.count * box.cols.count); i += step) {
      ptrdiff_t row = box.rows.source(c, down), col = box.cols.source(c, across);
      ptrdiff_t at = box.matrix * c.batch_stride + row * c.row_stride + col * c.col_stride + box.channel;
      const bool is_constant = row < 0 || col < 0;
      int64_t index = is_constant              ? 0
                      : c.scope == Scope::rows ? col
                      : c.scope == Scope::cols ? row
                                               : row * c.cols + col;
      uint64_t element = is_constant ? c.border_constant : format.load(input + at * (format.bits / 8));
      const bool is_nodata = (c.skips_nan && format.decode(element).nan) || (c.has_nodata && element == c.sentinel);
      if (!is_nodata && (is_constant || !is_masked(box, row, col)))
        all.take(op, format, element, index);
      across += step_across;
      down += step_down + (across >= box.cols.count);
      across -= across >= box.cols.count ? box.cols.count : 0;
    }
    return all;
  }

  HOST_DEVICE Finding judge(size_t result, const AnyTally &all) const {
    bool summed = !is_extreme(op), indexed = c.indices && rigour == Rigour::exact;
    const Format wanted = format_of(c.out_dtype), written = format_of(layout.dtype);
    uint64_t want = wanted.encode(all.answer(op, format_of(c.dtype))),
             got = written.load(values + result * layout.stride_bytes + layout.offset_bytes);

    Finding found{false, result, written.decode(got).approximately(), wanted.decode(want).approximately(), -1, -1};
    found.got /= layout.undivided ? all.count : 1;
    if (indexed) {
      found.got_index = indices[result];
      found.want_index = all.index;
    }
    double tolerance = !summed ? 0 : !wanted.is_float() ? 1 : (fabs(found.want) + 1 / sqrt(double(all.count))) / 256;
    found.right = rigour == Rigour::exact
                      ? got == want && found.got_index == found.want_index
                      : (summed && all.count < c.box_area()) || fabs(found.got - found.want) <= tolerance;
    return found;
  }

  std::runtime_error complaint(size_t wrong, const Finding &first) const {
    std::ostringstream text;
    text.precision(17);
    text << wrong << " of " << samples << " results of the op " << op << " are wrong; result " << first.result << " is "
         << first.got << ", expected " << first.want;
    if (first.got_index != first.want_index)
      text << "; its index is " << first.got_index << ", expected " << first.want_index;
    return std::runtime_error(text.str());
  }
};
