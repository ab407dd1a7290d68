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
  static constexpr u32 GROUP = Tier::GROUP;

public:
  // The whole block calls it, with a barrier between it and any step.
  DEVICE MemberWindows(const Params &params, const Work &work, const Prefixes<Tier> &prefixes, const Tier &tier,
                       Range<u32> results, const Members &members)
      : Base(params, work, prefixes, tier, results, false), members(members) {}

  // As for Windows.
  DEVICE void take_step(int first) {
    const bool fills = first < int(output.first);
    Window windows[RUN];
    UNROLLED for (u32 i = 0; i < RUN; i++) windows[i] = Window::own(params, i);
    ROLLED for (u32 group = 0; group < Tier::ROWS / GROUP; group++, first += GROUP * params.row_results) {
      if constexpr (GROUP > 1) {
        Sum of_rows[GROUP][RUN];
        is_line(params) ? Base::template slide<true>(windows, group, of_rows)
                        : Base::template slide<false>(windows, group, of_rows);
        if (!fills)
          write<GROUP, RUN>(first, 0, windows, of_rows[0]);
      } else {
        slide_in_place(first, group, windows, fills);
      }
    }
  }

private:
  const Members &members;

  // The registers have no room for a second set of wide sums, so a line's move on in two steps.
  DEVICE void slide_in_place(u32 first, u32 row, const Window (&windows)[RUN], bool fills) {
    UNROLLED for (u32 i = 0; i < RUN; i++) {
      sums[i] = sums[i] + prefixes.sum_at(row, windows[i].high);
      sums[i] = sums[i] - prefixes.sum_at(row, is_line(params) ? offset_of(params, -1, 0) : windows[i].low);
    }
    if (!fills && Tier::IS_UNROLLED) {
      write<1, RUN>(first, 0, windows, sums);
    } else if (!fills) {
      // This copy lies in memory, so that one piece of code takes them all.
      Sum copies[RUN];
      UNROLLED for (u32 i = 0; i < RUN; i++) copies[i] = sums[i];
      ROLLED for (u32 i = 0; i < RUN; i++) write<1, 1>(first, i, &Window::own(params, i), copies + i);
    }
    if (is_line(params)) {
      UNROLLED for (u32 i = 0; i < RUN; i++) {
        const Window &window = Window::own(params, i);
        sums[i] = sums[i] + prefixes.sum_at(row, window.low) - prefixes.sum_at(row, window.high);
      }
    }
  }

  DEVICE Count outer_factor(u32 result) const {
    return sizeof(Count) == sizeof(u32) ? Base::factor_of(result) : work.counted(params, result);
  }

  // For COLUMNS windows from the `done`-th on, in ROWS rows, whose first result in the band is `first`.
  template <u32 ROWS, u32 COLUMNS> DEVICE void write(u32 first, u32 done, const Window *windows, const Sum *own) const {
    constexpr u32 N = ROWS * COLUMNS;
    const auto row_of = [&](u32 i) { return first + i / COLUMNS * params.row_results; };
    // It is 0 where there is no such result.
    Count positions[N];
    const auto count = [&](auto result_of) {
      UNROLLED for (u32 i = 0; i < N; i++) positions[i] =
          (result_of(i) < output.end ? outer_factor(result_of(i)) : 0) * windows[i % COLUMNS].counted;
    };
    if (is_line(params))
      count([&](u32 i) { return row_of(i) + Window::number(params, done + i % COLUMNS) / params.channels; });
    else
      count(row_of);

    ROLLED for (u32 m = 0; m < u32(members.count); m++) {
      const Member &member = members.at[m];
      decltype(tier.moments(job, own[0], 0)) moments[N];
      UNROLLED for (u32 i = 0; i < N; i++) moments[i] = tier.moments(job, own[i], positions[i]);
      const auto address = [&](u32 i) {
        const char *const row = value_of(member, stepped(output.values, row_of(i), job.outer.values_stride));
        return const_cast<char *>(stepped(row, windows[i % COLUMNS].offset, member.ratio));
      };
      BitsOf<Real> rounded[N] = {};
      bool are_settled = true;
      round_statistics<Real>(moments, member, [&](u32 i, BitsOf<Real> bits, bool is_settled) {
        rounded[i] = bits;
        are_settled &= is_settled | (positions[i] == 0);
      });
      const auto store_as = [&](auto value) {
        UNROLLED for (u32 i = 0; i < N; i++)
            store_if<Caching::STREAM>(positions[i], address(i), decltype(value)(rounded[i]));
      };
      if (!are_settled) {
        UNROLLED for (u32 i = 0; i < N; i++) {
          if (positions[i])
            store_value(member.format, address(i), round_statistic(moments[i], member));
        }
      } else if (member.format.bytes == sizeof(Real)) {
        store_as(BitsOf<Real>());
      } else if (member.format.bytes == sizeof(u16)) {
        store_as(u16());
      } else {
        IS_DOUBLE<Real> &&member.format.bytes == sizeof(u32) ? store_as(u32()) : store_as(u8());
      }
    }
  }
};
