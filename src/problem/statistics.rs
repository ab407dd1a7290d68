//! The checked arguments of the call that gives several results at once.

use arrayvec::ArrayVec;

use super::footprint::{self, Footprint};
use super::{Input, MOST_OPS, Op, Output, Problem, Scope};
use crate::error::{Error, Result};

/// One problem for each of a call's outputs, in their order, with no byte that two of them write. Or none, where there
/// are no results.
pub type Problems = ArrayVec<Problem, MOST_OPS>;

impl Problem {
    /// Fills the empty `problems` from at most [`MOST_OPS`] outputs. Returning them would leave copies of 10 KiB each
    /// on the caller's stack for the whole call.
    pub fn several(
        skip_nan: bool,
        input: &Input,
        scope: &Scope,
        outputs: &[(Op, Output)],
        problems: &mut Problems,
    ) -> Result<()> {
        for (i, (op, output)) in outputs.iter().enumerate() {
            let Some(problem) = Self::new(*op, skip_nan, input, scope, output).map_err(about_output(i))? else {
                continue;
            };
            for (j, earlier) in problems.iter().enumerate() {
                problem
                    .check_apart_from(earlier)
                    .map_err(|error| about_output(i)(error).renamed("other", format_args!("outputs[{j}]")))?;
            }
            problems.push(problem);
        }
        Ok(())
    }

    /// Refuses a further buffer of 1 to 2^63 bytes that shares one with any of this problem's.
    pub fn check_apart_from_bytes(&self, name: &str, address: usize, bytes: usize) -> Result<()> {
        let buffers = [
            ("input.data", self.input_footprint()),
            ("input.mask.data", self.mask_footprint()),
            ("an output's values", self.values_footprint()),
            ("an output's indices", self.indices_footprint()),
        ];
        let further = (name, Some(Footprint::contiguous(address, bytes)));
        buffers.into_iter().try_for_each(|own| footprint::check_apart([own, further, ("", None)]))
    }

    fn check_apart_from(&self, other: &Self) -> Result<()> {
        [("output.values", self.values_footprint()), ("output.indices", self.indices_footprint())]
            .into_iter()
            .try_for_each(|own| {
                let others = [("other.values", other.values_footprint()), ("other.indices", other.indices_footprint())];
                footprint::check_apart([others[0], others[1], own])
            })
    }
}

/// Makes an error about a single call's output name the `i`-th of several.
pub fn about_output(i: usize) -> impl Fn(Error) -> Error {
    move |error| error.renamed("output", format_args!("outputs[{i}]"))
}
