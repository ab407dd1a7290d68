// Lets a table of totals stand in for the middle of a long range.
#pragma once
#include "base.cuh"

// The positions [first, end).
struct Range {
  i64 first, end;
};

DEVICE Range clipped(Range range, i64 len) { return {greater<i64>(range.first, 0), lesser(range.end, len)}; }

// Together, these make up a range. Any of them may be empty.
struct Cover {
  Range head, groups, tail;
};

// `range` is clipped.
DEVICE Cover cover_of(const Totals &totals, Range range) {
  const i64 group = totals.group.value;
  if (totals.groups == 0 || range.end - range.first < group)
    return {range, {0, 0}, {0, 0}};
  const Range groups = {i64(u64(range.first + group - 1) / totals.group), i64(u64(range.end) / totals.group)};
  return {{range.first, groups.first * group}, groups, {groups.end * group, range.end}};
}
