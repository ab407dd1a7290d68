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
  // A scaled element is below 2^TOP in size, and the sum keeps FRACTION more bits. With 2^47 elements and a sign, the
  // sums then take 94 and 108 bits, or 158 and 172.
  static constexpr int TOP = IS_WIDE ? 62 : 30, FRACTION = IS_WIDE ? 48 : 16;
  static constexpr u32 SUM_WORDS = IS_WIDE ? 5 : 3, SQUARE_WORDS = IS_WIDE ? 6 : 4;
  Wide<SUM_WORDS> sum;
  Wide<SQUARE_WORDS> squares;
  // Every element's exponent field is below this multiple of SCALE_STEP.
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
  static constexpr bool USES_COUNTS = true, HAS_MEMBERS = true;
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
    UNROLLED for (int first = 0; first < F::SIZE; first += N) {
      Real terms[N];
      UNROLLED for (int i = 0; i < N; i++) terms[i] = ScaledTerms<Float, Real>::term(job, fragment, first + i);
      add_terms(job, state, terms);
    }
  }

  DEVICE static Outcome finish(const Job &, const State &state, Counts counts, const Member &member) {
    // The squares' last place must be that of the sum's square.
    constexpr u32 UP = 2 * FRACTION / 32, SQUARE_WORDS = State::SQUARE_WORDS + UP;
    const Moments<State::SUM_WORDS, SQUARE_WORDS, u64, Doubts<Real>> moments = {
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
  using SquareTotal = std::conditional_t<State::IS_WIDE, u128, u64>;
  static constexpr int TOP = State::TOP, FRACTION = State::FRACTION, BIAS = Parts::BIAS;
  // The squares of this many terms add up to less than 2^(2 * TOP + 4), which fits their total.
  static constexpr int MOST_TERMS = 16;
  // Neighbours mostly share a scale that moves in such steps. The largest element still has all its bits before the
  // point.
  static constexpr int SCALE_STEP = 4;
  // Then the factor that scales the elements is a Real.
  static constexpr int LOWEST_TOP_FIELD = TOP + 2;
  static_assert(LOWEST_TOP_FIELD % SCALE_STEP == 0 && TOP - SCALE_STEP >= Parts::DIGITS);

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

  template <int N> DEVICE static void add_terms(const Job &job, State &state, Real (&terms)[N]) {
    // Less one, the key of a zero wraps round, and so does not count.
    u32 highest = 0, below_lowest = ~0u;
    UNROLLED for (const Real term : terms) {
      highest = greater(highest, key_of(term));
      below_lowest = lesser(below_lowest, key_of(term) - 1);
    }
    if (int(highest >> Parts::KEY_SHIFT) >= lesser(state.top_field, Parts::HIGHEST_FIELD + 1)) {
      if (highest >= Parts::INFINITE_KEY)
        highest = take_specials(job, state, terms);
      state = raised(state, greater(state.top_field, int(highest >> Parts::KEY_SHIFT | (SCALE_STEP - 1)) + 1));
    }

    const Real factor = two_to<Real>(BIAS + TOP - state.top_field);
    Total total = 0;
    SquareTotal squares = 0;
    UNROLLED for (Real &term : terms) {
      const Whole whole = nearest_integer(term = times(term, factor));
      if constexpr (State::IS_WIDE) {
        const u64 size = whole < 0 ? -whole : whole;
        total += whole;
        squares += SquareTotal(size) * size;
      } else {
        total = multiply_add(whole, 1, total);
        squares = multiply_add(whole, whole, squares);
      }
    }
    auto sum = shifted_up(Wide<sizeof total / sizeof(u32)>::of(total), FRACTION % 32);
    state.sum = state.sum + resized<State::SUM_WORDS, FRACTION / 32>(sum);

    // An element with this exponent field, or a higher one, is whole.
    const int whole_field = state.top_field - TOP + digits() - 1;
    if (const int lowest_field = below_lowest >> Parts::KEY_SHIFT; lowest_field < whole_field)
      squares += add_fractions(state, terms, lowest_field < whole_field - FRACTION);
    state.squares = state.squares + resized<State::SQUARE_WORDS>(as_wide(squares));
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
