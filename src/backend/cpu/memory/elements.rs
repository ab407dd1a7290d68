//! The reader: a view of input elements, which a traversal narrows until they are contiguous or worth gathering.

use std::marker::PhantomData;

use super::grid::Shape;
use super::sifted::Sifted;
use super::{Grid, Place, Runs, Steps};
use crate::backend::cpu::buffer::Buffer;
use crate::backend::cpu::census;
use crate::error::Result;
use crate::exact::Order;
use crate::problem::{Axis, BATCH, Bundle, CHANNELS, Dtype, INNER, OUTER, Problem, Reduction, Sieve};

/// Elements along four axes, numbered as a problem's. Each can be read for `'a`; behind a sieve, only by gathering.
#[derive(Clone, Copy)]
pub struct Elements<'a> {
    first: Place,
    size: usize,
    axes: [Steps; 4],
    sifted: Option<Sifted<'a>>,
    memory: PhantomData<&'a [u8]>,
}

impl<'a> Elements<'a> {
    /// Zeros stand for the elements that the sieve leaves out.
    ///
    /// # Safety
    /// The elements along these axes from `data`, as the sieve finds them and with its mask, are in host memory, and
    /// nothing writes them during `'a`.
    #[inline(always)]
    pub unsafe fn new(
        data: usize,
        first_index: i64,
        dtype: Dtype,
        axes: &'a [Axis; 4],
        sieve: Option<&'a Sieve>,
    ) -> Self {
        let first = Place { address: data, index: first_index };
        let along = |axis: usize| Steps::along(&axes[axis]);
        let axes = [along(CHANNELS), along(INNER), along(OUTER), along(BATCH)];
        let sifted = sieve.map(|sieve| Sifted { sieve, dtype, filler: Some(0) });
        Self { first, size: dtype.size(), axes, sifted, memory: PhantomData }
    }

    /// What the members' reducer takes: the lead's elements with a filler that changes no result, or their flags.
    ///
    /// # Safety
    /// As for [`Self::new`].
    #[inline(always)]
    pub unsafe fn of(bundle: Bundle<'a>) -> Self {
        let problem = bundle.lead;
        let Problem { data, first_index, dtype, ref axes, ref sieve, .. } = *problem;
        // SAFETY: the caller makes the same promise.
        let mut elements = unsafe { Self::new(data, first_index, dtype, axes, sieve.as_ref()) };
        if let (Some(sifted), Reduction::Extreme(extreme)) = (&mut elements.sifted, problem.op.reduction()) {
            sifted.filler = Some(Order::new(extreme, dtype, false).least());
        }
        if census::sums_flags(bundle) { elements.flags() } else { elements }
    }

    /// A byte for each element behind a sieve: 1 for a value, and otherwise 0.
    #[inline(always)]
    pub fn flags(self) -> Self {
        let sifted = self.sifted.expect("only a sieve has flags");
        Self { size: 1, sifted: Some(Sifted { filler: None, ..sifted }), ..self }
    }

    #[inline(always)]
    pub fn are_sifted(&self) -> bool {
        self.sifted.is_some()
    }

    /// The bytes of one, as it is read.
    #[inline(always)]
    pub fn size(&self) -> usize {
        self.size
    }

    #[inline(always)]
    pub fn steps(&self, axis: usize) -> Steps {
        self.axes[axis]
    }

    #[inline(always)]
    pub fn first_index(&self) -> i64 {
        self.first.index
    }

    /// Along one axis, only `count` positions that lie `spacing` apart from `first` on.
    #[inline(always)]
    pub fn narrowed(mut self, axis: usize, first: usize, count: usize, spacing: usize) -> Self {
        self.axes[axis].narrow(&mut self.first, first, count, spacing);
        self
    }

    /// With [`INNER`] and [`OUTER`] in each other's place.
    #[inline(always)]
    pub fn transposed(mut self) -> Self {
        self.axes.swap(INNER, OUTER);
        self
    }

    /// Wraps the positions along [`INNER`] around at a power of two. The first view has the complete wraps along
    /// [`OUTER`] and the rows along [`BATCH`]; the second has the positions that are left over.
    #[inline(always)]
    pub fn wrapped(self, width: usize) -> (Self, Self) {
        let [channels, positions, rows, matrices] = self.axes;
        assert!(matrices.count == 1 && width.is_power_of_two());
        let (wraps, rest) = (positions.count >> width.trailing_zeros(), positions.count & (width - 1));
        let axes = [channels, positions.spaced(width, 1), positions.spaced(wraps, width), rows];
        let first = positions.advance(self.first, positions.count - rest);
        (Self { axes, ..self }, Self { first, axes: [channels, positions.spaced(rest, 1), rows, matrices], ..self })
    }

    /// Where the channels and positions of each row are contiguous.
    #[inline(always)]
    pub fn runs(&self) -> Option<Runs<'a>> {
        let [channels, positions, near, far] = self.axes;
        let position_bytes = channels.count * self.size;
        let follows = |steps: Steps, bytes: usize| steps.count == 1 || steps.stride == bytes as isize;
        (!self.are_sifted() && follows(channels, self.size) && follows(positions, position_bytes)).then(|| Runs {
            first: self.first,
            bytes: position_bytes * positions.count,
            rows: [near, far],
            memory: PhantomData,
        })
    }

    /// The elements of one matrix, where they are all contiguous.
    #[inline]
    pub fn as_packed(&self) -> Option<&'a [u8]> {
        if self.are_sifted() { None } else { self.grid().as_packed() }
    }

    /// The elements of one matrix, packed: in place where they lie so already, and otherwise in the buffer.
    #[inline]
    pub fn packed<'b>(&self, buffer: &'b mut Buffer) -> Result<&'b [u8]>
    where
        'a: 'b,
    {
        if let Some(sifted) = self.sifted {
            return self.sift(sifted, self.axes[INNER].count, buffer);
        }
        let grid = self.grid();
        if let Some(bytes) = grid.as_packed() {
            return Ok(bytes);
        }
        let bytes = buffer.items(grid.bytes())?;
        grid.gather(bytes);
        Ok(bytes)
    }

    /// As [`Self::packed`], but as a view, which has no sieve.
    pub fn gathered<'b>(&self, buffer: &'b mut Buffer) -> Result<Elements<'b>>
    where
        'a: 'b,
    {
        let first = Place { address: self.packed(buffer)?.as_ptr().expose_provenance(), ..self.first };
        let (mut axes, mut bytes) = (self.axes, self.size);
        for steps in &mut axes {
            (steps.stride, bytes) = (bytes as isize, bytes * steps.count);
        }
        Ok(Elements { first, axes, sifted: None, ..*self })
    }

    /// As [`Self::packed`], with zeros between the rows, which start `pitch` positions apart.
    #[inline]
    pub fn spread<'b>(&self, pitch: usize, buffer: &'b mut Buffer) -> Result<&'b [u8]>
    where
        'a: 'b,
    {
        let [channels, positions, rows, _] = self.axes;
        if rows.count == 1 || positions.count == pitch {
            return self.packed(buffer);
        }
        if let Some(sifted) = self.sifted {
            return self.sift(sifted, pitch, buffer);
        }
        let position_bytes = channels.count * self.size;
        let bytes = buffer.zeroed(((rows.count - 1) * pitch + positions.count) * position_bytes)?;
        self.grid().gather_rows(bytes, pitch * position_bytes);
        Ok(bytes)
    }

    #[inline(always)]
    fn sift<'b>(&self, sifted: Sifted, pitch: usize, buffer: &'b mut Buffer) -> Result<&'b [u8]> {
        let [channels, positions, rows, matrices] = self.axes;
        assert!(matrices.count == 1);
        // SAFETY: these are among the elements that `new` was promised with this sieve.
        unsafe { sifted.gather(self.first.address, [channels, positions, rows], pitch * channels.count, buffer) }
    }

    /// Only for elements without a sieve.
    #[inline(always)]
    fn grid(&self) -> Grid<'a> {
        let [channels, positions, rows, matrices] = self.axes;
        assert!(matrices.count == 1);
        let counts = [channels.count, positions.count, rows.count];
        let strides = [channels.stride, positions.stride, rows.stride];
        Grid { shape: Shape { address: self.first.address, size: self.size, counts, strides }, memory: PhantomData }
    }
}
