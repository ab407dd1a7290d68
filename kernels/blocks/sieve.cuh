// Every load of a kernel that sifts. It finds each element and its mask byte, and tells which elements are values.
#pragma once
#include "blocks/reader.cuh"
#include "core/divisor.cuh"
#include "core/sieve.cuh"

// The top bit of each of a word's slots.
template <class E> constexpr WordOf<E> TOP_BITS = ~WordOf<E>(0) / E(~0ull) << (8 * sizeof(E) - 1);

// Has the top bit of each slot that is not zero. Its other bits mean nothing.
template <class E> DEVICE WordOf<E> nonzero_slots(WordOf<E> word) {
  return ((word & ~TOP_BITS<E>)+~TOP_BITS<E>) | word;
}

// COUNT elements that share their words, and a byte for each that is 0 where it is masked or absent.
template <class E, u32 COUNT> struct Unit {
  using Word = WordOf<E>;
  static constexpr u32 PER_WORD = SLOTS_PER_WORD<E>, WORDS = (COUNT + PER_WORD - 1) / PER_WORD, BITS = 8 * sizeof(E);
  static_assert(COUNT <= Chunk<E>::SLOTS);
  Word words[WORDS] = {};
  u32 mask[(COUNT + 3) / 4] = {};

  // For a slot that is still empty.
  DEVICE void set(u32 i, E element, u8 mask_byte) {
    words[i / PER_WORD] |= Word(element) << i % PER_WORD * BITS;
    mask[i / 4] |= u32(mask_byte) << i % 4 * 8;
  }

  // A 1 in each slot of the w-th word that holds a value.
  DEVICE Word ones(u32 w) const {
    const Sieve &sieve = shared_sieve();
    Word tops = unmasked(w) & nonzero_slots<E>((words[w] & Word(sieve.compared)) ^ Word(sieve.pattern));
    if constexpr (sizeof(E) > 1)
      tops &= ~((words[w] & ~TOP_BITS<E>)+Word(sieve.nan_addend));
    return (tops & TOP_BITS<E>) >> (BITS - 1);
  }

  // That word with the filler for all but its values.
  DEVICE Word filled(u32 w, Word filler) const {
    const Word kept = ones(w) * E(~0ull);
    return (words[w] & kept) | (filler & ~kept);
  }

private:
  DEVICE Word unmasked(u32 w) const {
    const u32 first = w * PER_WORD, tops = nonzero_slots<u8>(mask[first / 4]);
    if constexpr (sizeof(E) == sizeof(u16))
      return __byte_perm(tops, 0, first % 4 ? 0x3020 : 0x1000);
    else
      return sizeof(E) == 1 ? tops : Word(tops) << (BITS - 8 - first % 4 * 8);
  }
};

// For the layout MASKED_ALIKE.
template <class E> DEVICE const char *mask_of(const char *at, bool has_skew) {
  const Sieve &sieve = shared_sieve();
  const u64 address = reinterpret_cast<u64>(at);
  const u64 skew = has_skew ? (address - sieve.first_row) / sieve.row_pitch * sieve.row_skew : 0;
  return reinterpret_cast<const char *>(address / sizeof(E) + sieve.mask_offset + skew);
}

// For that layout and MASKED_BY_PIXEL: an element's mask byte, and how many bytes into its pixel the element lies.
struct Pixel {
  const char *mask;
  u32 phase;

  DEVICE explicit Pixel(const char *at) {
    const Sieve &sieve = shared_sieve();
    const u64 offset = reinterpret_cast<u64>(at) - sieve.first_row;
    const u64 row = sieve.row_pitch.value > 1 ? offset / sieve.row_pitch : 0;
    const u64 within = offset - row * sieve.row_pitch.value, pixel = within / sieve.pixel_bytes;
    mask = reinterpret_cast<const char *>(sieve.first_mask + row * sieve.mask_pitch + pixel);
    phase = u32(within) - u32(pixel) * u32(sieve.pixel_bytes.value);
  }

  // The mask bytes of a unit that starts here.
  template <class E, u32 COUNT> DEVICE void read(Unit<E, COUNT> &unit) const {
    const u32 reciprocal = shared_sieve().pixel_reciprocal, first = phase / u32(sizeof(E)) * reciprocal;
    UNROLLED for (u32 i = 0; i < COUNT; i++) unit.set(i, 0, load<u8>(mask + (i ? (first + i * reciprocal) >> 16 : 0)));
  }
};

// Evenly spaced elements, and their mask bytes. Either address may be null: the elements are then the border's
// constant, or have no mask.
struct Spaced {
  const char *data, *mask;
  i64 stride, mask_stride;
  u32 count;

  // Reads those of the first COUNT that have a bit in `wanted`, all in flight together.
  template <class E, u32 COUNT> DEVICE Unit<E, COUNT> read(u32 wanted) const {
    Unit<E, COUNT> unit;
    UNROLLED for (u32 i = 0; i < COUNT; i++) {
      const bool is_wanted = wanted >> i & 1;
      unit.set(i, is_wanted ? load<E>(data + i * stride) : 0,
               is_wanted && mask ? load<u8>(mask + i * mask_stride) : is_wanted);
    }
    return unit;
  }
};

// Where the map has the element of an address, and up to `most` that follow it `stride` apart.
DEVICE Spaced locate(const char *at, i64 stride, u32 most) {
  const Map &map = shared_sieve().map;
  Spaced run = {reinterpret_cast<const char *>(map.data), reinterpret_cast<const char *>(map.mask), 0, 0, 1};
  u64 rest = reinterpret_cast<u64>(at) - map.origin;
  ROLLED for (u32 i = 0; i < map.count; i++) {
    const MapDigit &digit = map.digits[i];
    const u64 whole = rest / digit.pitch;
    rest -= whole * digit.pitch.value;
    i64 position = whole - digit.before;
    if (u64(position) < u64(digit.len)) {
      if (u64(stride) == digit.pitch.value)
        run = {run.data, run.mask, digit.stride, digit.mask_stride, u32(lesser<i64>(digit.len - position, most))};
    } else if (map.has_constant) {
      return {nullptr, nullptr, 0, 0, 1};
    } else if (digit.period.value == 1) {
      position = position < 0 ? 0 : digit.len - 1;
    } else {
      u64 periods = position + digit.bias;
      position = take_digit(periods, digit.period);
      position = position < digit.len ? position : digit.turn - position;
    }
    run.data += position * digit.stride;
    run.mask += position * digit.mask_stride;
  }
  return run;
}

// Reads elements that lie `stride` apart through the map: those that have a bit in `wanted`, which is not 0.
template <class E, u32 COUNT> OUT_OF_LINE Unit<E, COUNT> read_mapped(const char *at, i64 stride, u32 wanted) {
  Unit<E, COUNT> unit;
  ROLLED while (wanted) {
    const u32 first = __ffs(wanted) - 1;
    const Spaced run = locate(at + first * stride, stride, COUNT - first);
    const u32 taken = wanted & ((1u << run.count) - 1) << first;
    wanted -= taken;
    if (run.data) {
      const Spaced moved = {run.data - first * run.stride, run.mask ? run.mask - first * run.mask_stride : nullptr,
                            run.stride, run.mask_stride, COUNT};
      const auto more = moved.read<E, COUNT>(taken);
      UNROLLED for (u32 w = 0; w < unit.WORDS; w++) unit.words[w] |= more.words[w];
      UNROLLED for (u32 w = 0; w < (COUNT + 3) / 4; w++) unit.mask[w] |= more.mask[w];
    } else {
      UNROLLED for (u32 i = 0; i < COUNT; i++) unit.set(i, i == first ? shared_sieve().map.constant : 0, i == first);
    }
  }
  return unit;
}

// The same for any layout, where the elements make no aligned vector. `wanted` may be 0.
template <class E, u32 COUNT> DEVICE Unit<E, COUNT> read_scattered(const char *at, i64 stride, u32 wanted) {
  const Sieve &sieve = shared_sieve();
  const bool is_by_pixel = sieve.layout == MASKED_BY_PIXEL || sieve.row_skew;
  if (sieve.layout == MAPPED || (is_by_pixel && COUNT > SLIDING_SUM_RUN))
    return wanted ? read_mapped<E, COUNT>(at, stride, wanted) : Unit<E, COUNT>();
  const char *const mask = sieve.layout == MASKED_ALIKE ? mask_of<E>(at, false) : nullptr;
  Unit<E, COUNT> unit;
  UNROLLED for (u32 i = 0; i < COUNT; i++) {
    if (wanted >> i & 1) {
      const char *const element = at + i * stride;
      const char *const byte =
          is_by_pixel && COUNT <= SLIDING_SUM_RUN ? Pixel(element).mask : mask + i * (stride / i64(sizeof(E)));
      unit.set(i, load<E>(element), sieve.layout == UNMASKED ? 1 : load<u8>(byte));
    }
  }
  return unit;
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
  // Beside a vector, a skew of 0 costs little.
  constexpr bool HAS_SKEW = COUNT > 1;
  if (sieve.layout == UNMASKED)
    for_wanted([](auto &unit, const char *) { UNROLLED for (u32 &word : unit.mask) word = ~0u >> 8 * (-COUNT % 4); });
  else if (sieve.layout == MASKED_ALIKE && (HAS_SKEW || !sieve.row_skew))
    for_wanted([&](auto &unit, const char *at) {
      read_into(unit.mask, load<Vector<COUNT>, CACHING>(mask_of<E>(at, HAS_SKEW && sieve.row_skew)));
    });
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
