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

// Adds a * b to the two words at `sum`, or to the one that is left of them. In a chain, each takes the carry of the one
// before, which `carried` holds on the host. On the GPU, the two halves become one instruction.
DEVICE void add_product(u32 *sum, u32 room, u32 a, u32 b, bool is_first, [[maybe_unused]] u64 &carried) {
#ifdef __CUDACC__
  if (is_first)
    asm volatile("mad.lo.cc.u32 %0,%1,%2,%0;" : "+r"(sum[0]) : "r"(a), "r"(b));
  else
    asm volatile("madc.lo.cc.u32 %0,%1,%2,%0;" : "+r"(sum[0]) : "r"(a), "r"(b));
  if (room > 1)
    asm volatile("madc.hi.cc.u32 %0,%1,%2,%0;" : "+r"(sum[1]) : "r"(a), "r"(b));
#else
  sum[0] = carried = u64(a) * b + sum[0] + (is_first ? 0 : carried >> 32);
  if (room > 1)
    sum[1] = carried = sum[1] + (carried >> 32);
#endif
}

DEVICE void add_last_carry(u32 &word, [[maybe_unused]] u64 carried) {
#ifdef __CUDACC__
  asm volatile("addc.u32 %0,%0,0;" : "+r"(word));
#else
  word += carried >> 32;
#endif
}

// The lowest M words of the product of two unsigned numbers.
//
// The partial products that start at even words are summed apart from the others, so that each stays in a pair of
// registers. A chain that ends above all before it cannot carry out, and another carries into a word of carries alone.
template <u32 M, u32 A, u32 B> DEVICE Wide<M> product(const Wide<A> &a, const Wide<B> &b) {
  Wide<M> sums[2] = {};
  u32 reached[2] = {};
  UNROLLED for (u32 i = 0; i < B; i++) {
    UNROLLED for (u32 first = 0; first < lesser(A, 2u); first++) {
      const u32 parity = (i + first) % 2, end = i + first + (A - first + 1) / 2 * 2;
      u64 carried = 0;
      UNROLLED for (u32 j = first; j < A; j += 2) {
        if (i + j < M)
          add_product(sums[parity].words + i + j, M - i - j, a.words[j], b.words[i], j == first, carried);
      }
      if (end <= reached[parity] && end < M)
        add_last_carry(sums[parity].words[end], carried);
      reached[parity] = end;
    }
  }
  if constexpr (M > 1 && A * B > 1) {
    const auto upper = [](const Wide<M> &sum) {
      Wide<M - 1> words;
      UNROLLED for (u32 i = 1; i < M; i++) words.words[i - 1] = sum.words[i];
      return words;
    };
    const u32 lowest = sums[0].words[0];
    (sums[0] = resized<M, 1>(upper(sums[0]) + upper(sums[1]))).words[0] = lowest;
  }
  return sums[0];
}

// The whole product of two signed numbers. Taken as unsigned, a negative one is too large by 2^(32 * N).
template <u32 N> DEVICE Wide<2 * N> signed_product(const Wide<N> &a, const Wide<N> &b) {
  const auto if_negative = [](const Wide<N> &one, Wide<N> other) {
    UNROLLED for (u32 &word : other.words) word &= int(one.words[N - 1]) >> 31;
    return other;
  };
  return product<2 * N>(a, b) - resized<2 * N, N>(if_negative(a, b) + if_negative(b, a));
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
