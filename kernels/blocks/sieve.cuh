// Every load of a kernel that sifts. It gives fragments with fillers in place of what is left out.
#pragma once
#include "blocks/sieve/places.cuh"

// As `read_mapped` for any layout, where the elements make no aligned vector. `wanted` may be 0. With IN_ONE_ROW,
// neighbouring pixels are known to lie in the same row.
template <class E, u32 COUNT, bool IN_ONE_ROW = false>
DEVICE Unit<E, COUNT> read_scattered(const char *at, i64 stride, u32 wanted) {
  const Sieve &sieve = shared_sieve();
  if (!wanted)
    return {};
  Spaced run = {at, nullptr, stride, stride / i64(sizeof(E)), COUNT};
  if (sieve.layout == MASKED_ALIKE && !sieve.row_skew) {
    run.mask = mask_of<E>(at, false);
  } else if (IN_ONE_ROW && sieve.layout != UNMASKED && sieve.layout != MAPPED &&
             u64(stride) == sieve.pixel_bytes.value) {
    const u32 first = __ffs(wanted) - 1;
    run.mask = Pixel(at + first * stride).mask - first;
    run.mask_stride = 1;
  } else if (sieve.layout != UNMASKED) {
    return read_mapped<E, COUNT>(at, stride, wanted);
  }
  return run.read<E, COUNT>(wanted);
}

// Reads those of N aligned units that have a bit in `wanted`, all in flight together unless they are mapped.
// `address_of(i)` is called for each in turn.
template <Caching CACHING, class E, u32 COUNT, u32 N, class AddressOf>
DEVICE void read_units(Unit<E, COUNT> (&units)[N], u32 wanted, AddressOf address_of) {
  const Sieve &sieve = shared_sieve();
  const char *at[N];
  UNROLLED for (u32 i = 0; i < N; i++) at[i] = address_of(i), units[i] = {};
  const auto for_wanted = [&](auto read) {
    UNROLLED for (u32 i = 0; i < N; i++) {
      if (wanted >> i & 1)
        read(units[i], at[i]);
    }
  };
  if (sieve.layout == MAPPED) {
    // Registers cannot be picked at run time, so they move past one call.
    ROLLED for (u32 turn = 0; turn < N; turn++, wanted >>= 1) {
      const auto unit = wanted & 1 ? read_mapped<E, COUNT>(at[0], sizeof(E), (1 << COUNT) - 1) : Unit<E, COUNT>();
      UNROLLED for (u32 i = 1; i < N; i++) at[i - 1] = at[i], units[i - 1] = units[i];
      units[N - 1] = unit;
    }
    return;
  }

  const auto read_into = [](auto &words, auto vector) {
    if constexpr (sizeof vector < sizeof words)
      words[0] = vector;
    else
      memcpy(words, &vector, sizeof vector);
  };
  for_wanted([&](auto &unit, const char *at) { read_into(unit.words, load<Vector<COUNT * sizeof(E)>, CACHING>(at)); });
  const auto read_masks = [&](bool has_skew) {
    for_wanted([&](auto &unit, const char *at) {
      read_into(unit.mask, load<Vector<COUNT>, CACHING>(mask_of<E>(at, has_skew)));
    });
  };
  // Beside a whole chunk, a skew of 0 costs little.
  constexpr bool IS_CHUNK = COUNT == Chunk<E>::SLOTS && COUNT > SLIDING_SUM_RUN;
  if (sieve.layout == UNMASKED)
    for_wanted([](auto &unit, const char *) { UNROLLED for (u32 &word : unit.mask) word = ~0u >> 8 * (-COUNT % 4); });
  else if (sieve.layout == MASKED_ALIKE && (IS_CHUNK || !sieve.row_skew))
    read_masks(IS_CHUNK);
  else if (sieve.layout == MASKED_ALIKE && COUNT > 1)
    read_masks(true);
  else
    for_wanted([](auto &unit, const char *at) { Pixel(at).read(unit); });
}

// As `load_spans`, with the mask bytes. `loads` are those that would serve without a sieve.
template <class E, u32 N, class SpanOf>
DEVICE void read_spans(Unit<E, Chunk<E>::SLOTS> (&units)[N], Loads loads, SpanOf span_of) {
  constexpr u32 SLOTS = Chunk<E>::SLOTS;
  Span spans[N];
  u32 wanted = 0, whole = 0;
  UNROLLED for (u32 i = 0; i < N; i++) {
    spans[i] = span_of(i);
    wanted |= u32(spans[i].bytes > 0) << i;
    whole |= u32(spans[i].bytes >= int(CHUNK_BYTES)) << i;
  }
  const auto slots_of = [](Span span) { return u32(greater(lesser<int>(span.bytes, CHUNK_BYTES), 0)) / sizeof(E); };
  if (loads == Loads::VECTORS && wanted == whole) {
    read_units<Caching::KEEP>(units, wanted, [&](u32 i) { return spans[i].at; });
  } else if (loads != Loads::BYTES && shared_sieve().layout == UNMASKED) {
    UNROLLED for (u32 i = 0; i < N; i++) {
      const Chunk<E> chunk = load_words<E>(spans[i], {});
      memcpy(units[i].words, &chunk, sizeof chunk);
      UNROLLED for (u32 w = 0; w < (SLOTS + 3) / 4; w++) units[i].mask[w] =
          u32((u64(1) << 8 * lesser(greater<int>(slots_of(spans[i]) - 4 * w, 0), 4)) - 1);
    }
  } else {
    // Registers cannot be picked at run time, so they move past one piece of code.
    ROLLED for (u32 turn = 0; turn < N; turn++) {
      const auto unit = read_scattered<E, SLOTS>(spans[0].at, sizeof(E), (1u << slots_of(spans[0])) - 1);
      UNROLLED for (u32 i = 1; i < N; i++) spans[i - 1] = spans[i], units[i - 1] = units[i];
      units[N - 1] = unit;
    }
  }
}

// One slot of each of some units, as a fragment.
template <u32 N, class E, u32 COUNT>
DEVICE auto sifted_column(const Unit<E, COUNT> *units, u32 slot, WordOf<E> filler) {
  constexpr u32 PER_WORD = SLOTS_PER_WORD<E>;
  Fragment<E, N, 1, SiftedValues<E, N, 1>> column = {{}, {{}, slot % PER_WORD}, int(slot % PER_WORD)};
  UNROLLED for (u32 i = 0; i < N; i++) {
    column.words[i] = units[i].filled(slot / PER_WORD, filler);
    column.values.ones[i] = units[i].ones(slot / PER_WORD);
  }
  return column;
}

// The elements of some units as one fragment.
template <class E, u32 COUNT, u32 N> DEVICE auto sifted(const Unit<E, COUNT> (&units)[N], WordOf<E> filler) {
  constexpr u32 WORDS = Unit<E, COUNT>::WORDS, TAKEN = lesser<u32>(COUNT, SLOTS_PER_WORD<E>);
  Fragment<E, N * WORDS, TAKEN, SiftedValues<E, N * WORDS, TAKEN>> fragment = {};
  UNROLLED for (u32 i = 0; i < N * WORDS; i++) {
    fragment.words[i] = units[i / WORDS].filled(i % WORDS, filler);
    fragment.values.ones[i] = units[i / WORDS].ones(i % WORDS);
  }
  return fragment;
}

// A bit for each of N units of COUNT elements that holds values.
template <u32 N, u32 COUNT, class Values> DEVICE u32 bits_of(Values values) {
  u32 bits = 0;
  UNROLLED for (u32 i = 0; i < N; i++) bits |= u32(values.has(i * COUNT)) << i;
  return bits;
}

// As `read_elements` with the job's filler, through the sieve if the kernel has one.
template <class E, int N, class Values, class AddressOf>
DEVICE auto read_values(const Job &job, Values values, AddressOf address_of) {
  if constexpr (SIFTS) {
    Unit<E, 1> units[N];
    read_units<Caching::KEEP>(units, bits_of<N, 1>(values), address_of);
    const auto wide = sifted(units, job.filler);
    Fragment<E, N, 1, MaskedValues> fragment = {{}, {bits_of<N, 1>(wide.values)}, 0};
    UNROLLED for (int i = 0; i < N; i++) fragment.words[i] = wide.words[i];
    return fragment;
  } else {
    return read_elements<E, N>(job.filler, values, address_of);
  }
}

// The same for `read_chunks`.
template <class E, int N, class Values, class AddressOf>
DEVICE auto read_chunks_of_values(const Job &job, Values values, AddressOf address_of) {
  if constexpr (SIFTS) {
    Unit<E, Chunk<E>::SLOTS> units[N];
    read_units<Caching::STREAM>(units, bits_of<N, Chunk<E>::SLOTS>(values), address_of);
    return sifted(units, job.filler);
  } else {
    return read_chunks<E, N>(job.filler, values, address_of);
  }
}
