// The first tier of FixedPointMoments for f16: each element is a whole number of units that fits one word.
#pragma once
#include "reducers/fixed_point/squares_tier.cuh"

class WholeSquaresTier {
  using Parts = ::Parts<F16>;
  // The subnormals are multiples of the last place of this field, as an f32 has it.
  static constexpr int FINEST_FIELD = Parts::BIAS - 14;

public:
  using Sum = SumAndSquares<2, 2>;
  using Count = u32;
  using Real = float;
  static constexpr bool IS_BRIEF = true, IS_UNROLLED = true;
  static constexpr u32 ROWS = 2, GROUP = 1;

  // The squares of a window must fit 64 bits, and the sum of two terms an int.
  DEVICE WholeSquaresTier(const Spread<F16> &spread, Capacity capacity)
      : scale(fields_for(spread, lesser((64 - capacity.log2) / 2, 30) - Parts::DIGITS), FINEST_FIELD) {}

  DEVICE bool holds(Spread<F16> spread) const {
    spread.lowest_field = greater(spread.lowest_field, FINEST_FIELD);
    return spread.kinds == 0 && spread.lies_within(scale.fields);
  }

  DEVICE bool has_misfit() const { return scale.has_misfit(); }

  DEVICE void exchange(Sum &sum, Parts::Element entering, Parts::Element leaving) {
    scale.watch(Parts(entering).key());
    const u32 a = units(entering), b = units(leaving);
    sum = {Wide<2>::of(multiply_add(a - b, 1, sum.sum.value())),
           Wide<2>::of(multiply_add(a - b, a + b, sum.squares.value()))};
  }

  DEVICE Moments<2, 2, Census<Count, false>> moments(const Job &, Sum sum, Count positions) const {
    return {sum.sum, sum.squares, scale.unit(), {positions, positions}};
  }

private:
  Scale<F16> scale;

  // The finest fields hold every small element, so they are taken wherever they reach high enough.
  DEVICE static Range<int> fields_for(const Spread<F16> &spread, int span) {
    const Range<int> finest = {FINEST_FIELD, FINEST_FIELD + span + 1};
    return spread.highest_field < finest.end ? finest : spread.fields(span, {FINEST_FIELD, Parts::HIGHEST_FIELD + 1});
  }

  DEVICE int units(Parts::Element element) const {
    return __float2int_rz(times(F16::narrow(element.word(0), element.slot(0)), two_to<float>(-scale.unit())));
  }
};
