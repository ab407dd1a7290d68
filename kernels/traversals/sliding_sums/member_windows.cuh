// The windows of `sliding_sums`, for a reducer whose moments give the results of all a bundle's members.
#pragma once
#include "exact/statistic.cuh"
#include "traversals/sliding_sums/running.cuh"

template <class Tier> class MemberWindows : RunningWindows<Tier> {
  using Base = RunningWindows<Tier>;
  using Base::job, Base::output, Base::params, Base::prefixes, Base::sums, Base::tier, Base::work;
  using Sum = typename Tier::Sum;
  using Count = typename Tier::Count;
  using Real = typename Tier::Real;
  using Bits = BitsOf<Real>;
  static constexpr u32 GROUP = Tier::GROUP;

public:
  // The whole block calls it, with a barrier between it and any step.
  DEVICE MemberWindows(const Params &params, const Work &work, const Prefixes<Tier> &prefixes, const Tier &tier,
                       Range<u32> results, const Members &members)
      : Base(params, work, prefixes, tier, results, Tier::IS_UNROLLED), members(members) {}

  // As for Windows.
  DEVICE void take_step(int first) {
    const bool fills = first < int(output.first),
               is_whole = Tier::IS_UNROLLED && Base::is_whole_step(first) && !(SIFTS && shared_sieve().counts_padding);
    Window windows[RUN];
    UNROLLED for (u32 i = 0; i < RUN; i++) windows[i] = Window::own(params, i);
    const auto write = [&](const Sum(&of_rows)[GROUP][RUN]) {
      if (!fills && !(is_whole && write_together(first, windows, of_rows)))
        write_each(first, of_rows);
    };
    ROLLED for (u32 group = 0; group < Tier::ROWS / GROUP; group++, first += GROUP * params.row_results) {
      Sum of_rows[GROUP][RUN];
      if constexpr (GROUP > 1) {
        is_line(params) ? Base::template slide<true>(windows, group, of_rows)
                        : Base::template slide<false>(windows, group, of_rows);
        write(of_rows);
      } else {
        // The registers have no room for a second set of wide sums, so a line's move on in two steps.
        UNROLLED for (u32 i = 0; i < RUN; i++) {
          const u32 low = is_line(params) ? offset_of(params, -1, 0) : windows[i].low;
          of_rows[0][i] = sums[i] = sums[i] + prefixes.sum_at(group, windows[i].high) - prefixes.sum_at(group, low);
        }
        write(of_rows);
        if (is_line(params)) {
          UNROLLED for (u32 i = 0; i < RUN; i++) {
            const Window &window = Window::own(params, i);
            sums[i] = sums[i] + prefixes.sum_at(group, window.low) - prefixes.sum_at(group, window.high);
          }
        }
      }
    }
  }

private:
  const Members &members;

  // For rows whose windows are not clipped along the outer axis. Returns false if `write_each` must follow.
  DEVICE bool write_together(u32 first, const Window (&windows)[RUN], const Sum (&of_rows)[GROUP][RUN]) const {
    if constexpr (Tier::IS_UNROLLED) {
      const char *const lead_row = stepped(output.values, first, job.outer.values_stride);
      ROLLED for (u32 m = 0; m < u32(members.count); m++) {
        const Member &member = members.at[m];
        decltype(tier.moments(job, sums[0], 0)) moments[GROUP * RUN];
        UNROLLED for (u32 i = 0; i < GROUP * RUN; i++) moments[i] =
            tier.moments(job, of_rows[i / RUN][i % RUN], SIFTS ? 0 : windows[i % RUN].counted * params.divisor_factor);
        Bits rounded[GROUP][RUN];
        bool are_settled = true;
        round_statistics<Real>(moments, member, [&](u32 i, Bits bits, bool is_settled) {
          const auto &census = moments[i].census;
          const bool is_filled = SIFTS && is_missing(member, census.values, census.divisor);
          rounded[i / RUN][i % RUN] = is_filled ? Bits(member.missing.fill) : bits;
          are_settled &=
              is_settled | (is_filled & (member.format.bytes <= sizeof(Real))) | (windows[i % RUN].counted == 0);
        });
        if (!are_settled)
          return false;
        if (member.format.bytes == sizeof(Real))
          store<Bits>(member, lead_row, windows, rounded);
        else if (member.format.bytes == sizeof(u16))
          store<u16>(member, lead_row, windows, rounded);
        else if (IS_DOUBLE<Real> && member.format.bytes == sizeof(u32))
          store<u32>(member, lead_row, windows, rounded);
        else
          store<u8>(member, lead_row, windows, rounded);
      }
    }
    return true;
  }

  template <class Value>
  DEVICE void store(const Member &member, const char *lead_row, const Window (&windows)[RUN],
                    const Bits (&rounded)[GROUP][RUN]) const {
    constexpr u32 BYTES = RUN * sizeof(Value);
    const bool stores_vectors = params.stores_vectors && member.values_offset % BYTES == 0 && windows[RUN - 1].counted;
    UNROLLED for (u32 row = 0; row < GROUP; row++) {
      const char *const values = value_of(member, lead_row + row * params.row_results * job.outer.values_stride);
      const auto address = [&](u32 i) { return values + i64(windows[i].offset) * int(member.ratio); };
      Value run[RUN];
      UNROLLED for (u32 i = 0; i < RUN; i++) run[i] = rounded[row][i];
      if constexpr (BYTES <= CHUNK_BYTES) {
        if (stores_vectors) {
          store_if<Caching::STREAM>(true, address(0), bit_cast<Vector<BYTES>>(run));
          continue;
        }
      }
      UNROLLED for (u32 i = 0; i < RUN; i++) store_if<Caching::STREAM>(windows[i].counted, address(i), run[i]);
    }
  }

  DEVICE void write_each(u32 first, const Sum (&of_rows)[GROUP][RUN]) const {
    // This copy lies in memory, so that one piece of code takes them all.
    Sum copies[GROUP * RUN];
    UNROLLED for (u32 i = 0; i < GROUP * RUN; i++) copies[i] = of_rows[i / RUN][i % RUN];
    ROLLED for (u32 i = 0; i < GROUP * RUN; i++) {
      const u32 row = first + i / RUN * params.row_results;
      work.with_result(params, {row, output.end}, work.counted(params, row), i % RUN, [&](char *at, Count positions) {
        const auto moments = tier.moments(job, copies[i], positions);
        ROLLED for (u32 m = 0; m < u32(members.count); m++) {
          const Member &member = members.at[m];
          store_value(
              member.format, value_of(member, at),
              or_fill(member, moments.census.values, moments.census.divisor, finish_statistic<Real>(moments, member)));
        }
      });
    }
  }
};
