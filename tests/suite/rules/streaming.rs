//! Host input reaches the GPU in pieces. With small staging buffers, small inputs take many.

use crate::settings::Target;
use crate::trial::{Needs, log_of_passing};
use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    let upload = Needs::Target(Target::Upload);
    vec![
        upload.test(any_reduction_may_be_cut_into_tiny_pieces),
        upload.test(windows_may_straddle_pieces),
        upload.test(one_result_may_span_many_pieces),
        upload.test(several_statistics_may_be_cut_into_pieces),
    ]
}

/// Some of the property tests pass with staging buffers of `bytes`.
pub fn assert_pass(tests: &str, bytes: &str, seeds: &str) {
    let settings =
        [("MATREDUCE_STAGING_BYTES", bytes), ("MATREDUCE_TEST_SEED", seeds), ("MATREDUCE_TEST_SIZE", "small")];
    log_of_passing(tests, &settings);
}

fn any_reduction_may_be_cut_into_tiny_pieces() {
    assert_pass("properties::tiny_inputs", "512", "100..120");
}

fn windows_may_straddle_pieces() {
    assert_pass("_windows_are_exact", "16384", "100..105");
}

fn one_result_may_span_many_pieces() {
    assert_pass("properties::long_lines", "32768", "100..105");
}

fn several_statistics_may_be_cut_into_pieces() {
    assert_pass("statistics::any_ops", "2048", "100..106");
}
