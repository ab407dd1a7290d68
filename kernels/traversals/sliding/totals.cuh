// Lets a table of totals stand in for the middle of a long range.
#pragma once
#include "core/divisor.cuh"
#include "core/window.cuh"

// Together, these make up a range. Any of them may be empty.
struct Cover {
  Range<> head, groups, tail;
};

// `range` lies within its axis.
DEVICE Cover cover_of(const Totals &totals, Range<> range) {
  const i64 group = totals.group.value;
  if (totals.groups == 0 || range.size() < group)
    return {range, {0, 0}, {0, 0}};
  const Range<> groups = {i64(u64(range.first + group - 1) / totals.group), i64(u64(range.end) / totals.group)};
  return {{range.first, groups.first * group}, groups, {groups.end * group, range.end}};
}
