// The moments of floats, in block floating point: as integers, at a scale that follows the largest element so far.
//
// Elements near the largest are whole at that scale, so flat data, and a small spread on a large level, are summed
// exactly, and n * Q - S^2 may cancel as it likes. Much smaller elements have fractions, of which a little may be lost.
// The state bounds that loss; and where there are such elements, the variance is large beside it.
#pragma once
#include "reducers/kulisch_moments.cuh"
#include "reducers/scaled_terms.cuh"

template <class Working> struct alignas(16) BlockSums {
  static constexpr bool IS_WIDE = std::is_same_v<Working, F64>;
  // A new scale brings the elements below 2^TOP in size, and later ones may be 5 times as large. The sum keeps FRACTION
  // more bits. With 2^47 elements and a sign, the sums then take 95 and 109 bits, or 157 and 169.
  static constexpr int TOP = IS_WIDE ? 58 : 28, FRACTION = IS_WIDE ? 48 : 16;
  static constexpr u32 SUM_WORDS = IS_WIDE ? 5 : 3, SQUARE_WORDS = IS_WIDE ? 6 : 4;
  Wide<SUM_WORDS> sum;
  Wide<SQUARE_WORDS> squares;
  // The exponent field that is scaled to 2^TOP: a multiple of SCALE_STEP.
  int top_field;
  Doubts<float> doubts;
  // Any of the SAW_* bits.
  u32 specials;
  // The NaNs that were left out. The plan sends no job here that could skip more than this holds.
  typename Working::Bits skipped;
};

template <class Float, class Working>
struct BlockMoments : Reducer<BlockMoments<Float, Working>, typename Float::Bits, BlockSums<Working>> {
  using State = BlockSums<Working>;
  using Fallback = KulischMoments<std::conditional_t<sizeof(typename Float::Bits) == sizeof(u16), Any16, Float>>;
  static constexpr bool USES_COUNTS = true, HAS_MEMBERS = true, IS_COSTLY = true;
  static constexpr u32 CAPACITY_LOG2 = 47;

  DEVICE static State identity() { return {{}, {}, LOWEST_TOP_FIELD, {0, 0}, 0, 0}; }

  DEVICE static State merge(State a, State b) {
    if (a.top_field != b.top_field) {
      const State lower = a.top_field < b.top_field ? a : b;
      a = a.top_field < b.top_field ? b : a;
      b = raised(lower, a.top_field);
    }
    return {a.sum + b.sum,
            a.squares + b.squares,
            a.top_field,
            {add_up(a.doubts.sum, b.doubts.sum), add_up(a.doubts.squares, b.doubts.squares)},
            a.specials | b.specials,
            a.skipped + b.skipped};
  }

  template <class F> DEVICE static void add(const Job &job, State &state, const F &fragment, Indices) {
    constexpr int N = lesser(F::SIZE, MOST_TERMS);
    static_assert(F::SIZE % N == 0);
    UNROLLED for (int first = 0; first < F::SIZE; first += N)
        add_terms<N>(job, state, [&](int i) { return ScaledTerms<Float, Real>::term(job, fragment, first + i); });
  }

  DEVICE static Outcome finish(const Job &, const State &state, Counts counts, const Member &member) {
    // The squares' last place must be that of the sum's square.
    constexpr u32 UP = 2 * FRACTION / 32, SQUARE_WORDS = State::SQUARE_WORDS + UP;
    const Moments<State::SUM_WORDS, SQUARE_WORDS, Census<u64, true>, Doubts<Real>> moments = {
        state.sum,
        resized<SQUARE_WORDS, UP>(state.squares),
        state.top_field - BIAS - TOP - FRACTION,
        {counts.elements - state.skipped, counts.divisor - state.skipped, state.specials},
        {state.doubts.sum, state.doubts.squares * two_to<Real>(2 * FRACTION)}};
    const u64 bits = finish_statistic<Real>(moments, member);
    // A count is never unsettled, and only it may go to an integer.
    return {bits, bits != UNSETTLED || !member.format.fraction_bits};
  }

private:
  using Real = typename Working::Real;
  using Parts = ::Parts<Working>;
  using Whole = std::make_signed_t<typename Working::Bits>;
  using Total = std::conditional_t<State::IS_WIDE, i128, i64>;
  static constexpr int TOP = State::TOP, FRACTION = State::FRACTION, BIAS = Parts::BIAS;
  // A scale holds up to MOST_TERMS at once if their squares add up to less than MOST_SQUARES = 1.25 * 2^(2 * TOP + 4).
  // Any three of them then add up to less than root(3 * MOST_SQUARES) < 2^(TOP + 3).
  static constexpr int MOST_TERMS = 16;
  static constexpr Real MOST_SQUARES = State::IS_WIDE ? 0x1.4p120 : 0x1.4p60;
  // Neighbours mostly share a scale that moves in such steps. The largest element still has all its bits before the
  // point.
  static constexpr int SCALE_STEP = 4;
  // Then the factor that scales the elements is a Real.
  static constexpr int LOWEST_TOP_FIELD = (TOP + SCALE_STEP - 1) / SCALE_STEP * SCALE_STEP;
  static_assert(TOP - SCALE_STEP >= Parts::DIGITS);

  // The significant bits of an element.
  DEVICE static constexpr int digits() {
    if constexpr (std::is_same_v<Float, Any16>)
      return F16::FRACTION_BITS + 1;
    else
      return Float::FRACTION_BITS + 1;
  }

  DEVICE static u32 key_of(Real term) {
    return Parts(element_in<typename Working::Bits>(bit_cast<typename Working::Bits>(term))).key();
  }

  DEVICE static State raised(State state, int top_field) {
    u32 any = __float_as_uint(state.doubts.sum) | __float_as_uint(state.doubts.squares);
    UNROLLED for (const u32 word : state.sum.words) any |= word;
    UNROLLED for (const u32 word : state.squares.words) any |= word;
    // The squares move twice as far, and one shift takes fewer than 32 bits.
    constexpr int LONGEST_STEP = 12;
    ROLLED for (int left = any ? top_field - state.top_field : 0; left > 0; left -= LONGEST_STEP) {
      const int bits = lesser(left, LONGEST_STEP);
      state.doubts.sum = fused_up(state.doubts.sum, two_to<float>(-bits), shift_down(state.sum, bits));
      state.doubts.squares =
          fused_up(state.doubts.squares, two_to<float>(-2 * bits), shift_down(state.squares, 2 * bits));
    }
    state.top_field = top_field;
    return state;
  }

  // Notes the terms that are not finite, and makes them 0. Returns the highest key of the rest.
  template <int N> DEVICE static u32 take_specials(const Job &job, State &state, Real (&terms)[N]) {
    u32 highest = 0, nans = 0;
    Real infinities = 0;
    UNROLLED for (Real &term : terms) {
      const u32 key = key_of(term);
      nans += key > Parts::INFINITE_KEY;
      infinities += key == Parts::INFINITE_KEY ? term : 0;
      term = key < Parts::INFINITE_KEY ? term : 0;
      highest = greater(highest, key_of(term));
    }
    state.skipped += job.skips_nan ? nans : 0;
    state.specials |= (nans && !job.skips_nan ? SAW_NAN : 0) | (infinities >= 0 ? 0 : SAW_MINUS_INFINITY) |
                      (infinities <= 0 ? 0 : SAW_PLUS_INFINITY);
    return highest;
  }

  // Moves to a scale that holds the elements, and leaves their terms at that scale.
  template <int N> DEVICE static void rescale(const Job &job, State &state, Real (&terms)[N]) {
    u32 highest = 0;
    UNROLLED for (const Real term : terms) highest = greater(highest, key_of(term));
    if (highest >= Parts::INFINITE_KEY)
      highest = take_specials(job, state, terms);
    state = raised(state, greater(state.top_field, int(highest >> Parts::KEY_SHIFT | (SCALE_STEP - 1)) + 1));
    UNROLLED for (Real &term : terms) term = times(term, factor_of(state));
  }

  DEVICE static Real factor_of(const State &state) { return two_to<Real>(BIAS + TOP - state.top_field); }

  template <int N, class ElementAt> DEVICE static void add_terms(const Job &job, State &state, ElementAt element_at) {
    // One rough sum of squares finds the elements that are too large, and those that are not finite.
    Real terms[N], rough[2] = {};
    // Less one, the key of a zero wraps round, and so does not count.
    u32 below_lowest = ~0u;
    UNROLLED for (int i = 0; i < N; i++) {
      terms[i] = times(element_at(i), factor_of(state));
      rough[N > 4 && i % 2] = fused(terms[i], terms[i], rough[N > 4 && i % 2]);
      below_lowest =
          lesser<u32>(below_lowest, (2 * bit_cast<BitsOf<Real>>(element_at(i)) - 1) >> (8 * sizeof(Real) - 32));
    }
    if (!((N > 4 ? rough[0] + rough[1] : rough[0]) < MOST_SQUARES)) {
      UNROLLED for (int i = 0; i < N; i++) terms[i] = element_at(i);
      rescale(job, state, terms);
    }

    auto [total, squares] = total_of_wholes(terms);
    // An element with this exponent field, or a higher one, is whole.
    const int whole_field = state.top_field - TOP + digits() - 1;
    if (const int lowest_field = below_lowest >> Parts::KEY_SHIFT; lowest_field < whole_field)
      squares += add_fractions(state, terms, lowest_field < whole_field - FRACTION);
    const auto sum = shifted_up(Wide<sizeof total / sizeof(u32)>::of(total), FRACTION % 32);
    state.sum = state.sum + resized<State::SUM_WORDS, FRACTION / 32>(sum);
    state.squares = state.squares + Wide<State::SQUARE_WORDS>::of(squares);
  }

  struct Totals {
    Total sum, squares;
  };

  // Any three of them add up to an int.
  template <int N> DEVICE static i64 sum_of(const int (&terms)[N]) {
    u64 sum = 0;
    UNROLLED for (int i = 0; i < N; i += 3) sum =
        multiply_add(terms[i] + (i + 1 < N ? terms[(i + 1) % N] : 0) + (i + 2 < N ? terms[(i + 2) % N] : 0), 1, sum);
    return sum;
  }

  template <int N> DEVICE static i64 dot_product(const int (&a)[N], const int (&b)[N]) {
    u64 sum = 0;
    UNROLLED for (int i = 0; i < N; i++) sum = multiply_add(a[i], b[i], sum);
    return sum;
  }

  // Of the integers nearest to the terms.
  template <int N> DEVICE static Totals total_of_wholes(const float (&terms)[N]) {
    int wholes[N];
    UNROLLED for (int i = 0; i < N; i++) wholes[i] = __float2int_rn(terms[i]);
    return {sum_of(wholes), dot_product(wholes, wholes)};
  }

  // Each is cut into high * 2^30 + low, with |low| <= 2^29. Adding 1.5 * 2^52 units to a much smaller double rounds it
  // to whole units, and leaves their number in its low word.
  template <int N> DEVICE static Totals total_of_wholes(const double (&terms)[N]) {
    constexpr double ROUNDER = 0x1.8p52, HIGH_ROUNDER = 0x1.8p82;
    int highs[N], lows[N];
    UNROLLED for (int i = 0; i < N; i++) {
      const double high = terms[i] + HIGH_ROUNDER;
      highs[i] = __double2loint(high);
      lows[i] = __double2loint(terms[i] - (high - HIGH_ROUNDER) + ROUNDER);
    }
    const auto shifted = [](i64 number, u32 bits) { return u128(i128(number)) << bits; };
    return {Total(shifted(sum_of(highs), 30) + sum_of(lows)),
            Total(shifted(dot_product(highs, highs), 60) + shifted(dot_product(highs, lows), 31) +
                  dot_product(lows, lows))};
  }

  // Adds the terms' fractions to the sum, and returns what they add to the squares: t^2 - w^2 = (t - w) * (t + w).
  //
  // A term with a fraction is below 2^(DIGITS - 1), and so is that product. So the products' sum is below 2^(DIGITS +
  // 3), and each of its roundings at most 4. Those of t + w and of the sum to an integer add less than 1 for each term.
  template <int N> DEVICE static Total add_fractions(State &state, const Real (&terms)[N], bool may_be_finer) {
    // Adding this to a fraction leaves its FRACTION bits in the low bits.
    constexpr Real ROUNDER = 1.5 * (1 << (Working::FRACTION_BITS - FRACTION));
    typename Working::Bits fractions = -(N * bit_cast<typename Working::Bits>(ROUNDER)), any = 0;
    Real products = 0;
    UNROLLED for (const Real term : terms) {
      const Real whole = rint(term), fraction = term - whole;
      any |= bit_cast<typename Working::Bits>(fraction);
      fractions += bit_cast<typename Working::Bits>(fraction + ROUNDER);
      products = fused(fraction, term + whole, products);
    }
    state.sum = state.sum + Wide<State::SUM_WORDS>::of(Whole(fractions));
    state.doubts.sum = add_up(state.doubts.sum, may_be_finer ? N : 0.0f);
    state.doubts.squares = add_up(state.doubts.squares, may_be_finer || any ? 5 * N : 0.0f);
    return nearest_integer(products);
  }

  DEVICE static int nearest_integer(float value) { return __float2int_rn(value); }
  DEVICE static i64 nearest_integer(double value) { return __double2ll_rn(value); }
};
