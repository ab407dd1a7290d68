//! The vector loops for each reducer, element type and instruction set, behind a table of function pointers.
//!
//! The traversal calls them a line at a time, so it is compiled once and knows neither types nor ops.

mod bracket;
mod convert;
mod divisors;
mod finish;
mod fixed_point;
mod isa;
mod loops;
pub mod patch;
mod reducer;
mod slices;
mod state;

pub use bracket::{DIVISOR_LIMIT, Evidence};
pub use divisors::{Divisors, largest_divisor};
pub use finish::Batch;
pub use fixed_point::{FixedPoint, Scale, Sizes};
pub use isa::InstructionSet;
pub use loops::{Block, MOST_STEPS};
pub use reducer::Rules;
pub use state::Line;

use crate::problem::{Dtype, INNER, OUTER, Problem};
use convert::{Bf16, F16, Float};
use isa::{Isa, Level};
use reducer::{CarefulSum, Extreme, IndexedExtreme, IntegerSum, QuickSum, Reducer};
use state::State;

/// Every length is at least 1, and the lines and blocks must be that long.
pub struct Kernels {
    /// The layout of a state, as in [`Line`].
    pub word: usize,
    pub planes: usize,
    /// Lines run fastest where their length is a multiple of this power of two.
    pub lanes: usize,
    /// Whether an element may be merged in twice.
    pub idempotent: bool,
    /// `to[i]` becomes the reduction of `seed[i]` and element `i` of each row. The seed may be `to` itself.
    pub absorb: unsafe fn(&Rules, &Block, seed: Option<Line>, to: Line, len: usize) -> Evidence,
    /// Reduces each row to `width` states, one of [`Self::wrap_widths`]. The block's first axis is along the rows,
    /// which are at least that long.
    pub wrap: unsafe fn(&Rules, &Block, width: usize, to: Line) -> Evidence,
    /// `to[i]` becomes the reduction of state `i` of each line, one of which may be `to` itself.
    pub merge: unsafe fn(from: &[Line], to: Line, len: usize),
    /// For each factor: `to[i]` becomes the reduction of that many neighbours from `from[i * factor]` on.
    pub folds: [(usize, Fold); 2],
    /// Writes the results. Where it returns true, it also wrote upper ends, and a result stands only if the two agree.
    pub finish: unsafe fn(&Batch) -> bool,
}

type Fold = unsafe fn(from: Line, to: Line, len: usize);

/// The kernels for a problem.
#[derive(Clone, Copy)]
pub struct Tiers {
    /// Tried first, and dropped where it leaves many results unsettled.
    pub quick: Option<&'static Kernels>,
    pub sure: &'static Kernels,
    /// Makes exact states for the quick kernels to finish, where the types allow.
    pub fixed_point: Option<&'static FixedPoint>,
}

impl Kernels {
    pub fn state_bytes(&self) -> usize {
        self.word * self.planes
    }

    pub fn wrap_widths(&self) -> [usize; 2] {
        [self.lanes / 2, self.lanes.div_ceil(8)]
    }

    fn of<I: Isa, R: Reducer>() -> &'static Self {
        &const {
            Self {
                word: R::State::WORD,
                planes: R::State::PLANES,
                lanes: loops::lanes::<I, R::State>(),
                idempotent: R::State::IDEMPOTENT,
                wrap: loops::wrap::<I, R>,
                absorb: loops::absorb::<I, R>,
                merge: loops::merge::<I, R::State>,
                folds: [(2, loops::fold::<I, R::State, 2>), (3, loops::fold::<I, R::State, 3>)],
                finish: R::finish::<I>,
            }
        }
    }
}

impl Tiers {
    pub fn new(problem: &Problem, instructions: InstructionSet) -> Self {
        match instructions.0 {
            Level::Portable => Self::of::<isa::Portable>(problem),
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => Self::of::<isa::Avx2>(problem),
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => Self::of::<isa::Avx512>(problem),
        }
    }

    pub fn first(&self) -> &'static Kernels {
        self.quick.unwrap_or(self.sure)
    }

    fn of<I: Isa>(problem: &Problem) -> Self {
        let taps = problem.axes[INNER].most_taps() * problem.axes[OUTER].most_taps();
        let only = |sure| Self { quick: None, sure, fixed_point: None };
        match problem.dtype {
            _ if problem.op.is_extreme() => only(extreme::<I>(problem)),
            Dtype::F64 => only(Kernels::of::<I, CarefulSum<f64>>()),
            // A double result settles only where the sum is exact, which a long one seldom is.
            Dtype::F32 if problem.output_dtype == Dtype::F64 && taps > 1 << 10 => {
                only(Kernels::of::<I, CarefulSum<f32>>())
            }
            Dtype::F32 => Self { fixed_point: FixedPoint::of::<I>(problem), ..Self::narrow_float_sum::<I, f32>() },
            Dtype::F16 => Self::narrow_float_sum::<I, F16>(),
            Dtype::Bf16 => Self::narrow_float_sum::<I, Bf16>(),
            dtype => only(integer_sum::<I>(dtype, taps)),
        }
    }

    fn narrow_float_sum<I: Isa, E: Float>() -> Self {
        Self {
            quick: Some(Kernels::of::<I, QuickSum<E>>()),
            sure: Kernels::of::<I, CarefulSum<E>>(),
            fixed_point: None,
        }
    }
}

/// States of 128 bits fit no vector lane, so one instruction set serves them all.
type Scalar = isa::Portable;

fn extreme<I: Isa>(problem: &Problem) -> &'static Kernels {
    let reach: i64 = problem.axes.iter().map(|axis| (axis.len as i64 - 1) * axis.index_weight.max(0)).sum();
    let index_bits = problem.indices.map(|_| if problem.first_index + reach <= u32::MAX.into() { 32 } else { 64 });
    match (problem.dtype.bits(), index_bits) {
        (8, None) => Kernels::of::<I, Extreme<u8>>(),
        (16, None) => Kernels::of::<I, Extreme<u16>>(),
        (32, None) => Kernels::of::<I, Extreme<u32>>(),
        (_, None) => Kernels::of::<I, Extreme<u64>>(),
        (8, Some(32)) => Kernels::of::<I, IndexedExtreme<u8, u64>>(),
        (16, Some(32)) => Kernels::of::<I, IndexedExtreme<u16, u64>>(),
        (32, Some(32)) => Kernels::of::<I, IndexedExtreme<u32, u64>>(),
        (8, _) => Kernels::of::<Scalar, IndexedExtreme<u8, u128>>(),
        (16, _) => Kernels::of::<Scalar, IndexedExtreme<u16, u128>>(),
        (32, _) => Kernels::of::<Scalar, IndexedExtreme<u32, u128>>(),
        _ => Kernels::of::<Scalar, IndexedExtreme<u64, u128>>(),
    }
}

/// Takes the narrowest total that cannot overflow.
fn integer_sum<I: Isa>(dtype: Dtype, taps: usize) -> &'static Kernels {
    match (dtype, dtype.bits() + taps.next_power_of_two().ilog2()) {
        (Dtype::U8, ..32) => Kernels::of::<I, IntegerSum<u8, i32>>(),
        (Dtype::I8, ..32) => Kernels::of::<I, IntegerSum<i8, i32>>(),
        (Dtype::U16, ..32) => Kernels::of::<I, IntegerSum<u16, i32>>(),
        (Dtype::I16, ..32) => Kernels::of::<I, IntegerSum<i16, i32>>(),
        // There are fewer taps than `DIVISOR_LIMIT`.
        (Dtype::U8, _) => Kernels::of::<I, IntegerSum<u8, i64>>(),
        (Dtype::I8, _) => Kernels::of::<I, IntegerSum<i8, i64>>(),
        (Dtype::U16, _) => Kernels::of::<I, IntegerSum<u16, i64>>(),
        (Dtype::I16, _) => Kernels::of::<I, IntegerSum<i16, i64>>(),
        (Dtype::U32, ..64) => Kernels::of::<I, IntegerSum<u32, i64>>(),
        (Dtype::I32, ..64) => Kernels::of::<I, IntegerSum<i32, i64>>(),
        (Dtype::U32, _) => Kernels::of::<Scalar, IntegerSum<u32, i128>>(),
        (Dtype::I32, _) => Kernels::of::<Scalar, IntegerSum<i32, i128>>(),
        (Dtype::U64, _) => Kernels::of::<Scalar, IntegerSum<u64, i128>>(),
        _ => Kernels::of::<Scalar, IntegerSum<i64, i128>>(),
    }
}
