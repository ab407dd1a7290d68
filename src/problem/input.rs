//! The caller's elements: their counts, and their strides with the defaults filled in.

use std::fmt;

use super::map::Mask;
use super::{Axis, Dtype, INNER, LIMIT, Map, OUTER, Sieve, Window, check_address, check_count, check_stride, count_of};
use crate::error::{Result, ensure};

/// The caller's counts and strides, unchecked. A stride of `None` is left to its default.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub channels: usize,
    pub cols: usize,
    pub rows: usize,
    pub batch: usize,
    /// In bytes, in the order of the counts above.
    pub strides: [Option<isize>; 4],
}

/// A checked strided view.
#[derive(Clone, Copy, Debug)]
pub struct Input {
    pub(super) data: usize,
    pub(super) dtype: Dtype,
    pub(super) layout: Layout,
    strides: [isize; 4],
    mask: Option<Mask>,
    /// An element's bits.
    pub nodata: Option<u64>,
}

const COUNT_FIELDS: [&str; 4] = ["input.channels", "input.cols", "input.rows", "input.batch"];
const STRIDE_FIELDS: [&str; 4] =
    ["input.channel_stride_bytes", "input.col_stride_bytes", "input.row_stride_bytes", "input.batch_stride_bytes"];

impl Input {
    #[inline(always)]
    pub fn new(data: usize, dtype: Dtype, layout: Layout) -> Result<Self> {
        let counts = layout.counts();
        for axis_index in 0..4 {
            check_count(COUNT_FIELDS[axis_index], counts[axis_index])?;
            check_stride(STRIDE_FIELDS[axis_index], layout.strides[axis_index].unwrap_or(0), dtype)?;
        }
        check_address("input.data", data, dtype)?;
        let elements = count_of(&counts);
        ensure!(elements.is_some(), Argument, "{}, which makes 2^63 elements or more", Counts(&layout));
        let strides = layout.resolved_strides(dtype)?;
        if elements == Some(0) {
            return Ok(Self { data, dtype, layout, strides: [0; 4], mask: None, nodata: None });
        }
        ensure!(data != 0, Argument, "input.data is NULL, but {layout} has elements");
        let mut extent = dtype.size();
        for axis_index in 0..4 {
            extent = extent.saturating_add((counts[axis_index] - 1).saturating_mul(strides[axis_index].unsigned_abs()));
            ensure!(
                extent < LIMIT,
                Argument,
                "{} is {} and {} is {}, which spreads the input over 2^63 bytes or more",
                COUNT_FIELDS[axis_index],
                counts[axis_index],
                STRIDE_FIELDS[axis_index],
                strides[axis_index]
            );
        }
        Ok(Self { data, dtype, layout, strides, mask: None, nodata: None })
    }

    pub fn dtype(&self) -> Dtype {
        self.dtype
    }

    /// Leaves out the elements whose byte is 0 in the other view, which is one of bytes.
    pub fn set_mask(&mut self, mask: &Self) -> Result<()> {
        for (axis_index, (own, count)) in mask.layout.counts().into_iter().zip(self.layout.counts()).enumerate() {
            let (field, may_serve_all) = (COUNT_FIELDS[axis_index], !matches!(axis_index, INNER | OUTER));
            ensure!(
                own == count || own == 1 && may_serve_all,
                Argument,
                "input.mask{} is {own}, but must be {field}, which is {count}{}",
                field.trim_start_matches("input"),
                if may_serve_all { ", or 1" } else { "" }
            );
        }
        let has_elements = !self.layout.counts().contains(&0);
        self.mask = has_elements.then(|| Mask { data: mask.data, strides: mask.axes().map(|axis| axis.stride) });
        Ok(())
    }

    /// Whether it has elements that are left out, or that a border adds.
    #[inline(always)]
    pub(super) fn needs_sieve(&self, window: Option<&Window>) -> bool {
        self.mask.is_some() || self.nodata.is_some() || window.is_some_and(|window| window.extension().is_some())
    }

    /// Gives `data` and the axes, which are its own, the addresses that the sieve expects. They grow by any border.
    #[inline(never)]
    pub(super) fn sieve(
        &self,
        skip_nan: bool,
        window: Option<&Window>,
        (data, axes): (&mut usize, &mut [Axis; 4]),
    ) -> Result<Sieve> {
        let (border, pads) = window.and_then(Window::extension).unzip();
        let mut map = None;
        if self.mask.is_some() || border.is_some() {
            let mut extended = self.axes();
            map = Some(Map::new((data, &mut extended), self.dtype, self.mask, border, pads.unwrap_or_default())?);
            for (axis, Axis { len, stride, .. }) in axes.iter_mut().zip(extended) {
                *axis = Axis { len, stride, start: if border.is_some() { 0 } else { axis.start }, ..*axis };
            }
        }
        Ok(Sieve::new(self.dtype, skip_nan, self.nodata, map))
    }

    /// Channels, columns, rows and batch, all kept. An axis of one element has no stride.
    #[inline(always)]
    pub(super) fn axes(&self) -> [Axis; 4] {
        let counts = self.layout.counts();
        std::array::from_fn(|axis_index| {
            Axis::kept(counts[axis_index], if counts[axis_index] > 1 { self.strides[axis_index] } else { 0 })
        })
    }
}

impl Layout {
    fn counts(&self) -> [usize; 4] {
        [self.channels, self.cols, self.rows, self.batch]
    }

    /// A default stride packs its axis after the one before. That is a guess once a column or a channel is not
    /// packed, so defaults are then refused. One too large for an `isize` saturates, and fails the extent's check.
    #[inline(always)]
    fn resolved_strides(&self, dtype: Dtype) -> Result<[isize; 4]> {
        let counts = self.counts();
        let size = dtype.size() as isize;
        let packed_pixel = [size, size.saturating_mul(self.channels as isize)];
        let unpacked = (0..2).find_map(|axis_index| {
            Some((axis_index, self.strides[axis_index].filter(|&s| s != packed_pixel[axis_index])?))
        });
        let mut strides = [0; 4];
        let mut packed = size;
        for axis_index in 0..4 {
            if let (None, Some((cause, stride)), 2..) = (self.strides[axis_index], unpacked, counts[axis_index]) {
                return Err(crate::error::error!(
                    Argument,
                    "{} is 0, but {} is {stride}, not the packed {}, so every axis longer than 1 needs its stride",
                    STRIDE_FIELDS[axis_index],
                    STRIDE_FIELDS[cause],
                    packed_pixel[cause]
                ));
            }
            strides[axis_index] = self.strides[axis_index].unwrap_or(packed);
            packed = strides[axis_index].saturating_abs().saturating_mul(counts[axis_index] as isize);
        }
        Ok(strides)
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}x{} input", self.rows, self.cols)?;
        if (self.channels, self.batch) != (1, 1) {
            write!(f, " (channels {}, batch {})", self.channels, self.batch)?;
        }
        Ok(())
    }
}

/// Names every count as a field.
struct Counts<'a>(&'a Layout);

impl fmt::Display for Counts<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Layout { channels, cols, rows, batch, .. } = self.0;
        write!(f, "input.rows is {rows}, input.cols is {cols}, input.channels is {channels} and input.batch is {batch}")
    }
}
