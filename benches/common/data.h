// The benchmark's kinds of data, which case.py describes.
#pragma once
#include "case.h"
#include "noise.h"

// Every value is NaN, or a multiple of 2^-FRACTION_BITS below 2^128, so that the reference can add in fixed point.
constexpr int FRACTION_BITS = 192;

// Huge values lie among tiny ones like a chessboard's black squares. They cancel in every row and column of each
// 4 x 4 cell, so a sum is wrong unless it keeps over 100 bits on the way. Each cell picks its colours at random:
// otherwise a thread that takes every other row would meet only huge values or only tiny ones, and lose nothing.
HOST_DEVICE inline double cancelling(size_t index, size_t pitch) {
  size_t row = index / pitch, col = index % pitch, cell = row / 4 * pitch + col / 4;
  if ((row + col + (normal(cell + pitch / 2) > 0)) % 2)
    return rint(normal(index) * 0x1p30) * 0x1p-70;
  return normal(cell) * ((row / 2 + col / 2) % 2 ? 0x1p50 : -0x1p50);
}

// Fills a case's buffer, a run of elements at a time.
class Filler {
public:
  explicit Filler(const Case &c)
      : data_(c.data), format_(format_of(c.dtype)), pitch_(c.pitch), channels_(c.channels),
        largest_(largest_datum(format_)), has_blobs_(c.has_nodata || c.data == Data::sentinel), sentinel_(c.sentinel),
        mask_(c.mask) {}

  // Whether the values depend on the shape, or only on their place in the buffer.
  bool has_shape() const { return has_blobs_ || mask_.bytes || (data_ != Data::normal && data_ != Data::uniform); }

  // A softmax is taken over each row, or over stretches of a row that is too long for one thread.
  HOST_DEVICE size_t run_length() const { return data_ == Data::softmax ? std::min<size_t>(pitch_, 8192) : 1; }

  HOST_DEVICE void fill_run(char *buffer, size_t run, size_t elements) const {
    size_t first = run * run_length(), end = std::min(first + run_length(), elements);
    double total = data_ == Data::softmax ? 0 : 1;
    for (size_t i = first; i < end && data_ == Data::softmax; i++)
      total += value(i);
    for (size_t i = first; i < end; i++) {
      uint64_t bits = format_.is_float() ? float_bits(value(i) / total) : integer_bits(i);
      format_.store(buffer + i * (format_.bits / 8), has_blobs_ && in_blob(row(i), col(i)) ? sentinel_ : bits);
    }
  }

  HOST_DEVICE uint8_t mask_byte(size_t i) const {
    return in_blob(i / mask_.pitch, i % mask_.pitch / mask_.channels) ? 0 : 255;
  }

private:
  HOST_DEVICE size_t row(size_t i) const { return i / pitch_; }
  HOST_DEVICE size_t col(size_t i) const { return i % pitch_ / channels_; }
  HOST_DEVICE double pixel(size_t i, size_t ahead = 0) const {
    return photograph(row(i), col(i) + ahead, i % pitch_ % channels_);
  }

  HOST_DEVICE double value(size_t i) const {
    switch (data_) {
    case Data::normal:
      return normal(i);
    case Data::uniform: // on the type's own grid, so that none rounds to 1
      return ldexp(floor(ldexp(uniform(i), format_.fraction_bits + 1)), -format_.fraction_bits - 1);
    case Data::photo:
      return pixel(i) / 255;
    case Data::counts:
      return pixel(i);
    case Data::highpass:
      return pixel(i, 1) / 255 - pixel(i) / 255;
    case Data::relu:
      return fmax(normal(i), 0.0);
    case Data::lognormal:
      return exp(2 * normal(i));
    case Data::softmax:
      return exp(8 * normal(i));
    case Data::level:
      return 30000 + 5 * normal(i);
    case Data::sine:
      return sin(2 * M_PI * double(row(i) + col(i)) / 15);
    case Data::holes:
      return in_blob(row(i), col(i)) ? NAN : 500 + normal(i);
    case Data::sentinel:
      return 500 + normal(i);
    case Data::cancel:
      return cancelling(i, pitch_);
    }
    return NAN;
  }

  HOST_DEVICE uint64_t float_bits(double value) const {
    Number number = exactly(std::clamp(value, -largest_, largest_));
    return number.exponent < -FRACTION_BITS ? 0 : format_.encode(number);
  }

  HOST_DEVICE uint64_t integer_bits(size_t i) const {
    if (data_ == Data::uniform)
      return random_bits(i);
    if (data_ == Data::photo) // over the type's whole range
      return uint64_t(pixel(i)) * (format_.ones() / 255) ^ (format_.is_signed ? format_.sign() : 0);
    if (data_ == Data::normal) // narrow enough that maxima differ, instead of all being the largest value
      return format_.encode(exactly((largest_ + 1) * ((format_.is_signed ? 0 : 128) + 20 * normal(i)) / 256));
    return format_.encode(exactly(value(i)));
  }

  Data data_;
  Format format_;
  size_t pitch_, channels_;
  double largest_;
  bool has_blobs_; // of the sentinel
  uint64_t sentinel_;
  Mask mask_;
};
