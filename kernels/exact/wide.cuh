// Integers of several words, in two's complement. Their arithmetic wraps.
#pragma once
#include "core/hints.cuh"

// The low word of (word * 2^32) >> by, for any `by`. A GPU's shifts stop at the register's width by themselves.
template <class Word> DEVICE u32 spill_of(Word word, u32 by) {
  u64 wide = joined(0, word);
#ifdef __CUDACC__
  if constexpr (std::is_signed_v<Word>)
    asm("shr.s64 %0,%0,%1;" : "+l"(wide) : "r"(by));
  else
    asm("shr.u64 %0,%0,%1;" : "+l"(wide) : "r"(by));
  return wide;
#else
  return std::is_signed_v<Word> ? i64(wide) >> lesser(by, 63u) : by < 64 ? wide >> by : 0;
#endif
}

template <u32 N> struct Wide {
  // The lowest first.
  u32 words[N];

  template <class Integer> DEVICE static Wide of(Integer integer) {
    Wide wide;
    UNROLLED for (u32 i = 0; i < N; i++) wide.words[i] = i128(integer) >> lesser(32 * i, 127u);
    return wide;
  }

  // `integer` * 2^by, for an int or an i64.
  template <class Integer> DEVICE static Wide shifted(Integer integer, int by) {
    const auto down = [&](int word) { return greater(32 * word + 32 - by, 0); };
    Wide wide;
    UNROLLED for (int i = 0; i < int(N); i++) {
      if constexpr (sizeof(Integer) == sizeof(u32))
        wide.words[i] = spill_of(integer, down(i));
      else
        wide.words[i] = spill_of(u32(integer), down(i)) | (i > 0 ? spill_of(int(integer >> 32), down(i - 1)) : 0);
    }
    return wide;
  }

  // As an int, an i64 or an i128.
  DEVICE auto value() const {
    static_assert(N <= 4);
    if constexpr (N == 1)
      return int(words[0]);
    else if constexpr (N == 2)
      return i64(joined(words[0], words[1]));
    else
      return i128(u128(N == 3 ? i64(int(words[2])) : joined(words[2], words[N - 1])) << 64 |
                  joined(words[0], words[1]));
  }

  DEVICE Wide operator+(Wide other) const { return with<false>(other); }
  DEVICE Wide operator-(Wide other) const { return with<true>(other); }

private:
  template <bool SUBTRACTS> DEVICE Wide with(Wide other) const {
    Wide result = *this;
    if constexpr (N == 1) {
      result.words[0] += SUBTRACTS ? -other.words[0] : other.words[0];
    } else {
      [[maybe_unused]] i64 carried = 0;
      UNROLLED for (u32 i = 0; i < N; i++) {
        u32 &word = result.words[i];
#ifdef __CUDACC__
        if (SUBTRACTS && i == 0)
          asm volatile("sub.cc.u32 %0,%0,%1;" : "+r"(word) : "r"(other.words[i]));
        else if (SUBTRACTS)
          asm volatile("subc.cc.u32 %0,%0,%1;" : "+r"(word) : "r"(other.words[i]));
        else if (i == 0)
          asm volatile("add.cc.u32 %0,%0,%1;" : "+r"(word) : "r"(other.words[i]));
        else
          asm volatile("addc.cc.u32 %0,%0,%1;" : "+r"(word) : "r"(other.words[i]));
#else
        word = carried += word + (SUBTRACTS ? -1 : 1) * i64(other.words[i]);
        carried >>= 32;
#endif
      }
    }
    return result;
  }
};
