// Writes a thread's run of results, in each row of a group.
#pragma once
#include "blocks/writer.cuh"
#include "traversals/filter/strip.cuh"

class RunStore {
public:
  DEVICE RunStore(const FilterParams &params, const Run &run)
      : params(params), run(run), values(opaque(target_of(params.job, run.band.first).value + run.left * sizeof(u32))) {
  }

  // For the group from this row of the band on.
  DEVICE void write(const OfRun<Key> &keys, u32 top) const {
    OfRun<u32> bits;
    RunWriter<R>{params.job, {}}.round(keys, bits);
    const auto address = [&](u32 row) { return stepped(values, top + row, params.job.outer.values_stride); };
    if (params.stores_vectors && run.windows >= int(FILTER_RUN)) {
      UNROLLED for (u32 row = 0; row < GROUP; row++) {
        Vector<FILTER_RUN * sizeof(u32)> vector;
        memcpy(&vector, bits + row * FILTER_RUN, sizeof vector);
        store_if<Caching::STREAM>(top + row < run.band.rows, address(row), vector);
      }
    } else {
      // Each store fills only part of a sector, which must wait in the L2 cache for the rest.
      UNROLLED for (u32 row = 0; row < GROUP; row++) {
        const char *const first = address(row);
        UNROLLED for (u32 i = 0; i < FILTER_RUN; i++) store_if<Caching::KEEP_IN_L2>(
            run.exists(top + row, i), first + i * sizeof(u32), bits[row * FILTER_RUN + i]);
      }
    }
  }

private:
  const FilterParams &params;
  const Run &run;
  const char *const values;
};
