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
  // So many of a row's windows are finished together.
  static constexpr u32 N = Tier::RUN;

public:
  // The whole block calls it, with a barrier between it and any step.
  DEVICE MemberWindows(const Params &params, const Work &work, const Prefixes<Tier> &prefixes, const Tier &tier,
                       Range<u32> results, const Members &members)
      : Base(params, work, prefixes, tier, results, false), members(members) {}

  // As for Windows.
  DEVICE void take_step(int first) {
    const bool fills = first < int(output.first);
    ROLLED for (u32 row = 0; row < Tier::ROWS; row++, first += params.row_results) {
      ROLLED for (u32 done = 0; done < RUN; done += N) {
        Window windows[N];
        Sum own[N], next[N];
        UNROLLED for (u32 i = 0; i < N; i++) windows[i] = Window::own(params, done + i);
        const auto slide = [&](bool is_line) {
          UNROLLED for (u32 i = 0; i < N; i++) own[i] = Base::slid(
              is_line, next[i] = sums[i], prefixes.sum_at(row, windows[i].low), prefixes.sum_at(row, windows[i].high));
        };
        is_line(params) ? slide(true) : slide(false);
        // Registers cannot be picked at run time.
        UNROLLED for (u32 i = 0; i < RUN; i++) sums[i] = i + N < RUN ? sums[(i + N) % RUN] : next[(i + N) % RUN];
        if (!fills)
          write(first, done, windows, own);
      }
    }
  }

private:
  const Members &members;

  DEVICE Count outer_factor(u32 result) const {
    return sizeof(Count) == sizeof(u32) ? Base::factor_of(result) : work.counted(params, result);
  }

  // For the windows from the `done`-th on, in the row whose first result in the band is `first`.
  DEVICE void write(u32 first, u32 done, const Window (&windows)[N], const Sum (&own)[N]) const {
    decltype(tier.moments(job, own[0], 0)) moments[N];
    u32 existing = 0;
    const auto take = [&](auto result_of) {
      UNROLLED for (u32 i = 0; i < N; i++) {
        moments[i] = tier.moments(job, own[i], outer_factor(result_of(i)) * windows[i].counted);
        existing |= u32((windows[i].counted != 0) & (result_of(i) < output.end)) << i;
      }
    };
    if (is_line(params))
      take([&](u32 i) { return first + Window::number(params, done + i) / params.channels; });
    else
      take([&](u32) { return first; });

    const char *const row = stepped(output.values, first, job.outer.values_stride);
    ROLLED for (u32 m = 0; m < members.count && existing; m++) {
      const Member &member = members.at[m];
      const char *const values = opaque(value_of(member, row));
      const auto address = [&](u32 i) { return const_cast<char *>(stepped(values, windows[i].offset, member.ratio)); };
      BitsOf<Real> rounded[N] = {};
      const u32 left = round_statistics<Real>(moments, member, rounded) & existing;
      const auto store_as = [&](auto value) {
        UNROLLED for (u32 i = 0; i < N; i++)
            store_if<Caching::STREAM>(existing >> i & 1, address(i), decltype(value)(rounded[i]));
      };
      if (member.format.bytes == sizeof(Real))
        store_as(BitsOf<Real>());
      else if (member.format.bytes <= sizeof(u32))
        member.format.bytes == sizeof(u16) ? store_as(u16())
        : member.format.bytes == 1         ? store_as(u8())
                                           : store_as(u32());
      if (left) {
        UNROLLED for (u32 i = 0; i < N; i++) {
          if (left >> i & 1)
            store_value(member.format, address(i), round_statistic(moments[i], member));
        }
      }
    }
  }
};
