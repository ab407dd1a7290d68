//! Partial results, and how they lie in work space.

use std::ops::Add;
use std::ptr;

/// States side by side in work space. Each field of a state has a plane of its own, so that it loads as a vector.
#[derive(Clone, Copy)]
pub struct Line {
    pub address: usize,
    /// The bytes of one field.
    pub word: usize,
    pub planes: usize,
    pub plane_stride: usize,
}

impl Line {
    pub fn skip(self, states: usize) -> Self {
        Self { address: self.address + states * self.word, ..self }
    }

    pub fn plane(self, plane: usize) -> usize {
        self.address + plane * self.plane_stride
    }

    /// # Safety
    /// Both lines hold that many states.
    pub unsafe fn copy_to(self, to: Self, states: usize) {
        for plane in 0..self.planes {
            // SAFETY: as for this function.
            unsafe { ptr::copy(self.plane(plane) as *const u8, to.plane(plane) as *mut u8, states * self.word) };
        }
    }

    /// Empties the first states.
    ///
    /// # Safety
    /// The line holds that many.
    pub unsafe fn clear(self, states: usize) {
        for plane in 0..self.planes {
            // SAFETY: as for this function.
            unsafe { ptr::write_bytes(self.plane(plane) as *mut u8, 0, states * self.word) };
        }
    }
}

/// The reduction of some elements. The default is that of none, and has all bits zero.
pub trait State: Copy + Default {
    const PLANES: usize = 1;
    const WORD: usize = size_of::<Self>() / Self::PLANES;

    /// Whether an element may be merged in twice.
    const IDEMPOTENT: bool = false;

    /// `N` states in local variables, with an array for each field.
    type Chunk<const N: usize>: Chunk<Self>;

    fn merge(self, other: Self) -> Self;
}

/// # Safety
/// The line holds such a state at `i`.
#[inline(always)]
pub unsafe fn load<S: State>(line: Line, i: usize) -> S {
    // SAFETY: as for this function.
    unsafe { S::Chunk::<1>::load(line, i) }.get(0)
}

pub trait Chunk<S>: Copy {
    fn empty() -> Self;
    /// # Safety
    /// The line holds such states from `first` on.
    unsafe fn load(line: Line, first: usize) -> Self;
    /// # Safety
    /// As for [`Self::load`].
    unsafe fn store(&self, line: Line, first: usize);
    fn get(&self, lane: usize) -> S;
    fn set(&mut self, lane: usize, state: S);
}

impl<S: State, const N: usize> Chunk<S> for [S; N] {
    #[inline(always)]
    fn empty() -> Self {
        [S::default(); N]
    }

    #[inline(always)]
    unsafe fn load(line: Line, first: usize) -> Self {
        // SAFETY: as for this function.
        unsafe { *(line.address as *const S).add(first).cast() }
    }

    #[inline(always)]
    unsafe fn store(&self, line: Line, first: usize) {
        // SAFETY: as for this function.
        unsafe { *(line.address as *mut S).add(first).cast() = *self }
    }

    #[inline(always)]
    fn get(&self, lane: usize) -> S {
        self[lane]
    }

    #[inline(always)]
    fn set(&mut self, lane: usize, state: S) {
        self[lane] = state;
    }
}

/// The greatest key.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Greatest<K>(pub K);

impl<K: Copy + Default + Ord> State for Greatest<K> {
    const IDEMPOTENT: bool = true;
    type Chunk<const N: usize> = [Self; N];

    #[inline(always)]
    fn merge(self, other: Self) -> Self {
        Self(self.0.max(other.0))
    }
}

/// A plain sum.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Total<T>(pub T);

impl<T: Copy + Default + Add<Output = T>> State for Total<T> {
    type Chunk<const N: usize> = [Self; N];

    #[inline(always)]
    fn merge(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

/// A sum in two doubles, which knows how far off it may be.
#[derive(Clone, Copy, Default)]
pub struct Compensated {
    pub high: f64,
    pub low: f64,
    /// The sum of the sizes of all that was rounded away. Zero where `high + low` is exact.
    pub lost: f64,
    /// How many NaNs were skipped, plus each term that is not finite. This tells a true infinity from an overflow.
    pub special: f64,
}

impl Compensated {
    #[inline(always)]
    pub fn plus(self, term: f64, skip_nan: bool) -> Self {
        let special = if skip_nan & term.is_nan() { 1.0 } else { term };
        let (term, special) = if term.is_finite() { (term, 0.0) } else { (0.0, special) };
        let (high, carry) = two_sum(self.high, term);
        let (low, lost) = two_sum(self.low, carry);
        Self { high, low, lost: self.lost + lost.abs(), special: self.special + special }
    }
}

impl State for Compensated {
    const PLANES: usize = 4;
    type Chunk<const N: usize> = CompensatedChunk<N>;

    #[inline(always)]
    fn merge(self, other: Self) -> Self {
        let (high, carry) = two_sum(self.high, other.high);
        let (low, first_loss) = two_sum(self.low, other.low);
        let (low, second_loss) = two_sum(low, carry);
        let lost = self.lost + (other.lost + first_loss.abs() + second_loss.abs());
        Self { high, low, lost, special: self.special + other.special }
    }
}

#[derive(Clone, Copy)]
pub struct CompensatedChunk<const N: usize>([[f64; N]; 4]);

impl<const N: usize> Chunk<Compensated> for CompensatedChunk<N> {
    #[inline(always)]
    fn empty() -> Self {
        Self([[0.0; N]; 4])
    }

    #[inline(always)]
    unsafe fn load(line: Line, first: usize) -> Self {
        // SAFETY: as for this function.
        let field = |plane| unsafe { *(line.plane(plane) as *const f64).add(first).cast() };
        Self([field(0), field(1), field(2), field(3)])
    }

    #[inline(always)]
    unsafe fn store(&self, line: Line, first: usize) {
        for (plane, field) in self.0.iter().enumerate() {
            // SAFETY: as for this function.
            unsafe { *(line.plane(plane) as *mut f64).add(first).cast() = *field };
        }
    }

    #[inline(always)]
    fn get(&self, lane: usize) -> Compensated {
        Compensated { high: self.0[0][lane], low: self.0[1][lane], lost: self.0[2][lane], special: self.0[3][lane] }
    }

    #[inline(always)]
    fn set(&mut self, lane: usize, Compensated { high, low, lost, special }: Compensated) {
        [self.0[0][lane], self.0[1][lane], self.0[2][lane], self.0[3][lane]] = [high, low, lost, special];
    }
}

/// The rounded sum and exactly what the rounding lost (Knuth). After an overflow the second is NaN.
#[inline(always)]
pub fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let b_part = sum - a;
    (sum, (a - (sum - b_part)) + (b - b_part))
}
