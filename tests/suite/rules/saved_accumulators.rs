//! Every release reads what earlier ones wrote. The files in `saved/` and their elements here never change.

use crate::abi::Accumulator;
use crate::accumulator::{Matrices, assert_gives};
use crate::case::{Case, Op, Scope};
use crate::dtype::{self, Dtype};
use crate::library::assert_ok;
use crate::trial::test;
use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    vec![test(format_1_is_still_written_read_and_added_to), test(format_2_is_still_written_read_and_added_to)]
}

/// One accumulator after another, written by release 0.1.0.
const FORMAT_1: &[u8] = include_bytes!("../saved/format-1.bin");
/// The same elements, added with `MATREDUCE_KEEP_SQUARES`.
const FORMAT_2: &[u8] = include_bytes!("../saved/format-2.bin");

/// Each one's type, elements, and whether NaNs were skipped.
fn contents() -> Vec<(Dtype, Vec<u64>, bool)> {
    const INF: f64 = f64::INFINITY;
    const NAN: f64 = f64::NAN;
    let of_each_type = dtype::ALL.map(|dtype| {
        let finite = u64::from(dtype.float().is_some());
        let (largest, smallest) = (dtype.highest() - finite, dtype.lowest() - finite);
        (dtype, vec![dtype.of(100.25), 1, largest, dtype.of(-117.5), smallest, largest, smallest], false)
    });
    let special: [(&[f64], bool); 8] = [
        (&[f64::MIN, -5e-324, f64::MIN], false),
        (&[f64::MAX, 5e-324, f64::MAX], false),
        (&[-0.0, 0.0, -0.0], false),
        (&[1.0, -INF, 2.0], false),
        (&[INF, 1.0, -INF], false),
        (&[1.0, -NAN, 2.0, NAN], false),
        (&[1.0, NAN, 2.0], true),
        (&[NAN, NAN], true),
    ];
    let special =
        special.map(|(values, skip_nan)| (Dtype::F64, values.iter().map(|x| x.to_bits()).collect(), skip_nan));
    of_each_type.into_iter().chain(special).collect()
}

fn format_1_is_still_written_read_and_added_to() {
    check(FORMAT_1, false);
}

fn format_2_is_still_written_read_and_added_to() {
    check(FORMAT_2, true);
}

fn check(file: &[u8], keep_squares: bool) {
    let ((saved, []), contents) = (file.as_chunks(), contents()) else { panic!("the file is cut short") };
    assert_eq!(saved.len(), contents.len());
    for (&bytes, (dtype, mut elements, skip_nan)) in saved.iter().zip(contents) {
        let case = |op, len| Case { skip_nan, keep_squares, ..Case::new(op, Scope::Global, dtype, 1, len) };
        let assert_holds = |accumulators: &[Accumulator], elements: &[u64]| {
            for (op, output) in
                Op::all().filter(|op| keep_squares || !op.is_moment()).flat_map(|op| [(op, dtype), (op, Dtype::F64)])
            {
                assert_gives(accumulators, &Case { output: Some(output), ..case(op, elements.len()) }, elements);
            }
        };
        let mut accumulator = [Accumulator(bytes)];
        assert_holds(&accumulator, &elements);
        assert!(Matrices::new(&case(Op::Max, elements.len()), &elements).accumulated() == accumulator);

        let len = elements.len();
        elements.extend(dtype.all_of(&[3.0, -0.5]));
        let longer = Matrices::new(&case(Op::Max, elements.len()), &elements);
        assert_ok(longer.part(0..1, len..elements.len()).add_to(&mut accumulator));
        assert_holds(&accumulator, &elements);
    }
}
