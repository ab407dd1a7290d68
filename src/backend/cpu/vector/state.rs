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

    fn merge(self, other: Self) -> Self;

    /// # Safety
    /// The line holds such a state at `i`.
    #[inline(always)]
    unsafe fn load(line: Line, i: usize) -> Self {
        // SAFETY: as for this function.
        unsafe { (line.address as *const Self).add(i).read() }
    }

    /// # Safety
    /// As for [`Self::load`].
    #[inline(always)]
    unsafe fn store(self, line: Line, i: usize) {
        // SAFETY: as for this function.
        unsafe { (line.address as *mut Self).add(i).write(self) }
    }
}

/// The greatest key.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Greatest<K>(pub K);

impl<K: Copy + Default + Ord> State for Greatest<K> {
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

    #[inline(always)]
    fn merge(self, other: Self) -> Self {
        let (high, carry) = two_sum(self.high, other.high);
        let (low, first_loss) = two_sum(self.low, other.low);
        let (low, second_loss) = two_sum(low, carry);
        let lost = self.lost + (other.lost + first_loss.abs() + second_loss.abs());
        Self { high, low, lost, special: self.special + other.special }
    }

    #[inline(always)]
    unsafe fn load(line: Line, i: usize) -> Self {
        // SAFETY: as for this function.
        let field = |plane| unsafe { (line.plane(plane) as *const f64).add(i).read() };
        Self { high: field(0), low: field(1), lost: field(2), special: field(3) }
    }

    #[inline(always)]
    unsafe fn store(self, line: Line, i: usize) {
        // SAFETY: as for this function.
        let put = |plane, field| unsafe { (line.plane(plane) as *mut f64).add(i).write(field) };
        put(0, self.high);
        put(1, self.low);
        put(2, self.lost);
        put(3, self.special);
    }
}

/// The rounded sum and exactly what the rounding lost (Knuth). After an overflow the second is NaN.
#[inline(always)]
pub fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let b_part = sum - a;
    (sum, (a - (sum - b_part)) + (b - b_part))
}
