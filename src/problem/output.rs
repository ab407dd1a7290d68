//! Where the results go.

use std::fmt;

use super::{
    Axis, BATCH, CHANNELS, Dtype, INNER, LIMIT, Missing, OUTER, Op, check_address, check_count, check_stride, count_of,
};
use crate::error::{Result, ensure, error};

/// The caller's result buffers, unchecked.
#[derive(Clone, Copy, Debug)]
pub struct Output {
    pub values: Option<usize>,
    pub dtype: Option<Dtype>,
    /// How many results the buffers have room for.
    pub len: usize,
    pub indices: Option<usize>,
    /// Bytes from one row of values to the next; `None` packs them.
    pub row_stride: Option<isize>,
    pub missing: Missing,
}

impl Output {
    /// The type that the values are rounded to.
    #[inline(always)]
    pub(super) fn checked_dtype(&self, op: Op, input: Dtype) -> Result<Dtype> {
        if let Some(indices) = self.indices {
            ensure!(op.reduction().selects(), Argument, "output.indices is {indices:#x}, but must be NULL for a {op}");
            check_address("output.indices", indices, Dtype::I64)?;
        }
        let Some(values) = self.values else { return Ok(input) };
        let dtype = self.dtype.ok_or_else(|| error!(Argument, "output.dtype is 0, but output.values needs a type"))?;
        ensure!(
            dtype.is_float() || !input.is_float() || op == Op::Count,
            Argument,
            "output.dtype is {dtype}, but {input} input needs a floating-point output type"
        );
        check_address("output.values", values, dtype)?;
        check_stride("output.row_stride_bytes", self.row_stride.unwrap_or(0), dtype)?;
        Ok(dtype)
    }

    /// Checks that the results fit, gives the axes their output strides, and returns the number of results.
    #[inline(always)]
    pub(super) fn place_results(&self, dtype: Dtype, axes: &mut [Axis; 4], asked: fmt::Arguments) -> Result<usize> {
        check_count("output.len", self.len)?;
        let results = count_of(&axes.map(|axis| axis.results))
            .ok_or_else(|| error!(Argument, "{asked} gives 2^63 results or more"))?;
        if results == 0 {
            return Ok(0);
        }
        let noun = if results == 1 { "result" } else { "results" };
        ensure!(
            self.values.is_some() || self.indices.is_some(),
            Argument,
            "output.values is NULL, but {asked} gives {results} {noun}"
        );
        ensure!(self.len >= results, OutputTooSmall, "output.len is {}, but {asked} gives {results} {noun}", self.len);

        let widest = if self.indices.is_some() { size_of::<i64>() } else { dtype.size() };
        ensure!(count_of(&[results, widest]).is_some(), Argument, "{asked} gives 2^63 bytes of results or more");
        let row_bytes = axes[CHANNELS].results * axes[INNER].results * dtype.size();
        let row_stride = self.checked_row_stride(row_bytes, axes[OUTER].results * axes[BATCH].results)?;

        let (mut values_stride, mut indices_stride) = (dtype.size() as isize, size_of::<i64>() as isize);
        for (axis_index, axis) in axes.iter_mut().enumerate() {
            if axis_index == OUTER {
                values_stride = row_stride;
            }
            if axis.results > 1 {
                axis.values_stride = self.values.map_or(0, |_| values_stride);
                axis.indices_stride = self.indices.map_or(0, |_| indices_stride);
            }
            // These wrap only where no later axis uses them.
            values_stride = values_stride.wrapping_mul(axis.results as isize);
            indices_stride = indices_stride.wrapping_mul(axis.results as isize);
        }
        Ok(results)
    }

    fn checked_row_stride(&self, row_bytes: usize, rows: usize) -> Result<isize> {
        let (Some(stride), Some(_), 2..) = (self.row_stride, self.values, rows) else { return Ok(row_bytes as isize) };
        ensure!(
            stride.unsigned_abs() >= row_bytes,
            Argument,
            "output.row_stride_bytes is {stride}, but a row of results takes {row_bytes} bytes"
        );
        ensure!(
            (rows - 1).saturating_mul(stride.unsigned_abs()) < LIMIT - row_bytes,
            Argument,
            "output.row_stride_bytes is {stride}, which spreads {rows} rows of results over 2^63 bytes or more"
        );
        Ok(stride)
    }
}
