//! Every kernel: a traversal compiled for one reducer, which becomes one PTX module.
//!
//! The build script compiles this list, the plan chooses from it, and the tests must reach all of it. So that all three
//! can include this folder, it imports nothing but `tuning`.

mod reducer;
mod traversal;

use std::fmt;

pub use reducer::{Method, Reducer, State, Type};
use strum::IntoEnumIterator;
pub use traversal::{Branch, Traversal};

use super::tuning::{self, Bounds};

/// Bytes in one vector load.
pub const CHUNK_BYTES: usize = 16;

/// Only [`Kernel::find`] makes one, so each is built.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kernel {
    traversal: Traversal,
    reducer: Reducer,
}

impl Kernel {
    #[allow(dead_code, reason = "for the build script and the tests")]
    pub fn all() -> impl Iterator<Item = Self> {
        Traversal::iter().flat_map(|traversal| Reducer::all().filter_map(move |reducer| Self::find(traversal, reducer)))
    }

    /// The traversals that only speed up common cases are not built for rare reducers.
    pub fn find(traversal: Traversal, reducer: Reducer) -> Option<Self> {
        use Method::*;
        use Type::*;
        let (method, pair) = (reducer.method, (reducer.method, reducer.element));
        // Where windows are small, a short reducer replaces the general one, and `serial` takes those with members.
        let is_light = reducer.state().is_some() && reducer.replacement().is_none() && !method.has_members();
        let is_built = match traversal {
            // The other traversals only speed up what these can do.
            Traversal::ShortRows | Traversal::StackedPooling if reducer.sifts => false,
            Traversal::Transpose if reducer.sifts => false,
            Traversal::Stencil if reducer.sifts => reducer.is_common(),
            Traversal::Pooling if reducer.sifts => is_light && method != IndexedExtreme,
            Traversal::Contiguous => method.is_general(),
            // The states of the others would not fit its shared memory.
            Traversal::Interleaved => {
                method.is_general() && method != BothIndexedExtremes && pair != (DoubleMoments, Any16)
            }
            Traversal::Serial => method.is_general() && method.has_members() && method != BothIndexedExtremes,
            Traversal::ShortRows | Traversal::Stencil => is_light && pair != (DoubleSum, Any16),
            Traversal::Pooling => is_light,
            Traversal::StackedPooling => reducer.is_common() && reducer.element == U8,
            Traversal::Sliding => method.selects() && !method.has_members(),
            Traversal::Filter => matches!(pair, (Extreme | ShortIntegerSum, _) | (IntegerSum, U32)),
            Traversal::SlidingSums => matches!(method, FixedPointSum | FixedPointMoments),
            Traversal::Accumulate => method == Summary,
            Traversal::Merge => method.is_general() && method != BothIndexedExtremes && reducer.merger() == reducer,
            Traversal::Exact => matches!(method, KulischSum | KulischMoments),
            Traversal::Transpose => method == Extreme,
            Traversal::Gather => method == IndexedExtreme && reducer.sifts,
        };
        (is_built && (!reducer.sifts || reducer.sifting().is_some())).then_some(Self { traversal, reducer })
    }

    pub fn traversal(self) -> Traversal {
        self.traversal
    }

    pub fn reducer(self) -> Reducer {
        self.reducer
    }

    /// Not for `sliding_sums`, `accumulate` and `exact`.
    pub fn state(self) -> State {
        let state = self.reducer.state().expect("the kernel keeps its states in registers");
        self.counter().map_or(state, |count| state.tallied(count))
    }

    /// The type in which it counts the values, if it sifts.
    pub fn counter(self) -> Option<Type> {
        let has_small_results = matches!(
            self.traversal,
            Traversal::Stencil | Traversal::Pooling | Traversal::Serial | Traversal::Sliding | Traversal::SlidingSums
        );
        self.reducer.sifts.then_some(if has_small_results { Type::U32 } else { Type::U64 })
    }

    /// Whether it is compiled with one of its traversal's branches.
    pub fn has(self, branch: Branch) -> bool {
        let Reducer { method, element, .. } = self.reducer;
        let is_narrow = element.bytes() < size_of::<u32>();
        let has_pairs = is_narrow && self.reducer.is_common();
        self.traversal.branches().contains(&branch)
            && match branch {
                _ if self.reducer.sifts && self.traversal == Traversal::Stencil => branch == Branch::Run2By2,
                Branch::Unread | Branch::Reread => !self.reducer.sifts,
                Branch::Several => self.reducer.rounds_directly(),
                Branch::Tiny => self.reducer.rounds_directly() && is_narrow,
                Branch::Centred3 => self.reducer.is_common(),
                // Three rows of chunks leave room only for states that are words.
                Branch::Channels3By2 | Branch::Run3By2 => has_pairs && self.state().bytes == size_of::<u32>(),
                Branch::Channels2By2 | Branch::Run2By2 => has_pairs,
                // `pooling` is faster on the extremes of narrow elements.
                Branch::Elements3By3 => !is_narrow || method != Method::Extreme,
                _ => true,
            }
    }

    /// For `short_rows`: whether it takes results of another type. That is rare for extremes, and would slow their
    /// loop.
    pub fn converts(self) -> bool {
        !self.reducer.method.selects()
    }

    /// For `interleaved`: what a thread adds its own share with. A short reducer leaves room for more threads, but that
    /// of 16-bit integers would save no block.
    pub fn thread_reducer(self) -> Reducer {
        self.reducer.replacement().filter(|short| short.element != Type::U16).unwrap_or(self.reducer)
    }

    /// For `pooling` and `accumulate`: the chunks that a thread takes at once.
    pub fn chunks_per_thread(self) -> usize {
        match self.reducer.state() {
            Some(_) => tuning::pooling_chunks(self.slots() * self.state().bytes),
            None => tuning::accumulate_chunks(self.reducer.element.bytes()),
        }
    }

    /// For `stencil`.
    pub fn lap_words(self) -> usize {
        if self.reducer.sifts {
            return tuning::SIFTED_STENCIL_LAP_WORDS;
        }
        tuning::stencil_lap_words(self.reducer.is_common() || self.reducer.element.bytes() == size_of::<u64>())
    }

    /// For `stencil`: the same for its sums that skip NaNs, if it has any.
    pub fn skipping_lap_words(self) -> Option<usize> {
        (self.reducer == Method::FloatSum.of(Type::F32)).then_some(tuning::stencil_lap_words(false))
    }

    /// For `sliding`.
    pub fn rows_per_step(self) -> usize {
        tuning::sliding_step(self.state().bytes + 2 * self.reducer.element.word_bytes())
    }

    /// For `filter`: the states of a word's elements. A key of a byte takes 16 bits, and a sum twice its elements'
    /// bits. Behind a sieve, all but the keys of bytes take a word each.
    pub fn packed_bytes(self) -> usize {
        let Reducer { method, element, sifts } = self.reducer;
        let words = match (method.selects(), element == Type::U8) {
            (true, true) => 2,
            _ if sifts => element.per_word(),
            (true, false) => 1,
            (false, _) => 2,
        };
        words * element.word_bytes()
    }

    /// For `filter`: what it keeps of a word until that leaves the window.
    pub fn prepared_bytes(self) -> usize {
        let Reducer { element, sifts, .. } = self.reducer;
        element.word_bytes() * if sifts && element.per_word() > 1 { 2 } else { 1 }
    }

    /// For `sliding_sums`: the most that a step's sums take in each column.
    pub fn cell_bytes(self) -> usize {
        let Reducer { method, element, .. } = self.reducer;
        let is_wide = method.has_members() && !matches!(element, Type::U8 | Type::U16 | Type::U32);
        // A count takes a further vector beside the widest sums of floats, and of integers with their squares.
        let count = if self.reducer.sifts && (method.has_members() || element.is_float()) { CHUNK_BYTES } else { 0 };
        tuning::SLIDING_SUM_CELL_BYTES * if is_wide { 2 } else { 1 } + count
    }

    pub fn bounds(self) -> Bounds {
        let Reducer { method, element, .. } = self.reducer;
        match self.traversal {
            // A mask's loads take as many registers as a state of one chunk.
            Traversal::Contiguous if self.reducer.sifts => Bounds::with_one_state(self.state().bytes + CHUNK_BYTES),
            Traversal::Contiguous | Traversal::Serial => Bounds::with_one_state(self.state().bytes),
            Traversal::Accumulate => Bounds::WIDE,
            Traversal::ShortRows | Traversal::StackedPooling => Bounds::NARROW,
            Traversal::Pooling if self.reducer.sifts => Bounds::SIFTED_COLUMNS,
            Traversal::Interleaved if self.reducer.sifts && self.slots() * self.thread_state().bytes <= 256 => {
                Bounds::SIFTED_COLUMNS
            }
            Traversal::Interleaved => Bounds::interleaved(self.slots() * self.thread_state().bytes, element.bytes()),
            Traversal::Pooling => Bounds::pooling(
                self.chunks_per_thread() * self.slots() * self.state().bytes,
                self.reducer.rounds_directly() && element.bytes() >= size_of::<u32>(),
            ),
            Traversal::Stencil if self.reducer.sifts => Bounds::SIFTED_STENCIL,
            Traversal::Stencil => Bounds::stencil(method == Method::Extreme, self.state().bytes),
            Traversal::Sliding if self.reducer.sifts => Bounds::SIFTED_SLIDING,
            Traversal::Sliding => Bounds::sliding(self.state().bytes),
            Traversal::Filter if self.reducer.sifts => Bounds::sifted_filter(method.selects()),
            Traversal::Filter => Bounds::filter(method.selects() && element != Type::U64),
            Traversal::SlidingSums => {
                Bounds::sliding_sums(method.has_members() && matches!(element, Type::F16 | Type::F64 | Type::U64))
            }
            Traversal::Merge if method.has_members() => Bounds::MERGE_OF_MEMBERS,
            Traversal::Merge | Traversal::Transpose | Traversal::Gather => Bounds::MERGE,
            Traversal::Exact => Bounds::EXACT,
        }
    }

    /// That of [`Self::thread_reducer`].
    pub fn thread_state(self) -> State {
        /// A block's total then fits 32 bits, as its shared memory keeps it.
        const MOST_COUNT_LOG2: u32 = 31 - tuning::NARROW_BLOCK.ilog2();
        let state = self.thread_reducer().state().unwrap_or_else(|| self.state());
        let tallied = State { capacity_log2: state.capacity_log2.min(MOST_COUNT_LOG2), ..state }.tallied(Type::U32);
        if self.reducer.sifts { tallied } else { state }
    }

    /// Elements in a chunk.
    pub fn slots(self) -> usize {
        CHUNK_BYTES / self.reducer.element.bytes()
    }
}

/// The name of its entry point and of its module, such as `contiguous_float_sum_f32`.
impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let words: [&str; 3] = [self.traversal.into(), self.reducer.method.into(), self.reducer.element.into()];
        write!(f, "{}_{}{}_{}", words[0], if self.reducer.sifts { "sifted_" } else { "" }, words[1], words[2])
    }
}
