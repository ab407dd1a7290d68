// What each result must be, by plain arithmetic that shares nothing with the contenders.
#pragma once
#include "exact_sum.h"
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
  close, // for peers: means within a rounding error, windows clear of the padding, any index
};

struct Tally {
  ExactSum sum;
  uint64_t count = 0;
  bool nan = false;
  uint64_t rank = 0, element = 0; // of the maximum
  int64_t index = -1;

  HOST_DEVICE void offer(uint64_t other_rank, uint64_t other_element, int64_t other_index) {
    if (index < 0 || other_rank > rank || (other_rank == rank && other_index < index)) {
      rank = other_rank;
      element = other_element;
      index = other_index;
    }
  }

  HOST_DEVICE void merge(const Tally &other) {
    sum.merge(other.sum);
    count += other.count;
    nan |= other.nan;
    if (other.index >= 0)
      offer(other.rank, other.element, other.index);
  }
};

// The positions along one axis of a box that lie in the matrix.
struct Taps {
  size_t first, count;

  HOST_DEVICE Taps(const Case &c, size_t box, size_t size, size_t pad, size_t length) {
    size_t start = box * c.stride; // counted from the padding's edge
    auto before = [&](size_t edge) { return (std::max(edge, start) - start + c.dilation - 1) / c.dilation; };
    first = start + before(pad) * c.dilation - pad;
    count = std::min(before(pad + length), size) - before(pad);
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

struct Reference {
  Case c;
  const char *input, *values;
  const int64_t *indices;
  Layout layout;
  Rigour rigour;
  size_t samples;

  // How many results can be checked with so much work, in elements read. A result's rounding counts as 16 of them.
  static size_t affordable(const Case &c, size_t work) {
    return std::min(c.results(), std::max<size_t>(work / (c.box_area() + 16), 2));
  }

  // A sample holds the first and the last result, and one at random from each of the equal stretches between.
  HOST_DEVICE size_t result(size_t sample) const {
    if (samples == c.results() || sample == 0)
      return sample;
    size_t start = sample * c.results() / samples, end = (sample + 1) * c.results() / samples;
    return sample == samples - 1 ? end - 1 : start + random_bits(sample) % (end - start);
  }

  // Takes every `step`th element of the box, from the `first` and before the `end`, counted row by row.
  HOST_DEVICE Tally tally(const Box &box, size_t first, size_t step, size_t end) const {
    const Format format = format_of(c.dtype);
    size_t down = first / box.cols.count, across = first % box.cols.count;
    size_t step_down = step / box.cols.count, step_across = step % box.cols.count;
    Tally all;
    for (size_t i = first; i < std::min(end, box.rows.count * box.cols.count); i += step) {
      size_t row = box.rows.first + down * c.dilation, col = box.cols.first + across * c.dilation;
      ptrdiff_t at = box.matrix * c.batch_stride + row * c.row_stride + col * c.col_stride + box.channel;
      int64_t index = c.scope == Scope::rows ? col : c.scope == Scope::cols ? row : row * c.cols + col;
      take(all, format, format.load(input + at * (format.bits / 8)), index);
      across += step_across;
      down += step_down + (across >= box.cols.count);
      across -= across >= box.cols.count ? box.cols.count : 0;
    }
    return all;
  }

  HOST_DEVICE Finding judge(size_t result, const Tally &all) const {
    bool mean = c.op == MATREDUCE_MEAN, indexed = c.indices && rigour == Rigour::exact;
    Number answer = all.nan || !all.count ? Number{false, 0, 0, true}
                    : mean                ? all.sum.divided_by(all.count)
                                          : format_of(c.dtype).decode(all.element);
    answer.negative &= c.op != MATREDUCE_MAX_ABS;
    const Format wanted = format_of(c.out_dtype), written = format_of(layout.dtype);
    uint64_t want = wanted.encode(answer),
             got = written.load(values + result * layout.stride_bytes + layout.offset_bytes);

    Finding found{false, result, written.decode(got).approximately(), wanted.decode(want).approximately(), -1, -1};
    found.got /= layout.undivided ? all.count : 1;
    if (indexed) {
      found.got_index = indices[result];
      found.want_index = all.index;
    }
    double tolerance = !mean ? 0 : !wanted.is_float() ? 1 : (fabs(found.want) + 1 / sqrt(double(all.count))) / 256;
    found.right = rigour == Rigour::exact
                      ? got == want && found.got_index == found.want_index
                      : (mean && all.count < c.box_area()) || fabs(found.got - found.want) <= tolerance;
    return found;
  }

  std::runtime_error complaint(size_t wrong, const Finding &first) const {
    std::ostringstream text;
    text.precision(17);
    text << wrong << " of " << samples << " results are wrong; result " << first.result << " is " << first.got
         << ", expected " << first.want;
    if (first.got_index != first.want_index)
      text << "; its index is " << first.got_index << ", expected " << first.want_index;
    return std::runtime_error(text.str());
  }

private:
  HOST_DEVICE void take(Tally &all, const Format &format, uint64_t element, int64_t index) const {
    Number number = format.decode(element);
    if (number.nan && c.skips_nan)
      return;
    all.count++;
    all.nan |= number.nan;
    if (c.op == MATREDUCE_MEAN)
      return number.nan ? void() : all.sum.add(number);
    // The order of the magnitudes, and from it that of the values, in which -0 is below +0.
    uint64_t size = format.is_float() ? element & ~format.sign() : uint64_t(number.magnitude);
    uint64_t middle = format.is_signed ? format.sign() : 0;
    uint64_t rank = number.negative ? middle - size - format.is_float() : middle + size;
    all.offer(number.nan ? UINT64_MAX : c.op == MATREDUCE_MAX_ABS ? size : rank, element, index);
  }
};
