//! With a border, the results are those of the matrix and its mask extended by the pads.

mod known;
mod refused;

use super::mixtures::{FRAMED, Families, WINDOWS, check_async, check_calls, check_statistics};
use super::streaming::assert_pass;
use crate::dtype::{ALL, Dtype};
use crate::random::features::Feature::Border;
use crate::random::geometry;
use crate::settings::Target;
use crate::trial::{Needs, typed};
use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    let topics = [
        vec![
            Needs::Target(Target::Upload).test(uploads_may_be_cut_into_tiny_pieces),
            Needs::Target(Target::Device).test(async_calls_read_the_constant_before_they_return),
        ],
        typed(&ALL, windows_are_exact),
        typed(&ALL, the_edges_of_large_images_are_exact),
        typed(&ALL, pads_of_any_width_are_exact),
        typed(&ALL, statistics_are_exact),
        known::trials(),
        refused::trials(),
    ];
    topics.into_iter().flatten().collect()
}

const WIDE_PADS: &Families = &[(geometry::wide_pads, 60), (geometry::wide_pads, 1500)];

/// Side-by-side windows have no padding.
fn every_family() -> Vec<(geometry::Family, usize)> {
    [&WINDOWS[1..], WIDE_PADS, FRAMED].concat()
}

fn windows_are_exact(dtype: Dtype) {
    check_calls(Border, WINDOWS, dtype, (12, 42));
}

fn the_edges_of_large_images_are_exact(dtype: Dtype) {
    check_calls(Border, FRAMED, dtype, (5, 15));
}

fn pads_of_any_width_are_exact(dtype: Dtype) {
    check_calls(Border, WIDE_PADS, dtype, (10, 70));
}

fn statistics_are_exact(dtype: Dtype) {
    check_statistics(Border, &every_family(), dtype, (3, 12));
}

fn uploads_may_be_cut_into_tiny_pieces() {
    assert_pass("borders::pads_of_any_width", "1024", "100..106");
    assert_pass("borders::windows", "8192", "100..104");
    assert_pass("borders::the_edges", "8192", "100..102");
    assert_pass("borders::statistics", "8192", "100..102");
}

fn async_calls_read_the_constant_before_they_return() {
    check_async(Border, &every_family());
}
