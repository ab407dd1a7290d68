//! Which of the kernels' reducers serves a problem.

use super::kernels::{self, Kernel};
use crate::problem::{Dtype, Encoding, Op, Problem};

#[derive(Clone, Copy, Debug)]
pub struct Reducer {
    /// How the names of its kernels end.
    name: &'static str,
    /// The reducer whose `merge` kernel it shares.
    merged_as: &'static str,
    /// The size of its `State`.
    pub state_bytes: usize,
    /// That size in the kernels that keep few enough elements in a state for a lighter one.
    pub small_state_bytes: usize,
    /// False where a result may have to be redone without rounding.
    pub always_settles: bool,
}

impl Reducer {
    pub fn of(problem: &Problem) -> Self {
        Self::new(problem, false)
    }

    /// With `is_careful`, a float sum is slower, but hardly ever unsettled.
    pub fn new(problem: &Problem, is_careful: bool) -> Self {
        let size = problem.dtype.size();
        let of_width = |names: [&'static str; 4]| names[size.ilog2() as usize];
        let new = |name, merged_as, state_bytes, always_settles| Self {
            name,
            merged_as,
            state_bytes,
            small_state_bytes: state_bytes,
            always_settles,
        };
        // Leaving the absolute value of integers to these reducers saves the common ones an instruction for each word.
        let negates = problem.op == Op::MaxAbs && problem.dtype.encoding() == Encoding::Signed;
        if problem.indices.is_some() || negates {
            let name = of_width(["indexed8", "indexed16", "indexed32", "indexed64"]);
            return new(name, name, 16, true);
        }
        if problem.op.is_extreme() {
            let name = of_width(["extreme8", "extreme16", "extreme32", "extreme64"]);
            return new(name, name, size.max(4), true);
        }
        let needs_care = is_careful || problem.skip_nan || problem.output_dtype == Dtype::F64;
        let float = |quick, careful| match quick {
            Some(name) if !needs_care => new(name, "quick_f32", 16, false),
            _ => new(careful, "careful_f64", 32, false),
        };
        match problem.dtype {
            Dtype::F16 if !needs_care => Self { small_state_bytes: 8, ..new("quick_f16", "quick_f32", 16, false) },
            Dtype::F16 => float(None, "careful_half"),
            Dtype::Bf16 => float(Some("quick_bf16"), "careful_half"),
            Dtype::F32 => float(Some("quick_f32"), "careful_f32"),
            Dtype::F64 => float(None, "careful_f64"),
            Dtype::U8 | Dtype::I8 => Self { small_state_bytes: 4, ..new("sum8", "sum16", 8, true) },
            Dtype::U16 | Dtype::I16 => Self { small_state_bytes: 4, ..new("sum16", "sum16", 8, true) },
            Dtype::U32 | Dtype::I32 => new("sum32", "sum64", 16, true),
            Dtype::U64 | Dtype::I64 => new("sum64", "sum64", 16, true),
        }
    }

    pub fn has_indices(&self) -> bool {
        self.name.starts_with("indexed")
    }

    pub fn is_quick_f16(&self) -> bool {
        self.name == "quick_f16"
    }

    /// `traversal` is how the kernel's name begins, such as `along_`.
    pub fn kernel(&self, traversal: &str) -> &'static Kernel {
        kernels::named(traversal, self.name)
    }

    /// For a traversal that only speeds up common cases, and is not built for rare reducers.
    pub fn kernel_if_built(&self, traversal: &str) -> Option<&'static Kernel> {
        kernels::find(traversal, self.name)
    }

    pub fn merge_kernel(&self) -> &'static Kernel {
        kernels::named("merge_", self.merged_as)
    }
}
