// Where a thread of `filter` works, and what it holds. `FilterParams` explains the terms.
#pragma once
#include "blocks/entry.cuh"
#include "core/region.cuh"
#include "reducers/packed/sifted.cuh"

using E = R::Element;
using Word = WordOf<E>;
using P = Packed<R>;
using Register = P::Register;
using Prepared = P::Prepared;
constexpr u32 STEP = FILTER_STEP, SLOTS = SLOTS_PER_WORD<E>;

// Those of one word.
struct alignas(P::REGISTERS * sizeof(Register)) States {
  Register registers[P::REGISTERS];
};
static_assert(sizeof(States) == PACKED_BYTES && sizeof(Prepared) == PREPARED_BYTES);

template <class Form = P> DEVICE Prepared prepared_blank(const Job &job) {
  if constexpr (SIFTS)
    return 0;
  else
    return Form::prepared(job, Form::blank(job));
}

// In each step some rows *enter* the window, and some that entered before *leave* it.
struct Rows {
  Prepared entering[STEP], leaving[STEP];
};

// A word in each row of a band.
struct Column {
  u32 map;
  // The band's first row of results, and how many it has.
  u32 top, rows;
  // The first slot's result in its row, and how many this block writes from there on. That may be 0 or negative.
  u32 left;
  int results;

  DEVICE explicit Column(const FilterParams &params) {
    const Job &job = params.job;
    u32 band = blockIdx.x;
    map = take_digit(band, params.strips) * params.words + threadIdx.x;
    left = take_digit(map, params.map_words) * SLOTS;
    top = band * params.band;
    rows = lesser<u32>(job.outer.results.value - top, params.band);
    results = exists(job) ? lesser<int>(params.row_results - left, (params.words - threadIdx.x) * SLOTS) : 0;
  }

  DEVICE bool exists(const Job &job) const { return map < u32(job.batch.len); }
};
