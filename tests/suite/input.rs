//! All that a call reads: the guarded elements and mask, the no-data value and a border's constant.

use crate::abi;
use crate::buffer::HostValue;
use crate::call::{Call, unless};
use crate::case::{Border, Case, Op, Spelling};
use crate::dtype::Dtype;
use crate::region::{Layout, Region, Shape};
use crate::settings::SETTINGS;

/// The elements and the mask lie on this run's side.
pub struct Input {
    elements: Region,
    mask: Option<Region>,
    nodata: HostValue,
    border_value: HostValue,
}

impl Input {
    pub fn new(case: &Case, elements: &[u64]) -> Self {
        assert_eq!(elements.len(), case.len());
        let (side, size) = (SETTINGS.target.input_side(), case.dtype.size());
        let constant = if let Some(Border::Constant(bits)) = case.scope.border() { bits } else { None };
        Self {
            elements: Region::new(side, size, case.shape, case.layout, spoiler(case), elements),
            mask: case.mask.map(|mask| mask.region(side)),
            nodata: HostValue::new(case.nodata, size),
            border_value: HostValue::new(constant, size),
        }
    }

    /// The call for the case, pointing to these buffers. It has no output yet.
    pub fn call(&self, case: &Case) -> Call {
        let mut call = Call::new(case);
        (call.input.data, call.input.nodata) = (self.elements.pointer(), self.nodata.pointer());
        call.mask = call.mask.zip(self.mask.as_ref()).map(|(mask, bytes)| abi::Input { data: bytes.pointer(), ..mask });
        call.window.border_value = self.border_value.pointer();
        call
    }

    pub fn elements(&self) -> Vec<u64> {
        self.elements.elements()
    }

    pub fn is_untouched(&self) -> bool {
        self.elements.is_untouched() && self.mask.as_ref().is_none_or(Region::is_untouched)
    }

    pub fn spoil_host_values(&self) {
        self.nodata.spoil();
        self.border_value.spoil();
    }
}

/// Its pointers are still NULL.
pub fn view(dtype: Dtype, shape: Shape, layout: Layout, spelling: Spelling) -> abi::Input {
    let size = dtype.size() as isize;
    let [mut batch, rows, cols, mut channels] = shape;
    let mut strides = layout.strides.map(|stride| stride * size);
    if spelling == Spelling::Terse {
        let [matrix, row, col, channel] = strides;
        strides = if [col, channel] == [channels as isize * size, size] {
            [unless(matrix, rows as isize * row.abs()), unless(row, cols as isize * col), 0, 0]
        } else {
            std::array::from_fn(|axis| if shape[axis] > 1 { strides[axis] } else { 0 })
        };
        (batch, channels) = (unless(batch, 1), unless(channels, 1));
    }
    abi::Input {
        dtype: dtype as i32,
        flags: u32::from(spelling == Spelling::Literal) * abi::INPUT_LITERAL,
        rows,
        cols,
        channels,
        batch,
        batch_stride_bytes: strides[0],
        row_stride_bytes: strides[1],
        col_stride_bytes: strides[2],
        channel_stride_bytes: strides[3],
        ..Default::default()
    }
}

/// The input guard that would spoil any result that took it in.
fn spoiler(case: &Case) -> u64 {
    match (case.dtype.float(), case.op) {
        (Some(float), _) if !case.skip_nan => float.nan(),
        (_, Op::Min) => case.dtype.lowest(),
        (_, Op::MaxAbs) if case.dtype.is_signed() => case.dtype.lowest(),
        _ => case.dtype.highest(),
    }
}
