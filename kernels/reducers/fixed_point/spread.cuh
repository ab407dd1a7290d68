// Takes floats apart, and finds the range of their exponents.
#pragma once
#include "reducers/fixed_point/tier.cuh"

// The kinds of value that are counted instead of added. A sum that counts one kind counts those before it too.
enum Special : u32 { NANS, PLUS_INFINITIES, MINUS_INFINITIES, SPECIAL_KINDS };

// An element as an f32 or an f64, whichever holds it. A finite one is its significand times 2^(field - UNIT_FIELD).
template <class Float> struct Parts {
  static constexpr bool IS_DOUBLE = Float::FRACTION_BITS == F64::FRACTION_BITS;
  static constexpr int DIGITS = Float::FRACTION_BITS + 1, BIAS = IS_DOUBLE ? 1023 : 127, UNIT_FIELD = BIAS + DIGITS - 1;
  static constexpr int HIGHEST_FIELD = 2 * BIAS, KEY_SHIFT = IS_DOUBLE ? 21 : 24;
  static constexpr u32 INFINITE_KEY = ~0u << KEY_SHIFT;
  using Element = OneElement<typename Float::Bits>;
  using Significand = std::conditional_t<IS_DOUBLE, i64, int>;
  // The word with the sign, and the other one of an f64.
  u32 high, low = 0;

  DEVICE explicit Parts(Element element) {
    const auto word = element.word(0);
    if constexpr (IS_DOUBLE)
      high = word >> 32, low = word;
    else
      high = __float_as_uint(Float::narrow(word, element.slot(0)));
  }

  // Orders magnitudes by their exponent fields, which it has in its top bits. It is 0 only for a zero.
  DEVICE u32 key() const { return 2 * high | lesser(low, 1u); }
  DEVICE bool is_finite() const { return key() < INFINITE_KEY; }
  DEVICE Special kind() const {
    return key() > INFINITE_KEY ? NANS : int(high) > 0 ? PLUS_INFINITIES : MINUS_INFINITIES;
  }

  // Subnormals have the scale of the lowest normal numbers.
  DEVICE static int field_of(u32 key) { return greater<int>(key >> KEY_SHIFT, 1); }
  DEVICE int field() const { return field_of(key()); }

  DEVICE Significand magnitude() const {
    // Taking all but one off the exponent field leaves the leading one in its place.
    const u32 top = (high & INT32_MAX) - ((field() - 1) << (KEY_SHIFT - 1));
    return IS_DOUBLE ? joined(low, top) : top >> greater(24 - DIGITS, 0);
  }
  DEVICE Significand significand() const { return int(high) < 0 ? -magnitude() : magnitude(); }
};

// BandedSum cuts the exponent fields into bands of this many.
constexpr int BAND_FIELDS = 128;

template <class Float> struct Spread {
  using Parts = ::Parts<Float>;
  // Of the finite elements other than 0. Without any, the lowest is above the highest.
  int lowest_field = Parts::HIGHEST_FIELD + 1, highest_field = 0;
  // How many kinds of special value must be counted: none, the first, or all.
  u32 kinds = 0;
  // A bit for each band that has such a finite element.
  u32 bands = 0;

  DEVICE void add(typename Parts::Element element) {
    const Parts parts(element);
    if (parts.key() - 1 < Parts::INFINITE_KEY - 1)
      *this = merge(*this, {parts.field(), parts.field(), 0, 1u << u32(parts.field()) / BAND_FIELDS});
    if (!parts.is_finite())
      kinds |= parts.key() > Parts::INFINITE_KEY ? 1 : u32(SPECIAL_KINDS);
  }

  DEVICE static Spread merge(Spread a, Spread b) {
    return {lesser(a.lowest_field, b.lowest_field), greater(a.highest_field, b.highest_field),
            greater(a.kinds, b.kinds), a.bands | b.bands};
  }

  // `span` + 1 fields within `allowed`, placed so that they are likely to hold elements which were not surveyed too.
  // Those are far more often much smaller than much larger, so an eighth of the room to spare goes above.
  DEVICE Range<int> fields(int span, Range<int> allowed) const {
    const int highest = bands ? highest_field : Parts::BIAS, spare = span - (bands ? highest - lowest_field : 0);
    const int first = greater(lesser(highest + (spare + 6) / 8, allowed.end - 1) - span, allowed.first);
    return {first, lesser(first + span + 1, allowed.end)};
  }

  DEVICE bool lies_within(Range<int> fields) const {
    return fields.size() > 0 && lowest_field >= fields.first && highest_field < fields.end;
  }
};

// The exponent fields that a tier holds. Its sums count in the last place of the lowest. It also watches the keys of
// the elements that enter.
template <class Float> class Scale {
public:
  const Range<int> fields;

  // Elements below the `finest` field have its last place.
  DEVICE explicit Scale(Range<int> fields, int finest = 1)
      : fields(fields), end_key(pinned(u32(fields.end) << SHIFT)),
        below_first_key(pinned(fields.first == finest ? 0 : (u32(fields.first) << SHIFT) - 1)) {}

  // The exponent of that last place.
  DEVICE int unit() const { return fields.first - Parts<Float>::UNIT_FIELD; }

  DEVICE void watch(u32 key) {
    highest = greater(highest, key);
    below_lowest = lesser(below_lowest, key - 1);
  }

  DEVICE bool has_misfit() const { return highest >= end_key || below_lowest < below_first_key; }

private:
  static constexpr int SHIFT = Parts<Float>::KEY_SHIFT;
  const u32 end_key, below_first_key;
  // Less one, the key of a zero wraps round, and so does not count.
  u32 highest = 0, below_lowest = ~0u;
};

// What the special values among a result's elements make of it.
struct Counted {
  u64 divisor;
  // Any of the SAW_* bits.
  u32 specials;

  DEVICE Counted(const Job &job, u64 positions, u64 nans, bool has_plus_infinity, bool has_minus_infinity)
      : divisor(positions - (job.skips_nan && job.divides ? nans : 0)),
        specials((nans && !job.skips_nan ? SAW_NAN : 0) | (has_plus_infinity ? SAW_PLUS_INFINITY : 0) |
                 (has_minus_infinity ? SAW_MINUS_INFINITY : 0)) {}

  // The result is then their `special_sum`.
  DEVICE bool decides() const { return specials || divisor == 0; }
};
