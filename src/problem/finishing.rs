//! The checked arguments of the call that takes a result from an accumulator.

use super::footprint::{self, Footprint};
use super::{ACCUMULATOR_BYTES, Axis, Dtype, Op, Output, Problem};
use crate::error::{Result, ensure};

impl Problem {
    /// The one result of the accumulator at an address, whose type is `None` if it is empty. It has no input.
    pub fn finishing(op: Op, accumulator: usize, dtype: Option<Dtype>, output: &Output) -> Result<Self> {
        // The count and the sums of nothing are 0 in every type, and integers may go to every type.
        let input_dtype = dtype.unwrap_or(Dtype::I64);
        let output_dtype = output.checked_dtype(op, input_dtype)?;
        let mut axes = [Axis::UNIT, Axis::whole(0, 0), Axis::UNIT, Axis::UNIT];
        output.place_results(output_dtype, &mut axes, format_args!("an accumulator"))?;
        ensure!(
            dtype.is_some() || op.allows_empty() || output.missing.fill.is_some(),
            Empty,
            "accumulator is empty, but a {op} needs at least one element, or output.fill"
        );
        let (values, indices) = (output.values, output.indices);
        let problem = Self {
            op,
            skip_nan: false,
            sieve: None,
            missing: output.missing,
            dtype: input_dtype,
            output_dtype,
            data: 0,
            values,
            indices,
            first_index: 0,
            axes,
        };
        footprint::check_apart([
            ("accumulator", Some(Footprint::contiguous(accumulator, ACCUMULATOR_BYTES))),
            ("output.values", problem.values_footprint()),
            ("output.indices", problem.indices_footprint()),
        ])?;
        Ok(problem)
    }
}
