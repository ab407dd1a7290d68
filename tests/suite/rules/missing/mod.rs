//! A result that is undefined, or has fewer values than its minimum count, is the fill.

mod known;
mod refused;

use super::mixtures::{FRAMED, LINES, TINY, WINDOWS, check_accumulators, check_async, check_calls, check_statistics};
use super::streaming::assert_pass;
use crate::dtype::{ALL, Dtype};
use crate::random::features::Feature::Missing;
use crate::random::geometry;
use crate::settings::Target;
use crate::trial::{Needs, typed};
use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    let topics = [
        vec![
            Needs::Target(Target::Upload).test(uploads_may_be_cut_into_tiny_pieces),
            Needs::Target(Target::Device).test(async_calls_read_the_fill_before_they_return),
        ],
        typed(&ALL, every_scope_is_exact),
        typed(&ALL, the_edges_of_large_images_are_exact),
        typed(&ALL, tiny_inputs_are_exact),
        typed(&ALL, each_statistic_has_its_own_minimum_count_and_fill),
        typed(&ALL, accumulators_finish_as_the_whole_would),
        known::trials(),
        refused::trials(),
    ];
    topics.into_iter().flatten().collect()
}

fn every_scope_is_exact(dtype: Dtype) {
    check_calls(Missing, &[LINES, WINDOWS, &[(geometry::vast_windows, 300)]].concat(), dtype, (11, 33));
}

fn the_edges_of_large_images_are_exact(dtype: Dtype) {
    check_calls(Missing, FRAMED, dtype, (3, 10));
}

fn tiny_inputs_are_exact(dtype: Dtype) {
    check_calls(Missing, TINY, dtype, (10, 100));
}

fn each_statistic_has_its_own_minimum_count_and_fill(dtype: Dtype) {
    check_statistics(Missing, &[&LINES[..3], WINDOWS, FRAMED, TINY].concat(), dtype, (4, 15));
}

fn accumulators_finish_as_the_whole_would(dtype: Dtype) {
    check_accumulators(Missing, dtype, (3, 15));
}

fn uploads_may_be_cut_into_tiny_pieces() {
    assert_pass("missing::tiny_inputs", "512", "100..110");
    assert_pass("missing::every_scope", "8192", "100..104");
    assert_pass("missing::the_edges", "8192", "100");
    assert_pass("missing::each_statistic", "8192", "100..102");
}

fn async_calls_read_the_fill_before_they_return() {
    check_async(Missing, &[LINES, WINDOWS, FRAMED].concat());
}
