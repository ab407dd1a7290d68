// What squares need of wide integers: other widths, magnitudes and products.
#pragma once
#include "exact/wide.cuh"

template <u32 N> DEVICE bool is_negative(const Wide<N> &number) { return int(number.words[N - 1]) < 0; }

// The number times 2^(32 * UP), in M words. Any above its own are `fill`.
template <u32 M, u32 UP = 0, u32 N> DEVICE Wide<M> resized(const Wide<N> &number, u32 fill = 0) {
  Wide<M> result;
  UNROLLED for (u32 i = 0; i < M; i++) result.words[i] = i - UP < N ? number.words[i - UP] : i - UP < M ? fill : 0;
  return result;
}

template <u32 M, u32 N> DEVICE Wide<M> sign_extended(const Wide<N> &number) {
  return resized<M>(number, int(number.words[N - 1]) >> 31);
}

// `mask` is all ones to negate, or else 0.
template <u32 N> DEVICE Wide<N> negated_by(Wide<N> number, u32 mask) {
  Wide<N> masks;
  UNROLLED for (u32 i = 0; i < N; i++) number.words[i] ^= masks.words[i] = mask;
  return number - masks;
}

template <u32 N> DEVICE Wide<N> magnitude(const Wide<N> &number) {
  return negated_by(number, int(number.words[N - 1]) >> 31);
}

template <class Unsigned> DEVICE Wide<sizeof(Unsigned) / sizeof(u32)> as_wide(Unsigned number) {
  return Wide<sizeof(Unsigned) / sizeof(u32)>::of(number);
}

// The lowest M words of the product of two unsigned numbers.
template <u32 M, u32 A, u32 B> DEVICE Wide<M> product(const Wide<A> &a, const Wide<B> &b) {
  Wide<M> result = {};
  UNROLLED for (u32 i = 0; i < lesser(B, M); i++) {
    u64 carried = 0;
    UNROLLED for (u32 j = 0; j <= A; j++) {
      if (i + j < M) {
        carried += (j < A ? u64(a.words[j]) * b.words[i] : 0) + result.words[i + j];
        result.words[i + j] = carried;
        carried >>= 32;
      }
    }
  }
  return result;
}

// Of an unsigned number.
template <u32 M, u32 N> DEVICE Wide<M> square(const Wide<N> &number) { return product<M>(number, number); }

// Shifts by 0 to 31 bits, rounding down, and returns whether any bit was lost.
template <u32 N> DEVICE bool shift_down(Wide<N> &number, u32 bits) {
  const bool loses = __funnelshift_r(0, number.words[0], bits);
  UNROLLED for (u32 i = 0; i + 1 < N; i++) number.words[i] =
      __funnelshift_r(number.words[i], number.words[i + 1], bits);
  number.words[N - 1] = int(number.words[N - 1]) >> bits;
  return loses;
}

// Shifts by 0 to 31 bits, into one more word.
template <u32 N> DEVICE Wide<N + 1> shifted_up(const Wide<N> &number, u32 bits) {
  Wide<N + 1> result = sign_extended<N + 1>(number);
  UNROLLED for (u32 i = N; i > 0; i--) result.words[i] = __funnelshift_l(result.words[i - 1], result.words[i], bits);
  result.words[0] <<= bits;
  return result;
}
