// The windows of `sliding_sums`, for a reducer with one output.
#pragma once
#include "traversals/sliding_sums/running.cuh"

template <class Tier> class Windows : RunningWindows<Tier> {
  using Base = RunningWindows<Tier>;
  using Base::factor_of, Base::slid;
  using Base::job, Base::output, Base::params, Base::prefixes, Base::sums, Base::tier, Base::work;
  using Sum = typename Tier::Sum;
  using Prefixes = ::Prefixes<Tier>;
  static constexpr u32 GROUP = Tier::GROUP;

public:
  // The whole block calls it, with a barrier between it and any step.
  DEVICE Windows(const Params &params, const Work &work, const Prefixes &prefixes, const Tier &tier, Range<u32> results,
                 NoMembers)
      : Base(params, work, prefixes, tier, results,
             params.job.outer.size <= BAND_LIMIT / 2 &&
                 (applies<typename Tier::ToElement>(params.job) || applies<typename Tier::ToFloat>(params.job))) {}

  // For the step whose first result in the band is `first`. One before the walk's first fills the windows.
  DEVICE void take_step(int first) {
    const bool fills = first < int(output.first);
    // In a line, the results of a row share their divisor only if none is clipped.
    const bool is_direct = !fills && output.rounds_directly && (!is_line(params) || Base::is_whole_step(first));
    if (!is_direct)
      write_each(first, fills);
    else if (!EXISTS<typename Tier::ToFloat> || !job.converts)
      write_directly<typename Tier::ToElement>(first);
    else
      write_directly<typename Tier::ToFloat>(first);
  }

private:
  template <class Rounding> DEVICE static bool applies([[maybe_unused]] const Job &job) {
    if constexpr (EXISTS<Rounding>)
      return Rounding::applies(job);
    else
      return false;
  }

  template <class Rounding> DEVICE void write_directly(u32 first) {
    if constexpr (EXISTS<Rounding>) {
      Window windows[RUN];
      u32 any = 0;
      UNROLLED for (u32 i = 0; i < RUN; i++) any |= (windows[i] = Window::own(params, i)).counted;
      if (!any)
        return;
      u32 inner_factors[RUN];
      UNROLLED for (u32 i = 0; i < RUN; i++) inner_factors[i] = greater(windows[i].counted * job.divides, 1u);
      ROLLED for (u32 group = 0; group < Tier::ROWS / GROUP; group++, first += GROUP * params.row_results) {
        Sum of_rows[GROUP][RUN];
        is_line(params) ? Base::template slide<true>(windows, group, of_rows)
                        : Base::template slide<false>(windows, group, of_rows);
        typename Rounding::Value rounded[GROUP][RUN];
        const auto result = [&](u32 row) { return first + row * params.row_results; };
        UNROLLED for (u32 row = 0; row < GROUP; row++) {
          const u32 factor = factor_of(result(row));
          UNROLLED for (u32 i = 0; i < RUN; i++) rounded[row][i] =
              Rounding::round(job, tier, of_rows[row][i], inner_factors[i] * factor);
        }
        const auto address = [&](u32 row, u32 i) {
          return stepped(output.values + windows[i].offset, result(row), job.outer.values_stride);
        };
        if constexpr (sizeof rounded[0] <= CHUNK_BYTES) {
          if (params.stores_vectors && windows[RUN - 1].counted) {
            UNROLLED for (u32 row = 0; row < GROUP; row++) store_if<Caching::STREAM>(
                result(row) < output.end, address(row, 0), bit_cast<Vector<sizeof rounded[0]>>(rounded[row]));
            continue;
          }
        }
        UNROLLED for (u32 i = 0; i < RUN; i++) {
          if (windows[i].counted) {
            UNROLLED for (u32 row = 0; row < GROUP; row++)
                store_if<Caching::STREAM>(result(row) < output.end, address(row, i), rounded[row][i]);
          }
        }
      }
    }
  }

  DEVICE void write_each(u32 first, bool fills) {
    ROLLED for (u32 row = 0; row < Tier::ROWS; row++, first += params.row_results) {
      const u64 counted = work.counted(params, first);
      ROLLED for (u32 i = 0; i < RUN; i++) {
        const Window &window = Window::own(params, i);
        Sum sum = sums[0];
        const Sum own = slid(is_line(params), sum, prefixes.sum_at(row, window.low), prefixes.sum_at(row, window.high));
        // Registers cannot be picked at run time.
        UNROLLED for (u32 j = 0; j < RUN; j++) sums[j] = j + 1 < RUN ? sums[j + 1] : sum;
        if (!fills)
          work.with_result(params, {first, output.end}, counted, i,
                           [&](char *at, u64 divisor) { store_value(job.output, at, tier.finish(job, own, divisor)); });
      }
    }
  }
};
